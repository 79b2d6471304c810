// Draws and reshapes one zone or ignore area, with a mouse, a finger or the arrow keys.

import { byId, element, placed, polygon } from "./dom.js";

const MAX_CORNERS = 64;
const DRAG_PX = 10;
const SNAP_PX = 10;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HINTS = {
  open: "Tap each corner on the picture, or drag out a rectangle.",
  closed: "Drag a corner to move it, or a small dot to add one.",
};

const stage = byId("stage");
// `table` is "zones" or "ignore", and `original` the name that it is saved under. While `open`, taps add corners.
let draft = null;
let gesture = null;
let hooks;

export const editing = () => draft;

/** `save(changes)` may throw. `taken(table)` gives the names in use. `toggled()` is told of each start and end. */
export function setUp(given) {
  hooks = given;
}

export function edit(table, area, cameraMinArea) {
  const points = area ? area.points.map((point) => [...point]) : [];
  draft = { table, original: area?.name, points, open: !area, chosen: null };
  byId("name").value = area?.name ?? freeName(table);
  byId("size").value = area?.min_area == null ? "" : percent(area.min_area);
  byId("size").placeholder = `${percent(cameraMinArea)}, as for the camera`;
  byId("size-field").hidden = table !== "zones";
  byId("delete").hidden = !area;
  show();
  hooks.toggled();
  byId("view").scrollIntoView({ block: "nearest" });
}

export function close() {
  draft = gesture = null;
  show();
  hooks.toggled();
}

export const percent = (fraction) => Number((100 * fraction).toPrecision(10));

function freeName(table) {
  for (let number = 1; ; number++) {
    const name = `${table === "zones" ? "Zone" : "Area"} ${number}`;
    if (!hooks.taken(table).includes(name)) return name;
  }
}

function show() {
  byId("editor").hidden = !draft;
  byId("fault").hidden = true;
  stage.classList.toggle("drawing", Boolean(draft?.open));
  byId("draft").replaceChildren(...(draft ? [polygon(draft.points, draft.table)] : []));
  byId("handles").replaceChildren(...(draft ? handles() : []));
  if (!draft) return;
  byId("hint").textContent = draft.open ? HINTS.open : HINTS.closed;
  byId("save").disabled = draft.points.length < 3;
  byId("remove-corner").hidden = !canRemoveCorner();
}

function handles() {
  const { points, open, chosen } = draft;
  const corners = points.map((point, index) => {
    const className = index === chosen ? "handle chosen" : "handle";
    return placed(element("button", { className, ariaLabel: `Corner ${index + 1}`, corner: index }), point);
  });
  if (open || points.length >= MAX_CORNERS) return corners;
  const between = points.map(([x, y], index) => {
    const [nextX, nextY] = points[(index + 1) % points.length];
    const handle = element("span", { className: "handle between", follows: index });
    return placed(handle, [(x + nextX) / 2, (y + nextY) / 2]);
  });
  return [...between, ...corners];
}

const canRemoveCorner = () => draft.chosen !== null && (draft.open || draft.points.length > 3);
const tidy = (value) => Math.round(1e4 * Math.min(1, Math.max(0, value))) / 1e4;

function pointAt(event) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  // The very edge is hard to hit, and a sliver left out there would still trigger.
  const snapped = (px, span) => (px < SNAP_PX ? 0 : px > span - SNAP_PX ? 1 : tidy(px / span));
  return [snapped(event.clientX - left, width), snapped(event.clientY - top, height)];
}

stage.addEventListener("pointerdown", (event) => {
  if (!draft || event.button || !event.isPrimary) return;
  const { corner, follows } = event.target;
  const { points } = draft;
  if (corner !== undefined) {
    draft.chosen = corner;
  } else if (follows !== undefined) {
    points.splice((draft.chosen = follows + 1), 0, pointAt(event));
  } else if (draft.open && points.length < MAX_CORNERS) {
    draft.chosen = points.push(pointAt(event)) - 1;
  } else {
    return;
  }
  const isFirst = corner === undefined && points.length === 1;
  gesture = { x: event.clientX, y: event.clientY, corner, anchor: isFirst && points[0], dragged: false };
  stage.setPointerCapture(event.pointerId);
  event.preventDefault();
  show();
});

stage.addEventListener("pointermove", (event) => {
  if (!gesture || !event.isPrimary) return;
  gesture.dragged ||= Math.hypot(event.clientX - gesture.x, event.clientY - gesture.y) > DRAG_PX;
  if (!gesture.dragged) return;
  const [x, y] = pointAt(event);
  if (gesture.anchor) {
    const [anchorX, anchorY] = gesture.anchor;
    Object.assign(draft, { points: [gesture.anchor, [x, anchorY], [x, y], [anchorX, y]], open: false, chosen: null });
  } else {
    draft.points[draft.chosen] = [x, y];
  }
  show();
});

stage.addEventListener("pointerup", () => {
  if (!gesture) return;
  if (gesture.corner === 0 && !gesture.dragged && draft.points.length >= 3) draft.open = false;
  gesture = null;
  show();
  focusChosen();
});
stage.addEventListener("pointercancel", () => (gesture = null));

function focusChosen() {
  stage.querySelector(".chosen")?.focus({ preventScroll: true });
}

function removeCorner() {
  if (!canRemoveCorner()) return;
  draft.points.splice(draft.chosen, 1);
  draft.chosen = draft.open && draft.points.length ? draft.points.length - 1 : null;
  show();
}

document.addEventListener("keydown", (event) => {
  if (!draft) return;
  if (event.key === "Escape") return close();
  if (event.target.corner === undefined) return;
  draft.chosen = event.target.corner;
  if (event.key in ARROWS) {
    draft.points[draft.chosen] = draft.points[draft.chosen].map((at, axis) => tidy(at + 0.005 * ARROWS[event.key][axis]));
    event.preventDefault();
    show();
  } else if (event.key === "Delete" || event.key === "Backspace") {
    removeCorner();
  }
  focusChosen();
});

function refuse(reason) {
  Object.assign(byId("fault"), { hidden: false, textContent: reason });
}

async function save(areas) {
  try {
    await hooks.save({ [draft.table]: Object.fromEntries(areas) });
    close();
  } catch (error) {
    refuse(error.message);
  }
}

byId("editor").addEventListener("submit", (event) => {
  event.preventDefault();
  const { table, original, points } = draft;
  const name = byId("name").value.trim();
  if (name !== original && hooks.taken(table).includes(name)) return refuse("That name is already in use.");
  const sized = table === "zones" && byId("size").value !== "";
  const area = { points, ...(sized && { min_area: Number((byId("size").valueAsNumber / 100).toPrecision(10)) }) };
  save([...(original === undefined ? [] : [[original, null]]), [name, area]]);
});
byId("delete").addEventListener("click", () => save([[draft.original, null]]));
byId("cancel").addEventListener("click", close);
byId("remove-corner").addEventListener("click", removeCorner);
