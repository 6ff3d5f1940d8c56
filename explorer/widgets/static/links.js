// One selection everywhere. Elements that share a key in `data-k` light up together; those that
// have it in `data-also` light up too, but do not start it.

import * as switches from "./switches.js";

const hovered = new WeakMap();

export const keysOf = (element) => element?.dataset.k?.split(" ").filter(Boolean) ?? [];

/** @param {HTMLElement} root @param {string} className @param {string[]} keys */
function light(root, className, keys) {
  const wanted = new Set(keys);
  for (const element of root.querySelectorAll(`.${className}`)) element.classList.remove(className);
  if (!wanted.size) return;
  // One tree node makes several lines of type IR. Once lines are named, only they light a line.
  const isLine = (key) => key.startsWith("line:");
  const namesLines = keys.some(isLine);
  for (const element of root.querySelectorAll("[data-k], [data-also]")) {
    const own = `${element.dataset.k ?? ""} ${element.dataset.also ?? ""}`.split(" ");
    const deciding = namesLines && own.some(isLine) ? own.filter(isLine) : own;
    if (deciding.some((key) => wanted.has(key))) element.classList.add(className);
  }
}

// Scroll each listing, except the one that was clicked, to its first selected line.
/** @param {HTMLElement} root @param {Node} clicked */
function reveal(root, clicked) {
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
function selectionAt(target) {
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

/** @param {View} view @param {string[]} keys */
function showSelected(view, keys) {
  view.selected = keys;
  light(view.root, "ex-selected", keys);
}

/** @param {View} view @param {Selected} selection @param {Element} source */
export function select(view, selection, source) {
  showSelected(view, selection.keys ?? view.selected);
  reveal(view.root, source);
  view.request("", "select", selection);
}

/** @param {View} view @param {string[]} keys */
export function hover(view, keys) {
  if (keys.join() === hovered.get(view)) return;
  hovered.set(view, keys.join());
  light(view.root, "ex-hovered", keys);
}

/** @param {View} view */
export function attach(view) {
  switches.attach(view);
  view.model.on("change:_selected", () => showSelected(view, view.model.get("_selected")));
  view.on("mouseleave", () => hover(view, []));
  view.on("mouseover", (target) => hover(view, keysOf(target.closest("[data-k]"))));
  view.on("click", (target, event) => {
    if (event.defaultPrevented || target.closest("button, input, select, textarea, label, summary")) return;
    const selection = selectionAt(target);
    if (selection || target.closest(".ex-graph")) select(view, selection ?? { keys: [] }, target);
  });
  view.on("focusin", (target) => {
    const row = target.closest("[data-path]");
    if (row && !row.matches(".ex-selected[aria-current]")) select(view, { keys: keysOf(row) }, row);
  });
  view.on("keydown", (target, event) => {
    if (event.key === "Escape" && !target.matches("textarea")) select(view, { keys: [] }, target);
  });
}

/** @param {View} view */
export function settle(view) {
  switches.settle(view);
  light(view.root, "ex-selected", view.selected);
}
