// The switches, the sensitivity and the relearn button.

import { byId } from "./dom.js";
import { sayError } from "./prompts.js";
import { canChange, change, isChanging, known, observe } from "./state.js";

// Arrow keys change the slider many times a second, and each change is written to the disk.
const SLIDER_PAUSE_MS = 200;
// Each is named after the camera's key that it sets.
const SWITCHES = document.querySelectorAll("#live-view input[role=switch]");

const slider = byId("sensitivity");
let sliderTimer = null;
// "dragging" while the slider is held, and "scrolling" once a touch that began on it has turned out to be a scroll.
let grip = null;

const showSliderValue = () => (byId("sensitivity-value").value = slider.valueAsNumber.toFixed(2));

function showSensitivity() {
  slider.value = known.camera.sensitivity;
  showSliderValue();
}

observe(() => {
  const { camera } = known;
  for (const control of [...SWITCHES, slider]) control.disabled = !canChange();
  byId("relearn").disabled = !canChange() || Boolean(camera.no_picture);
  if (!camera || isChanging()) return;
  for (const input of SWITCHES) {
    input.checked = camera[input.name];
    input.closest("label").hidden = !(input.name in camera);
  }
  byId("zones-only-row").hidden = !camera.zones_only && !camera.areas.some(({ table }) => table === "zones");
  if (!sliderTimer && grip !== "dragging") showSensitivity();
});

for (const input of SWITCHES) {
  input.onchange = () => change("change", known.camera.name, { [input.name]: input.checked }).catch(sayError);
}
byId("relearn").onclick = () => change("relearn", known.camera.name, {}).catch(sayError);

// A touch moves the slider before the browser knows whether it is a scroll, so nothing is saved until it ends.
slider.onpointerdown = () => (grip = "dragging");
slider.onpointercancel = () => {
  grip = "scrolling";
  showSensitivity();
};
// The browser's `change` follows these, and must still find the grip.
const letGo = () => setTimeout(() => (grip = null));
for (const ending of ["mouseup", "touchend", "touchcancel"]) addEventListener(ending, letGo);

slider.oninput = () => (grip === "scrolling" ? showSensitivity() : showSliderValue());
slider.onchange = () => {
  const [{ name }, sensitivity] = [known.camera, slider.valueAsNumber];
  if (grip === "scrolling") return showSensitivity();
  clearTimeout(sliderTimer);
  sliderTimer = setTimeout(() => {
    sliderTimer = null;
    change("change", name, { sensitivity }).catch(sayError);
  }, SLIDER_PAUSE_MS);
};
