// Room to work: dividers that can be dragged, and the whole window for a board or one of its panes.
// Sizes are kept in variables and rules that room.css reads, where no redraw can disturb them.

import { put } from "./elements.js";

const SMALLEST = 120; // Pixels that a divider leaves on either side.
const KEY_STEP = 24;
const GRIP = 6; // How near a column's edge the pointer must be.
const between = (value, least, most) => Math.max(least, Math.min(value, most));

// A divider is a function that moves it by some pixels from where it began or, given none, resets it.

function areaDivider(view, handle) {
  const area = handle.parentElement;
  const isVertical = handle.getAttribute("aria-orientation") === "vertical";
  const variable = getComputedStyle(area).getPropertyValue(isVertical ? "--ex-width" : "--ex-height").trim();
  const [{ width, height }, whole] = [area.getBoundingClientRect(), view.areas.offsetWidth];
  const size = (by) =>
    isVertical
      ? `${(100 * between(width + by, SMALLEST, whole - SMALLEST)) / whole}%`
      : `${Math.max(height + by, SMALLEST)}px`;
  return (by) => view.root.style.setProperty(variable, by === undefined ? "" : size(by));
}

// The divider on the left of a column within a pane.
function columnDivider(view, column, rules) {
  const all = [...column.parentElement.children];
  const shown = all.filter((each) => each.matches(".ex-column") && each.offsetWidth);
  const widths = shown.map((each) => each.offsetWidth);
  const [right, pane] = [shown.indexOf(column), column.closest("[data-pane]").dataset.pane];
  const rule = (each, width) =>
    `[data-view="${view.id}"] [data-pane="${pane}"] .ex-column:nth-child(${all.indexOf(each) + 1}) {
      flex: ${(width * shown.length) / column.parentElement.offsetWidth} 1 0 !important; min-width: 0 !important }`;
  return (by) => {
    const moved = between(by, SMALLEST - widths[right - 1], widths[right] - SMALLEST);
    const change = { [right - 1]: moved, [right]: -moved };
    const sized = shown.map((each, n) => rule(each, widths[n] + (change[n] ?? 0)));
    rules.set(pane, by === undefined ? "" : sized.join("\n"));
  };
}

/** @param {View} view */
function handleDividers(view) {
  const [sheet, byPane] = [document.createElement("style"), new Map()];
  view.root.append(sheet);
  const rules = {
    set(pane, text) {
      sheet.textContent = [...byPane.set(pane, text).values()].join("\n");
    },
  };
  const dividerAt = (target, event) => {
    if (target.matches(".ex-divider")) return areaDivider(view, target);
    const isEdge = target.matches(".ex-column:not([hidden]) ~ .ex-column") && event.offsetX < GRIP;
    return isEdge ? columnDivider(view, target, rules) : null;
  };
  view.on("pointerdown", (target, start) => {
    const move = start.button === 0 && dividerAt(target, start);
    if (!move) return;
    start.preventDefault();
    const axis = target.getAttribute("aria-orientation") === "horizontal" ? "clientY" : "clientX";
    const follow = (event) => move(event[axis] - start[axis]);
    const end = () => {
      target.removeEventListener("pointermove", follow);
      view.settle();
    };
    target.setPointerCapture(start.pointerId);
    target.addEventListener("pointermove", follow);
    target.addEventListener("lostpointercapture", end, { once: true });
  });
  view.on("dblclick", (target, event) => {
    const move = dividerAt(target, event);
    move?.();
    if (move) view.settle();
  });
  view.on("keydown", (target, event) => {
    const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!by || !target.matches(".ex-divider")) return;
    event.preventDefault();
    areaDivider(view, target)(by * KEY_STEP);
    view.settle();
  });
}

// What has had the whole window, the latest last: "" for the board, or the name of an area.
/** @type {WeakMap<View, string[]>} */
const enlarged = new WeakMap();

// A popover is drawn over the whole page, whatever clips the notebook's cells, and stays in its place
// in the document, so nothing in it is rebuilt.
/** @param {View} view @param {string[]} stack */
function enlarge(view, stack) {
  const { root } = view;
  enlarged.set(view, stack);
  if (stack.length && !root.popover) {
    root.parentElement.style.minHeight = `${root.offsetHeight}px`; // The notebook must not scroll.
    root.popover = "manual";
    root.tabIndex = -1; // Or a click would give the keys to the notebook behind.
    root.showPopover();
  } else if (!stack.length) {
    root.popover = null;
    root.removeAttribute("tabindex");
    root.parentElement.style.minHeight = "";
  }
  view.settle();
}

/** @param {View} view */
export function attach(view) {
  enlarged.set(view, []);
  view.root.dataset.view = view.id;
  view.root.parentElement.classList.add("ex-holder");
  handleDividers(view);
  view.on("click", (target) => {
    const [area, stack] = [target.closest("[data-enlarge]")?.dataset.enlarge, enlarged.get(view)];
    if (area === undefined) return;
    const isBack = area === stack.at(-1);
    enlarge(view, isBack ? stack.slice(0, -1) : area ? [...stack, area] : [""]);
  });
  // Escape is first for whatever is being typed in, and then for the selection.
  view.on("keydown", (target, event) => {
    const isFree = !event.defaultPrevented && !target.matches("textarea, input") && !view.selected.length;
    if (event.key === "Escape" && isFree) enlarge(view, enlarged.get(view).slice(0, -1));
  });
}

/** @param {View} view */
export function settle(view) {
  const now = enlarged.get(view).at(-1);
  const alone = now && view.areas.querySelector(`:scope > [data-area="${now}"]`);
  view.areas.classList.toggle("ex-has-alone", Boolean(alone));
  view.areas.classList.toggle("ex-no-kernel", !view.areas.querySelector(':scope > [data-area="kernel"]'));
  for (const area of view.areas.children) {
    area.classList.toggle("ex-alone", area === alone);
    const button = area.querySelector(":scope > [data-enlarge]");
    if (button) put(button, "aria-pressed", String(button.dataset.enlarge === now));
  }
}
