// The form in which one area is named, saved or deleted. Its outline is drawn by outline.js.

import { byId, say } from "./dom.js";
import * as outline from "./outline.js";
import { confirmed, notice } from "./prompts.js";
import { KINDS } from "./shapes.js";
import { canChange, change, known, observe, redraw } from "./state.js";
import { scaled } from "./words.js";

// Each is named after the zone's key that it sets, and shows that key times its `data-scale`.
const ZONE_FIELDS = byId("zone-fields").querySelectorAll("input");

const nameField = byId("name");
// `before` is the area as it was opened, or null for a new one. `camera` is the name of the camera that it is for.
let draft = null;

const scaleOf = (field) => Number(field.dataset.scale ?? 1);
const hasChanges = () => Boolean(draft) && JSON.stringify(entered()) !== draft.asOpened;

export const isEditing = ({ table, name }) => draft?.table === table && draft.before?.name === name;

/** Opens `area`, or a new one for `table` if that is null. */
export async function open(table, area) {
  if (!(area && isEditing(area))) {
    if (!(await leave()) || !canChange()) return;
    fillIn(table, area);
  }
  // Both if they fit, and else the picture.
  byId("editor").scrollIntoView({ block: "nearest" });
  byId("backdrop").scrollIntoView({ block: "nearest" });
  // On a touch screen, the keyboard would come up over the picture.
  if (matchMedia("(pointer: fine)").matches) nameField.focus({ preventScroll: true });
}

/** Closes the editor, but asks before any change is lost. Resolves to whether it is closed. */
export async function leave() {
  if (hasChanges() && !(await confirmed("Your changes have not been saved.", "Discard them", "Keep editing"))) {
    return false;
  }
  close();
  return true;
}

function fillIn(table, area) {
  const { camera } = known;
  draft = { camera: camera.name, table, before: area && { name: area.name, keys: area.keys } };
  nameField.value = area?.name ?? (draft.offeredName = freeName(table));
  for (const field of ZONE_FIELDS) {
    const [own, inherited] = [area?.keys[field.name], camera[field.name]];
    field.value = own === undefined ? "" : scaled(own, scaleOf(field));
    field.placeholder = inherited === undefined ? "0" : `${scaled(inherited, scaleOf(field))}, as for the camera`;
  }
  byId("zone-fields").hidden = table !== "zones";
  byId("delete").hidden = !area;
  byId("editor").hidden = false;
  outline.start(table, area?.keys.points ?? [], camera.size, () => {
    say(byId("fault"), null);
    showButtons();
  });
  draft.asOpened = JSON.stringify(entered());
  redraw();
}

function close() {
  if (!draft) return;
  const hadFocus = byId("view").contains(document.activeElement);
  draft = null;
  outline.stop();
  byId("editor").hidden = true;
  redraw();
  if (hadFocus) byId("zoning").focus({ preventScroll: true });
}

function freeName(table) {
  for (let number = 1; ; number++) {
    const name = `${KINDS[table].stem} ${number}`;
    if (!known.camera.areas.some((area) => area.table === table && area.name === name)) return name;
  }
}

function entered() {
  const keys = { points: outline.points() };
  for (const field of draft.table === "zones" ? ZONE_FIELDS : []) {
    if (field.value !== "") keys[field.name] = scaled(field.valueAsNumber, 1 / scaleOf(field));
  }
  return { name: nameField.value.trim(), keys };
}

function showButtons() {
  byId("delete").disabled = !canChange() || Boolean(draft.saving);
  byId("save").disabled = byId("delete").disabled || !outline.isComplete();
}

/** Replaces the area with `after`, or deletes it if that is null. Resolves to whether the daemon did so. */
async function save(after) {
  const saved = Object.assign(draft, { saving: true });
  showButtons();
  const edit = { table: saved.table, before: saved.before, after };
  const refusal = await change("area", saved.camera, edit).catch((error) => error.message);
  saved.saving = false;
  if (draft !== saved) {
    if (refusal) notice(refusal);
  } else if (refusal) {
    say(byId("fault"), refusal);
    byId("fault").scrollIntoView({ block: "nearest" });
    showButtons();
  } else {
    close();
  }
  return !refusal;
}

observe(() => {
  // Only a camera that has left the config changes under an open editor.
  if (draft && draft.camera !== known.camera?.name) close();
  if (draft) showButtons();
});

byId("editor").onsubmit = (event) => {
  event.preventDefault();
  save(entered());
};
byId("delete").onclick = async () => {
  const [{ camera, table, before }, { zones_only }] = [draft, known.camera];
  if (!(await save(null))) return;
  // The last zone takes `zones_only` with it.
  const wentWithIt = zones_only && !known.camera?.zones_only;
  notice(`Deleted “${before.name}”.`, async () => {
    await change("area", camera, { table, before: null, after: before });
    if (wentWithIt) await change("change", camera, { zones_only });
  });
};
byId("cancel").onclick = close;
// The browser can point at a field that is at fault only if it is in view.
for (const field of ZONE_FIELDS) field.oninvalid = () => (byId("zone-fields").open = true);
nameField.onfocus = nameField.onclick = () => {
  if (nameField.value === draft.offeredName) nameField.select();
};
document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || byId("live-view").hidden || document.querySelector("dialog[open]")) return;
  event.preventDefault(); // Else the same press would close the question that it raises.
  leave();
});
addEventListener("beforeunload", (event) => hasChanges() && event.preventDefault());
