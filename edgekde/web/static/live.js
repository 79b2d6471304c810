// The live picture, its boxes, and the word for the camera's state.

import { ask } from "./api.js";
import { byId, decode, element, paint, placed, say } from "./dom.js";
import { known, observe } from "./state.js";

const STATUSES = {
  warming_up: "Learning the scene",
  online: "Quiet",
  offline: "Offline",
  disabled: "Switched off",
};

const canvas = byId("picture");
let paintedCamera = null;

export const hasPicture = () => known.camera && !known.fault && !known.camera.no_picture;

function stateWord({ camera, fault }) {
  if (fault) return "Not connected";
  if (!camera) return "Connecting";
  return camera.motion ? "Motion" : camera.problem ? `View ${camera.view}` : STATUSES[camera.status];
}

observe(() => {
  const { camera, fault } = known;
  say(byId("state"), stateWord(known));
  byId("state").className = camera?.motion ? "moving" : "";
  say(byId("curtain"), fault ? "The picture is not live." : camera?.no_picture);
  if (camera?.size) byId("stage").style.setProperty("--aspect", camera.size[0] / camera.size[1]);
  if (camera?.name !== paintedCamera) canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  if (!hasPicture()) byId("boxes").replaceChildren();
});

function boxElement({ box, reason }) {
  const classes = ["box", reason ? "ignored" : "motion", box[1] < 0.1 && "high", box[0] > 0.75 && "rightmost"];
  const tag = reason ? [element("span", { className: "tag" }, reason)] : [];
  return placed(element("div", { className: classes.filter(Boolean).join(" ") }, ...tag), box);
}

export async function showNextFrame() {
  const { name } = known.camera;
  const response = await ask("frame", { camera: name });
  if (response.status !== 200) return;
  const bitmap = await decode(response);
  if (hasPicture() && known.camera.name === name) {
    paint(canvas, bitmap);
    paintedCamera = name;
    byId("boxes").replaceChildren(...JSON.parse(response.headers.get("X-Boxes")).map(boxElement));
  }
  bitmap.close();
}
