// What the daemon last said, and the way to change it. Every part of the page is drawn from `known`.

import { askJson } from "./api.js";
import { notice } from "./prompts.js";

/** `camera` is the chosen one, or null until the daemon has described it. `fault` says why the daemon is silent. */
export const known = { node: "", problems: [], cameras: [], camera: null, fault: null, heardAt: 0 };

const observers = new Set();
let chosen = new URLSearchParams(location.search).get("camera") ?? "";
// Counts choices and changes. An answer that was asked for before the latest of them is out of date.
let revision = 0;
let changesUnderWay = 0;

export const observe = (observer) => observers.add(observer);
export const redraw = () => observers.forEach((observer) => observer());
export const canChange = () => Boolean(known.camera) && !known.fault;
export const isChanging = () => changesUnderWay > 0;

export function nextRedraw() {
  return new Promise((resolve) => {
    const once = () => observers.delete(once) && resolve();
    observe(once);
  });
}

export async function refresh() {
  const asked = revision;
  const answer = await askJson("state", { camera: chosen }).catch((error) => error);
  if (asked !== revision) return;
  // The camera has left the config, or the address names one that never was there.
  if (answer.status === 404 && chosen) return choose("");
  if (answer instanceof Error) {
    doubt(answer.message);
  } else {
    Object.assign(known, answer, { fault: null, heardAt: Date.now() });
    chosen = known.camera.name;
  }
  redraw();
}

/** Keeps the settings as they were last heard, and drops all that may have changed since. */
function doubt(fault) {
  known.fault = fault;
  for (const camera of [...known.cameras, known.camera].filter(Boolean)) {
    Object.assign(camera, { status: "unknown", motion: false, problem: null });
    camera.areas?.forEach((area) => (area.motion = false));
  }
}

export function choose(name) {
  chosen = name;
  revision++;
  known.camera = null;
  history.replaceState(null, "", `?${new URLSearchParams(name ? { camera: name } : {})}${location.hash}`);
  redraw();
  return refresh();
}

/** Posts `body` for the camera of that name, and then shows what holds. A refusal is thrown. */
export async function change(what, camera, body) {
  changesUnderWay++;
  try {
    const { warning } = await askJson(what, { camera }, body);
    if (warning) notice(warning);
  } finally {
    revision++;
    await refresh();
    changesUnderWay--;
    redraw();
  }
}
