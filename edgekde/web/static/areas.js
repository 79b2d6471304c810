// The camera's zones, ignore areas, privacy areas and lines: on the picture, and in their list.

import { byId, element, faint, placed, showAll } from "./dom.js";
import * as editor from "./editor.js";
import { arrow, KINDS, shape } from "./shapes.js";
import { canChange, known, observe } from "./state.js";
import { scaled } from "./words.js";

const ADD_BUTTONS = document.querySelectorAll("[data-adds]");

const style = ({ table, motion }) => (motion ? "moving" : table);
const opener = (area) => () => canChange() && editor.open(area.table, area);

/** The area of the box around it. A line has none. */
function extent({ keys: { points } }) {
  const span = (axis) => Math.max(...points.map((at) => at[axis])) - Math.min(...points.map((at) => at[axis]));
  return points.length > 2 ? span(0) * span(1) : 0;
}

function label(area) {
  const corner = area.keys.points.reduce((best, at) => (at[0] + at[1] < best[0] + best[1] ? at : best));
  const tag = element("span", { className: `tag ${style(area)}`, onclick: opener(area) }, area.name);
  // It moves back by as much as it would stick out of the picture.
  const [across, down] = corner.map((at) => 100 * (1 - at));
  tag.style.translate = `min(0px, ${across}cqw - 100% - 8px) min(0px, ${down}cqh - 100% - 8px)`;
  return placed(tag, corner);
}

function description({ table, keys: { points, min_area, min_stay_s, off_delay_s } }) {
  const parts = [
    KINDS[table].noun,
    min_area !== undefined && `from ${scaled(min_area, 100)}% of the picture`,
    min_stay_s !== undefined && `after a stay of ${min_stay_s} s`,
    off_delay_s !== undefined && `off after ${off_delay_s} s`,
    !points.length && "from a mask image in the config file",
  ];
  return parts.filter(Boolean).join(", ");
}

function row(area) {
  const swatch = element("span", { className: `swatch ${style(area)}` });
  const name = element("span", { className: "name" }, area.name, element("small", {}, description(area)));
  if (!area.keys.points.length) return element("li", {}, element("div", {}, swatch, name));
  const button = element("button", { disabled: area.disabled, onclick: opener(area) }, swatch, name, faint("Edit"));
  return element("li", {}, button);
}

observe(() => {
  const { areas = [], size } = known.camera ?? {};
  // Until a camera has sent a frame, its shape is unknown, and any outline would be drawn out of shape.
  const drawn = areas.filter((area) => size && area.keys.points.length && !editor.isEditing(area));
  // Small ones come last, so that one inside another can be clicked.
  drawn.sort((one, other) => extent(other) - extent(one));
  showAll(byId("areas"), drawn, (area) =>
    Object.assign(shape(area.keys.points, style(area)), { onclick: opener(area) }),
  );
  showAll(byId("labels"), drawn, label);
  const lines = drawn.filter(({ table }) => table === "lines").map(({ keys }) => [keys.points, size]);
  showAll(byId("arrows"), lines, (line) => arrow(...line));
  const rows = areas.map((area) => ({ ...area, disabled: !canChange() }));
  showAll(byId("area-list"), rows, row);
  for (const button of ADD_BUTTONS) button.disabled = !canChange() || !size;
});

for (const button of ADD_BUTTONS) button.onclick = () => editor.open(button.dataset.adds, null);
