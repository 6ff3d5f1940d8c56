// The rows of the tree editor: their menus, and the keys that walk, move and remove them.

import { keysOfEvent } from "./keyboard.js";

const NUDGES = { "Alt-ArrowUp": "up", "Alt-ArrowDown": "down", "Alt-ArrowLeft": "out", "Alt-ArrowRight": "in" };
const shown = new WeakMap();

const currentRow = (element) => element.closest("[data-pane]")?.querySelector("[data-path][aria-current]");

// Edit the tree, then follow the row to wherever it has gone.
/** @param {View} view @param {HTMLElement} row @param {string} action */
export async function editRow(view, row, action, args = {}) {
  const pane = row.closest("[data-pane]");
  await view.act(row, action, args);
  if (pane.matches(":focus-within") || document.activeElement === document.body) currentRow(pane)?.focus();
}

// The row above or below takes the focus, in the same column if it has one.
function walk(row, target, by) {
  const rows = [...row.parentElement.querySelectorAll("[data-path]")];
  const next = rows[rows.indexOf(row) + by];
  const box = target === row ? null : next?.querySelector("input");
  (box ?? next)?.focus();
}

/** @param {View} view @param {HTMLElement} target @param {KeyboardEvent} event */
function onKeyInRow(view, target, event) {
  const row = target.closest("[data-path]");
  const keys = keysOfEvent(event);
  // In a box or a menu, the sideways arrows and Delete have work of their own.
  const isUpOrDown = /Arrow(Up|Down)/.test(keys) && !target.matches("select");
  if (target !== row && !isUpOrDown) return;
  if (keys === "ArrowUp" || keys === "ArrowDown") {
    walk(row, target, keys === "ArrowUp" ? -1 : 1);
  } else if (NUDGES[keys]) {
    row.focus(); // This hands in whatever has been typed.
    editRow(view, row, "nudge", { direction: NUDGES[keys] });
  } else if (keys === "Delete" || keys === "Backspace") {
    if (!event.repeat) editRow(view, row, "remove");
  } else if (keys === "Enter") {
    row.querySelector("input")?.focus();
  } else if (keys === "Shift-Tab") {
    // Straight to the buttons that act on this row: each row on the way would become the current one.
    [...row.closest("[data-pane]").querySelectorAll(".ex-row-tools button:enabled")].at(-1)?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

/** @param {View} view */
export function attach(view) {
  view.on("keydown", (target, event) => {
    if (target.closest("[data-path]")) return onKeyInRow(view, target, event);
    // From either side, Tab enters the list at its current row.
    const list = currentRow(target)?.parentElement;
    if (!list || event.key !== "Tab") return;
    const bar = event.shiftKey ? list.nextElementSibling : list.previousElementSibling;
    const buttons = [...bar.querySelectorAll("button:enabled")];
    if (target !== buttons.at(event.shiftKey ? 0 : -1)) return;
    event.preventDefault();
    currentRow(target).focus();
  });
  // An edit that is refused changes no HTML, so nothing else would put the menu back.
  view.on("change", (target) => target.dataset.menu && shown.delete(target));
}

// Every row has the same menus, so Python sends their options once, and only each row's choice.
/** @param {HTMLSelectElement} menu @param {Element} options */
function fillMenu(menu, options) {
  const { menu: name, now } = menu.dataset;
  if (shown.get(menu) === `${name} ${now}`) return;
  shown.set(menu, `${name} ${now}`);
  menu.replaceChildren(...options.cloneNode(true).childNodes);
  if (![...menu.options].some((option) => option.value === now)) menu.add(new Option(now, now));
  menu.value = now;
}

/** @param {View} view */
export function settle(view) {
  for (const options of view.root.querySelectorAll("datalist[data-options]")) {
    for (const menu of view.root.querySelectorAll(`select[data-menu="${options.dataset.options}"]`)) {
      fillMenu(/** @type {HTMLSelectElement} */ (menu), options);
    }
  }
  // A row that has just become the current one is brought into view.
  const row = view.root.querySelector("[data-path][aria-current]");
  if (!row || shown.get(view) === row.dataset.path) return;
  shown.set(view, row.dataset.path);
  const [box, frame] = [row, row.parentElement].map((each) => each.getBoundingClientRect());
  row.parentElement.scrollTop += Math.min(box.top - frame.top, 0) + Math.max(box.bottom - frame.bottom, 0);
}
