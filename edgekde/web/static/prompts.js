// Notices and questions, and what keeps a stray tap from doing harm.

import { byId } from "./dom.js";

const NOTICE_MS = 8000;
const UNDO_MS = 30000;
const SAME_SPOT_PX = 16;

let noticeTimer = null;
let lastClick = {};

/** Shows `text` for a while. With `undo`, which may throw, it offers to take back what was done. */
export function notice(text, undo) {
  byId("notice-text").textContent = text;
  byId("notice").hidden = false;
  byId("undo").hidden = !undo;
  byId("undo").onclick = () => {
    byId("notice").hidden = true;
    undo().catch(sayError);
  };
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => (byId("notice").hidden = true), undo ? UNDO_MS : NOTICE_MS);
}

export const sayError = (error) => notice(error.message);

/** Resolves to whether the user chose `yes`. The focus starts on `no`, which loses nothing. */
export function confirmed(question, yes, no) {
  const dialog = byId("question");
  byId("question-text").textContent = question;
  Object.assign(byId("yes"), { textContent: yes, onclick: () => dialog.close("yes") });
  Object.assign(byId("no"), { textContent: no, onclick: () => dialog.close() });
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

// The first tap of a double tap may close something. The second must not press whatever has come into its place.
function dropStrayClick(event) {
  const pressed = event.target.closest("button, a, input, label");
  const click = { control: pressed?.control ?? pressed, x: event.clientX, y: event.clientY };
  const isSameSpot = Math.hypot(click.x - lastClick.x, click.y - lastClick.y) < SAME_SPOT_PX;
  if (event.detail > 1 && isSameSpot && click.control !== lastClick.control) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    lastClick = click;
  }
}

document.addEventListener("click", dropStrayClick, { capture: true });
