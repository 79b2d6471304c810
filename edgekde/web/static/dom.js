// Names come from users, so they only ever enter the page as text nodes.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function polygon(points, className) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "polygon");
  made.setAttribute("points", points.join(" "));
  made.setAttribute("class", className);
  return made;
}

/** Puts an element at a point, or over a box, given in fractions of the picture. */
export function placed(target, [left, top, right, bottom]) {
  Object.assign(target.style, { left: `${100 * left}%`, top: `${100 * top}%` });
  if (right !== undefined) {
    Object.assign(target.style, { width: `${100 * (right - left)}%`, height: `${100 * (bottom - top)}%` });
  }
  return target;
}

/** Shows `items` as the children of `list`. Those that have not changed are kept, with their focus and any click. */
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

export async function paint(canvas, response) {
  const bitmap = await createImageBitmap(await response.blob());
  if (canvas.width !== bitmap.width || canvas.height !== bitmap.height) {
    Object.assign(canvas, { width: bitmap.width, height: bitmap.height });
  }
  canvas.getContext("2d").drawImage(bitmap, 0, 0);
  bitmap.close();
}
