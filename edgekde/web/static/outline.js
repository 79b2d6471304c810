// Draws and reshapes one outline or line on the picture, with a mouse, a finger or the keyboard.

import { byId, element, placed } from "./dom.js";
import { arrow, midway, shape } from "./shapes.js";

const MAX_CORNERS = 64;
// A press that moves less than this is a tap, and a tap this near a corner is on it.
const TAP_PX = 10;
// A finger that means to drag a corner may land this far from it.
const REACH_PX = 22;
// A drag that is shorter or thinner than this is a tap that slipped, not a rectangle or a line.
const LEAST_LENGTH_PX = 32;
const LEAST_WIDTH_PX = 6;
// The very edge is hard to hit, and a sliver left out there would still trigger.
const SNAP_PX = 10;
const KEY_STEP = 0.005;
const KEY_MOVES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const stage = byId("stage");
// While `open`, taps add corners. `chosen` is the index of a corner, and `size` the picture's.
let outline = null;
let gesture = null;

const isLine = () => outline.table === "lines";
const tidy = (value) => Math.round(1e4 * Math.min(1, Math.max(0, value))) / 1e4;
const rectangle = ([x1, y1], [x2, y2]) => [
  [x1, y1],
  [x2, y1],
  [x2, y2],
  [x1, y2],
];
const edgeMiddle = (index) =>
  midway(outline.points[index], outline.points[(index + 1) % outline.points.length]).map(tidy);
const canAddCorner = () => !isLine() && outline.points.length < MAX_CORNERS;
const canRemoveCorner = () => outline.chosen !== null && (outline.open || outline.points.length > 3);

export const points = () => outline.points;
export const isComplete = () => outline.points.length >= (isLine() ? 2 : 3);

/** `onChange` is called after each change. Without a `size`, the outline is kept as it is, and not shown. */
export function start(table, points, size, onChange) {
  outline = { table, points: structuredClone(points), size, onChange, open: !points.length, chosen: null };
  show();
}

export function stop() {
  outline = gesture = null;
  stage.className = "";
  byId("draft").replaceChildren();
  byId("handles").replaceChildren();
}

function show() {
  const { table, points, size, open } = outline;
  byId("outline-tools").hidden = !size;
  if (size) {
    stage.className = open ? "editing drawing" : "editing";
    byId("draft").replaceChildren(shape(points, table));
    byId("handles").replaceChildren(...marks(), ...points.map(cornerHandle));
  }
  byId("hint").textContent = hint();
  byId("place").textContent = isLine() ? "Place a line" : points.length ? "Add corner" : "Place a rectangle";
  byId("place").disabled = points.length > 0 && (open || !canAddCorner());
  byId("remove-corner").disabled = !canRemoveCorner();
  byId("remove-corner").hidden = isLine();
  byId("swap").hidden = !isLine();
  byId("swap").disabled = open;
  outline.onChange();
}

function hint() {
  if (!outline.size) return "The outline can be changed once the camera has sent a picture.";
  if (isLine())
    return outline.open ? "Tap both ends on the picture, or drag." : "The arrow points the way that counts as in.";
  return outline.open
    ? "Tap each corner on the picture, or drag out a rectangle."
    : "Drag a corner to move it, or a small dot to add one.";
}

function marks() {
  const { points, size, open } = outline;
  if (open) return [];
  if (isLine()) return [arrow(points, size)];
  if (!canAddCorner()) return [];
  return points.map((_, index) => placed(element("span", { className: "handle between" }), edgeMiddle(index)));
}

function cornerHandle(point, index) {
  const className = index === outline.chosen ? "handle chosen" : "handle";
  const ariaLabel = `${isLine() ? "End" : "Corner"} ${index + 1}`;
  return placed(element("button", { className, ariaLabel, corner: index }), point);
}

const focusChosen = () => stage.querySelector(".chosen")?.focus({ preventScroll: true });

function pointAt(event) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  const snapped = (px, span) => (px < SNAP_PX ? 0 : px > span - SNAP_PX ? 1 : tidy(px / span));
  return [snapped(event.clientX - left, width), snapped(event.clientY - top, height)];
}

/** Handles overlap under a finger, so the one that is meant is found by distance, not by the event's target. */
function nearest(event, candidates) {
  const { left, top, width, height } = stage.getBoundingClientRect();
  const away = candidates.map(([x, y]) =>
    Math.hypot(left + x * width - event.clientX, top + y * height - event.clientY),
  );
  const px = Math.min(...away);
  return { px, index: away.indexOf(px) };
}

function insertCorner(index, point) {
  outline.points.splice(index, 0, point);
  outline.chosen = index;
  if (isLine() && isComplete()) Object.assign(outline, { open: false, chosen: null });
}

stage.addEventListener("pointerdown", (event) => {
  if (!outline?.size || event.button || !event.isPrimary) return;
  const { points, open } = outline;
  const corner = nearest(event, points);
  const middle = nearest(event, open || !canAddCorner() ? [] : points.map((_, index) => edgeMiddle(index)));
  gesture = { x: event.clientX, y: event.clientY, start: pointAt(event), dragged: false };
  if (middle.px < Math.min(corner.px, REACH_PX)) {
    insertCorner((gesture.moves = middle.index + 1), edgeMiddle(middle.index));
  } else if (corner.px <= REACH_PX) {
    outline.chosen = gesture.moves = corner.index;
    // Corners may be drawn close together, so a tap beside one adds another, and only a drag moves it.
    gesture.tapAdds = open && corner.px > TAP_PX;
    gesture.tapCloses = open && corner.px <= TAP_PX && corner.index === 0;
  } else if (open && points.length < MAX_CORNERS) {
    gesture.stretches = !points.length;
    insertCorner((gesture.moves = points.length), gesture.start);
  } else {
    return (gesture = null);
  }
  gesture.takesFocus = !open;
  stage.setPointerCapture(event.pointerId);
  event.preventDefault();
  show();
});

stage.addEventListener("pointermove", (event) => {
  if (!gesture || !event.isPrimary) return;
  const [across, down] = [Math.abs(event.clientX - gesture.x), Math.abs(event.clientY - gesture.y)];
  gesture.dragged ||= Math.hypot(across, down) > TAP_PX;
  if (!gesture.dragged) return;
  if (gesture.stretches) {
    const isMeant =
      Math.hypot(across, down) >= LEAST_LENGTH_PX && (isLine() || Math.min(across, down) >= LEAST_WIDTH_PX);
    const ends = [gesture.start, pointAt(event)];
    const points = !isMeant ? [gesture.start] : isLine() ? ends : rectangle(...ends);
    Object.assign(outline, { points, open: !isMeant, chosen: isMeant ? null : 0 });
  } else {
    outline.points[gesture.moves] = pointAt(event);
  }
  show();
});

stage.addEventListener("pointerup", () => {
  if (!gesture) return;
  const { dragged, tapAdds, tapCloses, start, takesFocus } = gesture;
  gesture = null;
  if (!dragged && tapAdds && outline.points.length < MAX_CORNERS) insertCorner(outline.points.length, start);
  if (!dragged && tapCloses && isComplete()) outline.open = false;
  show();
  // While the outline is first drawn, the focus stays in its name.
  if (takesFocus) focusChosen();
});
stage.addEventListener("pointercancel", () => (gesture = null));

function removeCorner() {
  if (!canRemoveCorner()) return;
  outline.points.splice(outline.chosen, 1);
  outline.chosen = outline.open && outline.points.length ? outline.points.length - 1 : null;
  show();
}

stage.addEventListener("focusin", ({ target }) => {
  outline.chosen = target.corner;
  for (const handle of byId("handles").children) handle.classList.toggle("chosen", handle === target);
  byId("remove-corner").disabled = !canRemoveCorner();
});

stage.addEventListener("keydown", (event) => {
  const { points, chosen } = outline;
  if (event.key in KEY_MOVES) {
    const step = event.shiftKey ? 10 * KEY_STEP : KEY_STEP;
    points[chosen] = points[chosen].map((at, axis) => tidy(at + step * KEY_MOVES[event.key][axis]));
    show();
  } else if (event.key === "Delete" || event.key === "Backspace") {
    removeCorner();
    outline.chosen = points.length ? Math.min(chosen, points.length - 1) : null;
    show();
  } else {
    return;
  }
  event.preventDefault();
  focusChosen();
});

byId("place").onclick = () => {
  if (outline.points.length) {
    const after = outline.chosen ?? 0;
    insertCorner(after + 1, edgeMiddle(after));
  } else {
    const points = isLine()
      ? [
          [0.3, 0.5],
          [0.7, 0.5],
        ]
      : rectangle([0.3, 0.3], [0.7, 0.7]);
    Object.assign(outline, { points, open: false, chosen: 0 });
  }
  show();
  focusChosen();
};
byId("remove-corner").onclick = removeCorner;
byId("swap").onclick = () => {
  outline.points.reverse();
  show();
};
