// Keeps the page in step with the daemon, and passes the user's changes on.

import { ask, repeat } from "./api.js";
import { byId, element, paint, placed, polygon, showAll } from "./dom.js";
import * as editor from "./editor.js";

const STATE_PAUSE_MS = 400;
const SLIDER_PAUSE_MS = 200;
const NOTICE_MS = 8000;
const STATUSES = { warming_up: "Learning the scene", online: "Quiet", offline: "Offline", disabled: "Switched off" };
const CURTAINS = {
  offline: "The camera gives no picture. The daemon keeps trying, and its log says what is wrong.",
  disabled: "Detection is switched off.",
};
const REASONS = {
  light: ["Light", "The light changed, not the scene"],
  "too small": ["Too small", "Under the smallest object size"],
  "too brief": ["Too brief", "Gone before it could be confirmed"],
  "outside the zones": ["Outside the zones", "Only motion in zones counts"],
};
// Each is named after the camera's key that it sets.
const SWITCHES = document.querySelectorAll("input[role=switch]");

let chosen = new URLSearchParams(location.search).get("camera") ?? "";
let camera = null;
// A state that was asked for before the last change ended may be older than the controls.
let edits = 0;
let saving = 0;
let sliderTimer = null;
let noticeTimer = null;
const thumbnails = new Map();

const clock = (time) => new Date(time).toLocaleTimeString();
const length = (s) => (s < 60 ? `${s.toFixed(1)} s` : s < 7200 ? `${Math.round(s / 60)} min` : `${Math.round(s / 3600)} h`);
const ago = (s) => (s < 10 ? "just now" : `${s < 60 ? `${10 * Math.floor(s / 10)} s` : length(s)} ago`);
const faint = (text) => element("span", { className: "faint" }, text);

function notice(text) {
  Object.assign(byId("notice"), { hidden: false, textContent: text });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").hidden = true), NOTICE_MS);
}

// Unlike a notice, a warning stays for as long as its cause does.
function showWarnings(warnings) {
  showAll(byId("warnings"), warnings, (text) => element("li", {}, `${text[0].toUpperCase()}${text.slice(1)}.`));
}

function drawCurtain(text) {
  Object.assign(byId("curtain"), { hidden: !text, textContent: text ?? "" });
  if (text) byId("boxes").replaceChildren();
}

async function refresh() {
  const asked = { edits, chosen };
  try {
    const state = await (await ask("state", { camera: chosen })).json();
    if (asked.edits === edits && asked.chosen === chosen) showState(state);
  } catch (error) {
    if (error.status === 404) return choose("");
    drawCurtain(error.message);
    Object.assign(byId("state"), { textContent: "Not connected", className: "" });
  }
}

async function change(changes, name = camera.name) {
  saving++;
  try {
    const { warning } = await (await ask("change", { camera: name }, changes)).json();
    if (warning) notice(warning);
  } finally {
    saving--;
    edits++;
    await refresh();
  }
}

const changeOrSay = (changes, name) => change(changes, name).catch((error) => notice(error.message));

function choose(name) {
  if (name === chosen) return;
  chosen = name;
  editor.close();
  history.replaceState(null, "", name ? `?${new URLSearchParams({ camera: name })}` : "?");
  byId("picture").width += 0; // Setting the width clears a canvas.
  byId("boxes").replaceChildren();
  return refresh();
}

function showState(state) {
  camera = state.camera;
  chosen = camera.name;
  document.title = `${camera.name} · edgekde`;
  byId("node").textContent = state.node;
  const tabs = state.cameras.map((each) => ({ ...each, current: each.name === chosen }));
  showAll(byId("cameras"), tabs, ({ name, status, motion, problem, current }) => {
    const dot = element("span", { className: `dot ${motion ? "moving" : problem ? "offline" : status}` });
    return element("button", { ariaCurrent: String(current), onclick: () => choose(name) }, dot, name);
  });
  const word = camera.motion ? "Motion" : camera.problem ? `View ${camera.view}` : STATUSES[camera.status];
  if (byId("state").textContent !== word) byId("state").textContent = word;
  byId("state").className = camera.motion ? "moving" : "";
  drawCurtain(CURTAINS[camera.status]);
  showWarnings([...state.problems, camera.problem].filter(Boolean));
  if (!saving && !sliderTimer) {
    for (const input of SWITCHES) input.checked = camera[input.name];
    byId("sensitivity").value = camera.sensitivity;
    byId("sensitivity-value").value = camera.sensitivity.toFixed(2);
  }
  byId("relearn").disabled = !camera.enabled;
  showAreas();
  showEvents();
  showIgnored();
}

function showAreas() {
  if (!camera) return;
  const draft = editor.editing();
  const areas = ["zones", "ignore"].flatMap((table) => camera[table].map((area) => ({ table, ...area })));
  const drawn = areas.filter(({ table, name }) => table !== draft?.table || name !== draft.original);
  const style = ({ table, motion }) => (motion ? "moving" : table);
  showAll(byId("areas"), drawn, (area) => polygon(area.points, style(area)));
  showAll(byId("labels"), drawn, (area) => {
    const corner = area.points.reduce((best, point) => (point[0] + point[1] < best[0] + best[1] ? point : best));
    return placed(element("span", { className: `tag ${style(area)}` }, area.name), corner);
  });
  showAll(byId("area-list"), areas, (area) => {
    const size = area.min_area == null ? "" : `, from ${editor.percent(area.min_area)}% of the picture`;
    const kind = element("small", {}, area.table === "ignore" ? "Ignore area" : `Zone${size}`);
    const row = element(
      "button",
      { onclick: () => editor.edit(area.table, area, camera.min_area) },
      element("span", { className: `swatch ${style(area)}` }),
      element("span", { className: "name" }, area.name, kind),
      faint("Edit"),
    );
    return element("li", {}, row);
  });
  byId("zones-only-row").hidden = !camera.zones.length;
  byId("add-zone").disabled = byId("add-ignore").disabled = Boolean(draft);
}

function thumbnail(id) {
  if (!thumbnails.has(id)) {
    const { width, height } = byId("picture");
    const canvas = element("canvas", { width: 32, height: (32 * height) / width, role: "img" });
    canvas.ariaLabel = "The frame that confirmed motion";
    const load = async () => paint(canvas, await ask("thumbnail", { camera: camera.name, event: id }));
    // The newest event may be listed a moment before its picture is kept.
    load().catch(() => setTimeout(() => load().catch(() => {}), 1000));
    thumbnails.set(id, canvas);
  }
  return thumbnails.get(id);
}

function showEvents() {
  for (const id of thumbnails.keys()) {
    if (!camera.events.some((event) => event.id === id)) thumbnails.delete(id);
  }
  showAll(byId("events"), camera.events, ({ id, start, ended, duration_s, peak_area, zones }) => {
    const today = new Date(start).toDateString() === new Date().toDateString();
    const when = element("strong", {}, today ? clock(start) : new Date(start).toLocaleString());
    const howLong = ended ? faint(length(duration_s)) : element("span", { className: "live" }, "Now");
    const names = zones.join(", ");
    const what = `${(100 * peak_area).toFixed(1)}% of the picture${names && `, in ${names}`}`;
    return element("li", {}, thumbnail(id), element("div", { className: "row" }, when, howLong), faint(what));
  });
}

function showIgnored() {
  const entries = camera.ignored.map(({ reason, box, ago_s }) => ({ reason, box, when: ago(ago_s) }));
  showAll(byId("ignored"), entries, ({ reason, box, when }) => {
    const [title, why] = REASONS[reason];
    const mark = () => byId("marker").replaceChildren(placed(element("div", { className: "box ignored" }), box));
    const name = element("span", { className: "name" }, title, element("small", {}, why));
    const onclick = () => {
      mark();
      byId("view").scrollIntoView({ block: "nearest", behavior: "smooth" });
    };
    return element("li", {}, element("button", { title: "Show where", onclick }, name, faint(when)));
  });
}

function showBoxes(boxes) {
  const drawn = boxes.map(({ box, reason }) => {
    const classes = ["box", reason ? "ignored" : "motion", box[1] < 0.1 && "high", box[0] > 0.75 && "rightmost"];
    const tag = reason ? [element("span", { className: "tag" }, reason)] : [];
    return placed(element("div", { className: classes.filter(Boolean).join(" ") }, ...tag), box);
  });
  byId("boxes").replaceChildren(...drawn);
}

async function showFrame() {
  const asked = chosen;
  const response = await ask("frame", { camera: asked });
  if (response.status === 200 && asked === chosen) {
    const canvas = byId("picture");
    await paint(canvas, response);
    byId("stage").style.setProperty("--aspect", canvas.width / canvas.height);
    showBoxes(JSON.parse(response.headers.get("X-Frame")).boxes);
  }
  return 0;
}

editor.setUp({ save: change, taken: (table) => camera[table].map(({ name }) => name), toggled: showAreas });
byId("add-zone").onclick = () => editor.edit("zones", null, camera.min_area);
byId("add-ignore").onclick = () => editor.edit("ignore", null, camera.min_area);
for (const input of SWITCHES) input.onchange = () => changeOrSay({ [input.name]: input.checked });
byId("relearn").onclick = () => ask("relearn", { camera: chosen }, {}).catch((error) => notice(error.message));
byId("sensitivity").oninput = ({ target }) => {
  byId("sensitivity-value").value = target.valueAsNumber.toFixed(2);
  const { name } = camera;
  clearTimeout(sliderTimer);
  sliderTimer = setTimeout(() => {
    sliderTimer = null;
    changeOrSay({ sensitivity: target.valueAsNumber }, name);
  }, SLIDER_PAUSE_MS);
};
// The next touch anywhere takes away the mark of where something was ignored.
document.addEventListener("pointerdown", () => byId("marker").replaceChildren());

repeat(() => refresh().then(() => STATE_PAUSE_MS));
repeat(showFrame);
