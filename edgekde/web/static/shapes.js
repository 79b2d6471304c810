// The kinds of area, and how each is drawn on the picture.

import { element, placed } from "./dom.js";

/** By the camera's table that holds them: what one is called, and how the name of a new one begins. */
export const KINDS = {
  zones: { noun: "Zone", stem: "Zone" },
  ignore: { noun: "Ignore area", stem: "Area" },
  privacy: { noun: "Privacy area", stem: "Private" },
  lines: { noun: "Line", stem: "Line" },
};

function svg(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** Over its outline lies an unseen, wider one, so that a finger can hit a line. */
export function shape(points, className) {
  const corners = points.join(" ");
  return svg("g", { class: className }, svg("polygon", { points: corners }), svg("polyline", { points: corners }));
}

export const midway = ([x1, y1], [x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];

/** Points the way that counts as `in`: to the right, as seen from a line's first point toward its second. */
export function arrow([first, second], [width, height]) {
  const made = element("span", { className: "arrow lines" }, element("span", {}, "in"));
  const turn = Math.atan2((second[1] - first[1]) * height, (second[0] - first[0]) * width);
  made.style.setProperty("--turn", `${turn}rad`);
  return placed(made, midway(first, second));
}
