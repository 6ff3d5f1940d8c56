// The debugger: its keys, its breakpoints, and listings that keep the next op in view.

import { keysOfEvent } from "./keyboard.js";

const LINE_HEIGHT = 17;
// The place that each listing was last scrolled to.
const shown = new WeakMap();
const observed = new WeakSet();
const resizings = new WeakMap();

/** @param {View} view @param {HTMLElement} column @param {number} row */
function toggleBreakpoint(view, column, row) {
  if (!view.isOffline) view.act(column, "break", { listing: column.dataset.debug, row });
}

/** @param {HTMLElement} column */
function follow(column) {
  const box = column.querySelector(".ex-listing");
  if (!box.clientHeight || !box.firstChild || shown.get(box) === column.dataset.now) return;
  shown.set(box, column.dataset.now);
  const top = parseInt(column.dataset.now) * LINE_HEIGHT;
  const isInView = box.scrollTop <= top && top + 2 * LINE_HEIGHT <= box.scrollTop + box.clientHeight;
  if (top >= 0 && !isInView) box.scrollTop = top - box.clientHeight / 3;
}

/** @param {View} view */
export function attach(view) {
  // This goes before the click that would select the line.
  const onClick = (event) => {
    const column = event.target.matches(".ex-listed i") && event.target.closest("[data-debug]");
    if (!column) return;
    event.preventDefault();
    const sheet = column.querySelector(".ex-listed").getBoundingClientRect();
    toggleBreakpoint(view, column, Math.floor((event.clientY - sheet.top) / LINE_HEIGHT));
  };
  view.root.addEventListener("click", onClick, true);

  view.on("keydown", (target, event) => {
    const pane = target.closest('[data-pane="debug"]');
    if (!pane || target.matches("input, select")) return;
    const keys = keysOfEvent(event);
    const button = [...pane.querySelectorAll('button[data-act="move"]')].find((each) => each.getAttribute("title").endsWith(`(${keys})`));
    const column = target.closest("[data-debug]") ?? pane.querySelector("[data-debug]");
    if (button) button.click();
    else if (keys === "b" && column) toggleBreakpoint(view, column, parseInt(column.dataset.now));
    else return;
    event.preventDefault();
  });

  // A listing that is hidden is drawn only when it gets a size.
  const resizing = new ResizeObserver(() => settle(view));
  resizings.set(view, resizing);
  view.closed.addEventListener("abort", () => resizing.disconnect());
}

/** @param {View} view */
export function settle(view) {
  const columns = view.root.querySelectorAll("[data-debug]");
  for (const column of columns) {
    if (!observed.has(column)) resizings.get(view).observe(column);
    observed.add(column);
  }
  if (columns.length) requestAnimationFrame(() => columns.forEach(follow));
}
