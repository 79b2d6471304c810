const PATIENCE_MS = 10000;

/** Asks the daemon. With `body` it is a POST. A refusal is thrown, with the daemon's own words. */
export async function ask(what, query, body) {
  // An address with a login in it cannot be the base of a request.
  const url = new URL(`api/${what}?${new URLSearchParams(query)}`, location.origin + location.pathname);
  const response = await fetch(url, {
    headers: { "X-Edgekde": "page" },
    signal: AbortSignal.timeout(PATIENCE_MS),
    ...(body && { method: "POST", body: JSON.stringify(body) }),
  }).catch(() => {
    throw new Error("edgekde does not answer.");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response;
}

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
