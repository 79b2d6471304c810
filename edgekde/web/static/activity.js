// The lists of what the camera has lately reported and ignored.

import { ask } from "./api.js";
import { byId, decode, element, faint, paint, placed, showAll } from "./dom.js";
import { known, observe } from "./state.js";
import { ago, capitalised, duration, moment } from "./words.js";

// What each reason means, and the setting that decides it.
const REASONS = {
  light: "The light changed, not the scene.",
  "too small": "Lower min_area to count it.",
  "too large": "Raise max_area to count it.",
  "too faint": "Raise the sensitivity to count it.",
  motionless: "It stayed in one place, like a parked car.",
  "too brief": "Lower min_duration_s to count it.",
  "outside the zones": "Only motion in zones counts.",
};

const thumbnails = new Map();
let privacyShown = null;

function thumbnail(id) {
  if (!thumbnails.has(id)) {
    const { name, size } = known.camera;
    const canvas = element("canvas", { width: 32, height: (32 * size[1]) / size[0], role: "img" });
    canvas.ariaLabel = "The frame that confirmed motion";
    const load = async () => paint(canvas, await decode(await ask("thumbnail", { camera: name, event: id })));
    // The newest event may be listed a moment before its picture is kept.
    load().catch(() => setTimeout(() => load().catch(() => {}), 1000));
    thumbnails.set(id, canvas);
  }
  return thumbnails.get(id);
}

function showEvents(events, areas) {
  // A new privacy area must be blank in the pictures that are already here, too.
  const privacy = JSON.stringify(areas.filter(({ table }) => table === "privacy"));
  if (privacy !== privacyShown) {
    privacyShown = privacy;
    thumbnails.clear();
    byId("events").replaceChildren();
  }
  for (const id of thumbnails.keys()) {
    if (!events.some((event) => event.id === id)) thumbnails.delete(id);
  }
  const entries = events.map((event) => ({ ...event, when: moment(event.start), now: !event.ended && !known.fault }));
  showAll(byId("events"), entries, ({ id, when, now, duration_s, peak_area, zones }) => {
    const howLong = now ? element("span", { className: "live" }, "Now") : faint(duration(duration_s));
    const heading = element("div", { className: "row" }, element("strong", {}, when), howLong);
    const what = `${(100 * peak_area).toFixed(1)}% of the picture${zones.length ? `, in ${zones.join(", ")}` : ""}`;
    return element("li", {}, thumbnail(id), heading, faint(what));
  });
}

function showWhere(box) {
  byId("marker").replaceChildren(placed(element("div", { className: "box ignored" }), box));
  byId("backdrop").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

function showIgnored(ignored) {
  const silent_s = (Date.now() - known.heardAt) / 1000;
  const entries = ignored.map(({ reason, box, ago_s }) => ({ reason, box, when: ago(ago_s + silent_s) }));
  showAll(byId("ignored"), entries, ({ reason, box, when }) => {
    const name = element("span", { className: "name" }, capitalised(reason), element("small", {}, REASONS[reason]));
    return element(
      "li",
      {},
      element("button", { title: "Show where", onclick: () => showWhere(box) }, name, faint(when)),
    );
  });
}

observe(() => {
  const { events = [], areas = [], ignored = [] } = known.camera ?? {};
  showEvents(events, areas);
  showIgnored(ignored);
});
// The next touch anywhere takes away the mark of where something was ignored.
document.addEventListener("pointerdown", () => byId("marker").replaceChildren());
