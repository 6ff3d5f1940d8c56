// One selection everywhere. Elements that share a key in `data-k` light up together; those that
// have it in `data-also` light up too, but do not start it.

export const keysOf = (element) => element?.dataset.k?.split(" ").filter(Boolean) ?? [];

/** @param {HTMLElement} root @param {string} className @param {string[]} keys */
export function light(root, className, keys) {
  const wanted = new Set(keys);
  for (const element of root.querySelectorAll(`.${className}`)) element.classList.remove(className);
  if (!wanted.size) return;
  for (const element of root.querySelectorAll("[data-k], [data-also]")) {
    const own = `${element.dataset.k ?? ""} ${element.dataset.also ?? ""}`.split(" ");
    if (own.some((key) => wanted.has(key))) element.classList.add(className);
  }
}

// Scroll each listing, except the one that was clicked, to its first selected line.
/** @param {HTMLElement} root @param {Node} clicked */
export function reveal(root, clicked) {
  for (const listing of root.querySelectorAll(".ex-listing")) {
    const line = listing.querySelector(":scope > .ex-selected");
    const scroller = listing.parentElement;
    if (!line || scroller.contains(clicked)) continue;
    const top = line.getBoundingClientRect().top - scroller.getBoundingClientRect().top;
    if (top < 0 || top > scroller.clientHeight - 40) scroller.scrollTop += top - 40;
  }
}

// What a click on an element selects, as the arguments of the board's `on_select`.
/** @param {Element} target */
export function selectionAt(target) {
  const element = target.closest("[data-element], [data-k]");
  if (!element) return null;
  const { element: name, index, also, offset } = element.dataset;
  if (name) return { keys: [also], element: name, index: index ? index.split(",").map(Number) : [] };
  const selection = { keys: keysOf(element) };
  const figure = element.closest("[data-figure]")?.dataset;
  if (offset === undefined) return selection;
  const cells = JSON.parse(figure.cells ?? "null");
  return { ...selection, offset: Number(offset), block: figure.block, cells };
}
