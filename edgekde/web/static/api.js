// Requests to the daemon.

const PATIENCE_MS = 8000;
const SIGNED_OUT = "The password has changed. Reload the page to give the new one.";

let isSignedOut = false;

/** Keys of `query` that have no value are left out. */
export function address(path, query) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  // An address with a login in it cannot be the base of a request.
  return new URL(`${path}?${new URLSearchParams(given)}`, location.origin + location.pathname).href;
}

/** Asks the daemon. With `body` it is a POST. A refusal is thrown, with the daemon's own words. */
export async function ask(what, query, body) {
  if (isSignedOut) throw new Error(SIGNED_OUT);
  const response = await fetch(address(`api/${what}`, query), {
    headers: { "X-Edgekde": "page" },
    signal: AbortSignal.timeout(PATIENCE_MS),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  }).catch(() => null);
  if (response?.ok) return response;
  isSignedOut ||= response?.status === 401;
  if (isSignedOut) throw new Error(SIGNED_OUT);
  // The daemon refuses in plain text. Anything else is the error page of a proxy that cannot reach it.
  if (!response?.headers.get("Content-Type")?.startsWith("text/plain")) throw new Error("edgekde does not answer.");
  throw Object.assign(new Error(await response.text()), { status: response.status });
}

export const askJson = async (...request) => (await ask(...request)).json();

/** Runs `step` again and again, and not at all while the page is hidden. It returns how long to pause, in ms. */
export async function repeat(step) {
  for (;;) {
    while (document.hidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    const pause = await step().catch(() => 1000);
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}
