// Elements that share a key in `data-k` light up together; those that have it in `data-also` light
// up too, but do not start it.

const hovered = new WeakMap();

/** @param {Element} within @param {string} className @param {string[]} keys */
function mark(within, className, keys) {
  const wanted = new Set(keys);
  for (const element of within.querySelectorAll(`.${className}`)) element.classList.remove(className);
  if (!wanted.size) return;
  // One tree node makes several lines of type IR. Once lines are named, only they light a line.
  const isLine = (key) => key.startsWith("line:");
  const namesLines = keys.some(isLine);
  for (const element of within.querySelectorAll("[data-k], [data-also]")) {
    const own = `${element.dataset.k ?? ""} ${element.dataset.also ?? ""}`.split(" ");
    const deciding = namesLines && own.some(isLine) ? own.filter(isLine) : own;
    if (deciding.some((key) => wanted.has(key))) element.classList.add(className);
  }
}

// Light what is selected in a view, or in a part of it that has just been drawn.
/** @param {View} view @param {Element} within */
export function light(view, within = view.root) {
  mark(within, "ex-selected", view.selected);
}

/** @param {View} view @param {string[]} keys */
export function hover(view, keys) {
  if (keys.join() === hovered.get(view)) return;
  hovered.set(view, keys.join());
  mark(view.root, "ex-hovered", keys);
}
