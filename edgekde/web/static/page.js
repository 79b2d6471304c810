// The frame of the page: its header, its warnings, and which of its two views is shown.

import "./activity.js";
import { repeat } from "./api.js";
import "./areas.js";
import { byId, element, showAll } from "./dom.js";
import * as editor from "./editor.js";
import { refreshHistory } from "./history.js";
import { hasPicture, showNextFrame } from "./live.js";
import { choose, known, nextRedraw, observe, refresh } from "./state.js";
import "./tuning.js";
import { capitalised } from "./words.js";

const STATE_PAUSE_MS = 400;
const HISTORY_PAUSE_MS = 3000;

const inHistory = () => location.hash === "#history";

function showView() {
  byId("live-view").hidden = byId("cameras").hidden = inHistory();
  byId("history-view").hidden = !inHistory();
  byId("to-live").ariaCurrent = String(!inHistory());
  byId("to-history").ariaCurrent = String(inHistory());
}

function cameraTab({ name, mark, current, disabled }) {
  const onclick = async () => current || ((await editor.leave()) && choose(name));
  const dot = element("span", { className: `dot ${mark}` });
  return element("button", { ariaCurrent: String(current), disabled, onclick }, dot, name);
}

observe(() => {
  const { node, camera, cameras, problems, fault } = known;
  document.title = camera ? `${camera.name} · edgekde` : "edgekde";
  byId("node").textContent = node;
  const tabs = cameras.map(({ name, status, motion, problem }) => {
    const mark = motion ? "moving" : problem ? "offline" : status;
    return { name, mark, current: name === camera?.name, disabled: Boolean(fault) };
  });
  showAll(byId("cameras"), tabs, cameraTab);
  // Unlike a notice, a warning stays for as long as its cause does.
  const sentences = [...problems, !inHistory() && camera?.problem]
    .filter(Boolean)
    .map((text) => `${capitalised(text)}.`);
  showAll(byId("warnings"), fault ? [fault] : sentences, (text) => element("li", {}, text));
});

addEventListener("hashchange", () => {
  showView();
  if (inHistory()) refreshHistory();
});
showView();
repeat(() => refresh().then(() => STATE_PAUSE_MS));
repeat(async () => {
  await (!inHistory() && hasPicture() ? showNextFrame() : nextRedraw());
  return 0;
});
repeat(async () => {
  if (inHistory()) await refreshHistory();
  return HISTORY_PAUSE_MS;
});
