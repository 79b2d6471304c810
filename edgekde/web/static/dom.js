// Names come from users, so they only ever enter the page as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const faint = (text) => element("span", { className: "faint" }, text);

/** Hides `target` if there is no text. The same text is not set again, since a screen reader would repeat it. */
export function say(target, text) {
  target.hidden = !text;
  if (target.textContent !== (text ?? "")) target.textContent = text;
}

/** Puts an element at a point, or over a box, given in fractions of the picture. */
export function placed(target, [left, top, right, bottom]) {
  Object.assign(target.style, { left: `${100 * left}%`, top: `${100 * top}%` });
  if (right !== undefined) {
    Object.assign(target.style, { width: `${100 * (right - left)}%`, height: `${100 * (bottom - top)}%` });
  }
  return target;
}

/**
 * Shows `items` as the children of `list`. Those that have not changed are kept, with their focus and any click.
 * So an item must hold all that `make` shows, even what follows from the time of day.
 */
export function showAll(list, items, make) {
  const before = new Map([...list.children].map((child) => [child.shows, child]));
  const wanted = items.map((item) => {
    const shows = JSON.stringify(item);
    const kept = before.get(shows);
    before.delete(shows);
    return kept ?? Object.assign(make(item), { shows });
  });
  [...list.children].filter((child) => !wanted.includes(child)).forEach((child) => child.remove());
  wanted.forEach((child, index) => list.children[index] === child || list.insertBefore(child, list.children[index]));
}

export const decode = async (response) => createImageBitmap(await response.blob());

export function paint(canvas, bitmap) {
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  }
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
}
