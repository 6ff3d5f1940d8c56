// Elements that share a key in `data-k` light up together; those that have it in `data-also` light
// up too, but do not start it.

const hovered = new WeakMap();

/** @param {Element} within @param {string} className @param {string[]} keys */
function mark(within, className, keys) {
  const wanted = new Set(keys);
  // One tree node makes several lines of type IR. Once lines are named, only they light a line.
  const isLine = (key) => key.startsWith("line:");
  const namesLines = keys.some(isLine);
  for (const element of within.querySelectorAll(wanted.size ? `[data-k], [data-also], .${className}` : `.${className}`)) {
    const own = `${element.getAttribute("data-k") ?? ""} ${element.getAttribute("data-also") ?? ""}`.split(" ").filter(Boolean);
    const deciding = namesLines && own.some(isLine) ? own.filter(isLine) : own;
    element.classList.toggle(className, deciding.some((key) => wanted.has(key)));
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
