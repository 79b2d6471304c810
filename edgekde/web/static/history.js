// The history: one day's kept events, of one camera or of all.

import { address, askJson } from "./api.js";
import { byId, element, faint, say, showAll } from "./dom.js";
import { play } from "./player.js";
import { sayError } from "./prompts.js";
import { change, isChanging, known, observe } from "./state.js";
import { clock, duration } from "./words.js";

const dayField = byId("day");
const cameraField = byId("history-camera");
const placeField = byId("history-place");

// The latest answer, with the events of every page that has been asked for. It is null while a new day loads.
let listing = null;
// Counts changes of the day, the filters and the list. An answer that was asked for before the latest is out of date.
let revision = 0;

/** As a date field writes it. Days are those of the browser's time zone, like every time on the page. */
function dayOf(time) {
  const date = new Date(time);
  return new Date(date - 60000 * date.getTimezoneOffset()).toISOString().slice(0, 10);
}

function query() {
  const since = new Date(`${dayField.value}T00:00`);
  const until = new Date(since.getFullYear(), since.getMonth(), since.getDate() + 1);
  const place = JSON.parse(placeField.value || "{}");
  return { since: since.getTime(), until: until.getTime(), camera: cameraField.value, ...place };
}

/** Asks for the newest page again, or for the page that follows the event whose cursor is `after`. */
async function load(after) {
  const asked = revision;
  const answer = await askJson("history", { ...query(), after, neighbours: !listing }).catch((error) => error);
  if (asked !== revision) return;
  // When the daemon is silent, the page's warning says so already.
  say(byId("history-fault"), answer instanceof Error && answer.status ? answer.message : null);
  if (!(answer instanceof Error)) listing = { ...listing, ...(after ? withOlder(answer) : withNewer(answer)) };
  show();
}

function withOlder(page) {
  const isNew = ({ id }) => !listing.events.some((event) => event.id === id);
  return { ...page, events: [...listing.events, ...page.events.filter(isNew)] };
}

/** The older pages stay, provided that the new page still joins up with them. */
function withNewer(page) {
  const joint = page.more && listing ? listing.events.findIndex(({ id }) => id === page.events.at(-1).id) : -1;
  const older = joint < 0 ? [] : listing.events.slice(joint + 1);
  return older.length ? { ...page, events: [...page.events, ...older], more: listing.more } : page;
}

export const refreshHistory = async () => dayField.value && load();

function startAgain() {
  revision++;
  listing = null;
  show();
  load();
}

function goTo(time) {
  dayField.value = dayOf(time);
  startAgain();
}

function forget(id) {
  revision++;
  if (listing) listing.events = listing.events.filter((event) => event.id !== id);
  show();
  load();
}

/** `options` are pairs of a value and its label. The one that is chosen stays, even if it is no longer among them. */
function offer(field, options) {
  const { value, selectedOptions } = field;
  const chosen = options.some(([each]) => each === value) ? [] : [[value, selectedOptions[0].text]];
  showAll(field, [...options, ...chosen], ([each, label]) => new Option(label, each));
  if (field.value !== value) field.value = value;
}

function show() {
  const { events = [], more, earlier, later } = listing ?? {};
  byId("kept").dataset.empty = listing ? "Nothing was kept on this day." : "";
  showAll(byId("kept"), events, card);
  byId("more").hidden = !more;
  byId("earlier").disabled = !earlier;
  byId("later").disabled = !later;
  if (!listing) return;
  offer(cameraField, [["", "All cameras"], ...listing.cameras.map((name) => [name, name])]);
  // A filtered list names only some of the day's zones and lines.
  if (placeField.value) return;
  offer(placeField, [
    ["", "Anywhere"],
    ...listing.zones.map((zone) => [JSON.stringify({ zone }), `In ${zone}`]),
    ...listing.lines.map((line) => [JSON.stringify({ line }), `Across ${line}`]),
  ]);
}

function card(event) {
  const { id, camera, start, is_open, duration_s, picture, zones, crossings } = event;
  const src = picture && address("media/picture", { event: id, version: picture });
  const image = src
    ? element("img", { loading: "lazy", src, alt: "" })
    : element("span", { className: "blank" }, "No picture");
  const howLong = is_open ? element("span", { className: "live" }, "Recording") : faint(duration(duration_s));
  const heading = element("span", { className: "row" }, element("strong", {}, clock(start)), howLong);
  const chips = element(
    "span",
    { className: "chips" },
    faint(camera),
    ...zones.map(({ name }) => element("span", { className: "chip zones" }, name)),
    ...crossingCounts(crossings).map((text) => element("span", { className: "chip lines" }, text)),
  );
  const onclick = () => play(event, () => listing?.events ?? [], forget);
  return element("li", {}, element("button", { onclick }, image, heading, chips));
}

/** Such as "gate: 2 in". */
function crossingCounts(crossings) {
  const counts = new Map();
  for (const { line, direction } of crossings) {
    const key = JSON.stringify([line, direction]);
    counts.set(key, { line, direction, count: 1 + (counts.get(key)?.count ?? 0) });
  }
  return [...counts.values()].map(({ line, direction, count }) => `${line}: ${count} ${direction}`);
}

function recordingSwitch(name) {
  const input = element("input", { type: "checkbox", role: "switch", ariaLabel: `Record ${name}` });
  input.onchange = () => change("change", name, { record: input.checked }).catch(sayError);
  return element("label", { className: "row" }, name, input);
}

function showRecording() {
  const cameras = known.cameras.filter(({ name }) => [name, ""].includes(cameraField.value));
  const off = cameras.filter(({ record }) => !record).map(({ name }) => name);
  const which = off.length < cameras.length ? ` for ${off.join(", ")}` : "";
  byId("recording").hidden = !cameras.length || Boolean(known.fault);
  say(
    byId("recording-state"),
    off.length ? `Recording is off${which}, so new events are not kept.` : "Recording is on.",
  );
  showAll(
    byId("recording-switches"),
    cameras.map(({ name }) => name),
    recordingSwitch,
  );
  if (isChanging()) return;
  byId("recording-switches")
    .querySelectorAll("input")
    .forEach((input, index) => (input.checked = cameras[index].record));
}

observe(() => {
  showRecording();
  byId("today").disabled = dayField.value === dayOf(Date.now());
});

dayField.value = dayOf(Date.now());
// The field is empty while its date is half typed, and when it has been cleared.
dayField.onchange = () => dayField.value && startAgain();
dayField.onblur = () => dayField.value || goTo(Date.now());
cameraField.onchange = placeField.onchange = startAgain;
byId("earlier").onclick = () => goTo(listing.earlier);
byId("later").onclick = () => goTo(listing.later);
byId("today").onclick = () => goTo(Date.now());
byId("more").onclick = () => load(listing.events.at(-1)?.cursor);
