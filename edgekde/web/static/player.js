// One kept event, over the history: its clip or picture, what happened when, download and delete.

import { address, ask } from "./api.js";
import { byId, element, say } from "./dom.js";
import { confirmed } from "./prompts.js";
import { clock, duration } from "./words.js";

// A jump to a crossing or a zone starts this long before it, to show the approach.
const LEAD_S = 1;
const CANNOT_PLAY =
  "This browser cannot play the clip, or it has been deleted. A download may play in another program.";

const dialog = byId("player");
const video = byId("clip");
let shown = null;

/** `siblings()` gives the listed events, newest first. `onDelete` is told the id of one that has been deleted. */
export function play(event, siblings, onDelete) {
  shown = { event, siblings, onDelete };
  const { id, camera, start, is_open, duration_s, picture, clips } = event;
  const pictureUrl = picture && address("media/picture", { event: id, version: picture });
  byId("player-title").textContent = new Date(start).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  byId("player-facts").textContent = `${camera}, ${is_open ? "still being recorded" : duration(duration_s)}`;
  offerDownload(byId("download-picture"), pictureUrl, ".jpg");
  video.poster = byId("still").src = pictureUrl ?? "";
  if (clips.length) {
    playPart(0);
  } else {
    showPictureOnly("This event has no clip.");
    offerDownload(byId("download-clip"), null);
  }
  byId("moments").replaceChildren(...moments(event).map(momentButton));
  byId("newer").disabled = !neighbour(-1);
  byId("older").disabled = !neighbour(1);
  byId("delete-event").disabled = is_open;
  if (!dialog.open) dialog.showModal();
}

function neighbour(step) {
  const events = shown.siblings();
  const index = events.findIndex(({ id }) => id === shown.event.id);
  return index < 0 ? undefined : events[index + step];
}

function offerDownload(link, href, ending) {
  const start = new Date(shown.event.start);
  const local = new Date(start - 60000 * start.getTimezoneOffset()).toISOString().slice(0, 19);
  const stamp = local.replace("T", "_").replaceAll(":", "-");
  Object.assign(link, { hidden: !href, href: href ?? "", download: `${shown.event.camera}_${stamp}${ending}` });
}

/** A long event is kept in parts, which play one after another. */
function playPart(part, from_s = 0) {
  const { id, clips } = shown.event;
  const url = address("media/clip", { event: id, part });
  shown.part = part;
  say(byId("player-note"), null);
  byId("still").hidden = true;
  video.hidden = false;
  if (video.src !== url) video.src = url;
  video.currentTime = from_s;
  video.play().catch(() => {}); // A browser may wait for a press on Play. A clip that is at fault raises `error`.
  offerDownload(byId("download-clip"), url, clips.length > 1 ? `_${part + 1}.mp4` : ".mp4");
  byId("download-clip").textContent =
    clips.length > 1 ? `Download part ${part + 1} of ${clips.length}` : "Download clip";
}

function unload() {
  video.removeAttribute("src");
  video.load();
}

function showPictureOnly(why) {
  unload();
  video.hidden = true;
  byId("still").hidden = !shown.event.picture;
  say(byId("player-note"), why);
}

function moments({ clips, zones, crossings }) {
  const all = [
    ...(clips.length > 1 ? clips : []).map((time, part) => ({ time, text: `Part ${part + 1}`, lead_s: 0 })),
    ...zones.map(({ name, start }) => ({ time: start, text: name, className: "zones" })),
    ...crossings.map(({ line, direction, time }) => ({ time, text: `${line}: ${direction}`, className: "lines" })),
  ];
  return all.sort((one, other) => new Date(one.time) - new Date(other.time));
}

function momentButton({ time, text, className = "", lead_s = LEAD_S }) {
  const { clips } = shown.event;
  const onclick = () => {
    const part = Math.max(
      0,
      clips.findLastIndex((start) => new Date(start) <= new Date(time)),
    );
    playPart(part, Math.max(0, (new Date(time) - new Date(clips[part])) / 1000 - lead_s));
  };
  return element(
    "button",
    { className: `chip ${className}`, disabled: !clips.length, onclick },
    `${clock(time)} ${text}`,
  );
}

video.onended = () => shown.part + 1 < shown.event.clips.length && playPart(shown.part + 1);
video.onerror = () => showPictureOnly(CANNOT_PLAY);
// A browser that knows the sound's codec but not the picture's plays the sound alone, and raises no error.
video.onloadeddata = () => video.videoWidth || showPictureOnly(CANNOT_PLAY);
dialog.onclose = () => dialog.open || unload();
byId("close-player").onclick = () => dialog.close();
byId("newer").onclick = () => play(neighbour(-1) ?? shown.event, shown.siblings, shown.onDelete);
byId("older").onclick = () => play(neighbour(1) ?? shown.event, shown.siblings, shown.onDelete);
byId("delete-event").onclick = async () => {
  const { event, onDelete } = shown;
  if (!(await confirmed("Delete this event, with its picture and clip? This cannot be undone.", "Delete", "Keep")))
    return;
  try {
    await ask("delete", { event: event.id }, {});
    dialog.close();
    onDelete(event.id);
  } catch (error) {
    say(byId("player-note"), error.message);
  }
};
