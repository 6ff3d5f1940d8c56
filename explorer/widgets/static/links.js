// One selection everywhere: whatever is selected lights up, and is brought into view, in every pane.
// A pane needs only to give its parts keys, in `data-k`.

import * as lighting from "./lighting.js";
import * as listings from "./listings.js";
import * as switches from "./switches.js";
import * as tables from "./tables.js";

// What each scrolling box was last brought to, and what each table was last opened for.
const revealed = new WeakMap();
const sources = new WeakMap();
const following = new WeakSet();
// Room for a table's header, which stays at the top, and for a little of what comes before.
const HEADROOM = 26;

export const keysOf = (element) => element?.dataset.k?.split(" ").filter(Boolean) ?? [];
export const hover = lighting.hover;

// The boxes of its pane that can scroll an element, innermost first. The notebook is never moved.
function scrollersOf(element) {
  const found = [];
  for (let box = element.parentElement; box && !box.matches("section, .ex-board"); box = box.parentElement) {
    if (box instanceof HTMLElement && /auto|scroll/.test(getComputedStyle(box).overflow)) found.push(box);
  }
  return found;
}

// How far a box must scroll along one axis to show a part: not at all, or else to its middle.
function distance(start, size, low, room) {
  const isInView = size > room ? start < low + room && start + size > low : start >= low - 1 && start + size <= low + room + 1;
  return isInView ? 0 : start - low - Math.max((room - size) / 2, 0);
}

function wayTo(element, box) {
  const [part, frame] = [element.getBoundingClientRect(), box.getBoundingClientRect()];
  const covered = element.closest("[data-table]") ? HEADROOM : 0;
  return {
    left: distance(part.left, part.width, frame.left, box.clientWidth),
    top: distance(part.top, part.height, frame.top + covered, box.clientHeight - covered),
  };
}

function bringIntoView(elements) {
  const isInView = (element) => scrollersOf(element).every((box) => Object.values(wayTo(element, box)).every((far) => !far));
  if (elements.some(isInView)) return;
  for (const box of scrollersOf(elements[0])) box.scrollBy(wayTo(elements[0], box));
}

// In each scrolling box, show the one element that is chosen or, failing that, a selected row or
// any other selected part. That is done once for each selection, so a redraw scrolls nothing.
/** @param {View} view */
function reveal(view) {
  const inBoxes = new Map();
  for (const element of view.root.querySelectorAll(".ex-selected, .ex-chosen")) {
    if (element.closest("[hidden], .ex-listing") || !element.getClientRects().length) continue;
    const box = scrollersOf(element).at(-1);
    if (box && !inBoxes.get(box)?.push(element)) inBoxes.set(box, [element]);
  }
  for (const [box, lit] of inBoxes) {
    const chosen = lit.filter((each) => each.matches(".ex-chosen"));
    const rows = lit.filter((each) => each.matches("tr"));
    const { index, offset } = chosen[0]?.dataset ?? {};
    const [now, before] = [{ turn: view.selected, element: `${index ?? offset ?? ""}` }, revealed.get(box)];
    revealed.set(box, now);
    const isNewElement = now.element && now.element !== before?.element;
    // The box that is being worked in stays still under the pointer.
    const isInUse = box.matches(":focus-within") || (box.matches(":hover") && box.contains(sources.get(view) ?? null));
    if (isNewElement || (now.turn !== before?.turn && !isInUse)) {
      bringIntoView([chosen, rows, lit].find((some) => some.length));
    }
  }
}

// This waits until every part has settled, since they draw and size what is to be lit and shown.
/** @param {View} view */
function follow(view) {
  if (following.has(view)) return;
  following.add(view);
  queueMicrotask(() => {
    following.delete(view);
    listings.settle(view);
    lighting.light(view);
    for (const table of view.root.querySelectorAll("[data-table]")) {
      if (revealed.get(table) !== view.selected) tables.openToSelected(view, table);
      revealed.set(table, view.selected);
    }
    reveal(view);
  });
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

/** @param {View} view @param {Selected} selection @param {Element} source What it was made in. */
export function select(view, selection, source) {
  view.selected = selection.keys ?? view.selected;
  sources.set(view, source);
  follow(view);
  view.request("", "select", selection);
}

/** @param {View} view @param {Element} target */
function onClick(view, target) {
  const bytes = target.closest('g[data-k="bytes"]'); // A fold in a byte map.
  if (bytes) {
    view.act(bytes, "unfold", { offset: Number(bytes.dataset.offset), block: bytes.closest("[data-figure]").dataset.block });
  } else if (target.closest("[data-table] td") || !target.closest("button, input, select, textarea, label, summary")) {
    const selection = selectionAt(target);
    if (selection || target.closest(".ex-graph")) select(view, selection ?? { keys: [] }, target);
  }
}

/** @param {View} view */
export function attach(view) {
  for (const part of [switches, tables, listings]) part.attach(view);
  view.model.on("change:_selected", () => {
    const keys = view.model.get("_selected");
    if (keys.join() !== view.selected.join()) view.selected = keys;
    follow(view);
  });
  view.on("mouseleave", () => hover(view, []));
  view.on("mouseover", (target) => hover(view, keysOf(target.closest("[data-k]"))));
  view.on("click", (target, event) => event.defaultPrevented || onClick(view, target));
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
  tables.settle(view);
  follow(view);
}
