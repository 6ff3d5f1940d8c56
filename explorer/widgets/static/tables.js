// Folding, sorting and filtering tables. What is chosen lives in the browser, so it works with no
// kernel, and is applied again after each redraw.

import { put, say } from "./elements.js";

/** @typedef {{ element: HTMLTableRowElement, children: Branch[] }} Branch */

const states = new WeakMap();
const depthOf = (row) => Number(row.style.getPropertyValue("--depth"));
const foldOf = (row) => row.cells[0].querySelector("button");
const nameOf = (row) => row.cells[0].textContent;

class TableState {
  constructor() {
    this.filter = "";
    /** @type {{ title: string, sign: number } | null} */
    this.order = null;
    /** Whether each fold that has been turned is open, by its row's name. */
    this.folds = new Map();
  }

  isOpen(row) {
    return this.folds.get(nameOf(row)) ?? "open" in foldOf(row).dataset;
  }

  // A column goes from its more telling direction to the other, and then back to memory order.
  sortBy(title, first) {
    if (this.order?.title !== title) this.order = { title, sign: first };
    else this.order = this.order.sign === first ? { title, sign: -first } : null;
  }
}

/** @param {View} view @param {string} name @returns {TableState} */
function stateOf(view, name) {
  const named = states.get(view);
  if (!named.has(name)) named.set(name, new TableState());
  return named.get(name);
}

// The rows as a tree, in the order in which Python sent them.
/** @returns {Branch[]} */
function branchesOf(table) {
  const rows = [...table.tBodies[0].rows];
  for (const [position, row] of rows.entries()) row.dataset.sent ??= position;
  const open = [{ depth: -1, children: [] }];
  for (const element of rows.sort((a, b) => a.dataset.sent - b.dataset.sent)) {
    const branch = { element, depth: depthOf(element), children: [] };
    while (open.at(-1).depth >= branch.depth) open.pop();
    open.at(-1).children.push(branch);
    open.push(branch);
  }
  return open[0].children;
}

// A cell such as "1,024", "+8" or "3 bits", in bytes.
function numberIn(text) {
  const number = Number.parseFloat(text.replaceAll(",", "")) || 0;
  return /^[\d,]+ bit/.test(text) ? number / 8 : number;
}

// Rows are sorted among their siblings, so each stays under the node that holds it.
function sort(table, branches, order) {
  const titles = [...table.tHead.rows[0].cells];
  const column = titles.findIndex((title) => title.textContent === order?.title);
  for (const [position, title] of titles.entries()) {
    if (position === column) title.setAttribute("aria-sort", order.sign > 0 ? "ascending" : "descending");
    else title.removeAttribute("aria-sort");
  }
  const compare = (a, b) => {
    if (column < 0) return 0;
    const [left, right] = [a, b].map((branch) => branch.element.cells[column].textContent);
    const isText = titles[column].matches(".ex-code");
    return order.sign * (isText ? left.localeCompare(right, "en", { numeric: true }) : numberIn(left) - numberIn(right));
  };
  const flattened = (some) => some.toSorted(compare).flatMap((each) => [each.element, ...flattened(each.children)]);
  const [body, rows] = [table.tBodies[0], flattened(branches)];
  if (rows.some((row, position) => body.rows[position] !== row)) body.replaceChildren(...rows);
}

// The rows whose name or type has the text: where a word starts or, failing that, anywhere.
// Case matters only if the text has a capital.
function matching(table, filter) {
  const wanted = filter.replace(/\s/g, "").replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const flags = filter === filter.toLowerCase() ? "i" : "";
  const texts = (row) => [...row.querySelectorAll(".ex-code")].map((cell) => cell.textContent.replace(/\s/g, ""));
  // `s[0].mass` is found by `s.mass` too.
  const has = (pattern) => (row) => texts(row).some((text) => pattern.test(text) || pattern.test(text.replace(/\[.*?\]/, "")));
  const rows = [...table.tBodies[0].rows];
  const atWords = rows.filter(has(new RegExp(`(^|[^a-zA-Z0-9])${wanted}`, flags)));
  return new Set(atWords.length ? atWords : rows.filter(has(new RegExp(wanted, flags))));
}

/** @param {View} view */
function arrange(view, table) {
  const name = table.dataset.table;
  const [state, branches] = [stateOf(view, name), branchesOf(table)];
  const found = state.filter.trim() ? matching(table, state.filter) : null;
  const holdsMatch = (branch) => found.has(branch.element) || branch.children.some(holdsMatch);
  let count = 0;
  // A match is shown with what it is in, and with what is in it.
  const show = (branch, isReachable, isInMatch) => {
    const { element, children } = branch;
    const isSought = found && !isInMatch;
    const isMatch = isInMatch || found?.has(element);
    element.toggleAttribute("hidden", Boolean(!isReachable || (isSought && !holdsMatch(branch))));
    if (isSought && isMatch) count++;
    const fold = foldOf(element);
    const isOpen = !fold || (isSought && !isMatch) || state.isOpen(element);
    if (fold) put(fold, "aria-expanded", String(isOpen));
    for (const child of children) show(child, !element.hidden && isOpen, isMatch);
  };
  for (const branch of branches) show(branch, true, false);
  sort(table, branches, state.order);

  const pane = table.closest("[data-pane]");
  const box = pane.querySelector(`[data-filter="${name}"]`);
  if (!box) return;
  if (box.value !== state.filter) box.value = state.filter;
  pane.classList.toggle("ex-filtered", Boolean(found));
  say(pane.querySelector(`[data-found="${name}"]`), found ? `${count || "none"} found` : "");
}

// Open the folds that hide a selected row, unless the whole of the fold is what is selected.
/** @param {View} view */
export function openToSelected(view, table) {
  const state = stateOf(view, table.dataset.table);
  for (const button of table.querySelectorAll('tr.ex-selected button[aria-expanded="false"]')) {
    const row = button.closest("tr");
    if (!row.dataset.k.split(" ").every((key) => view.selected.includes(key))) state.folds.set(nameOf(row), true);
  }
  arrange(view, table);
}

/** @param {View} view */
export function attach(view) {
  states.set(view, new Map());
  view.on("input", (target) => {
    const name = target.dataset.filter;
    if (!name) return;
    stateOf(view, name).filter = target.value;
    const table = view.root.querySelector(`[data-table="${name}"]`);
    arrange(view, table);
    table.closest(".ex-scroll").scrollTop = 0;
  });
  view.on("click", (target) => {
    const [button, table] = [target.closest("button"), target.closest("[data-table]")];
    if (!button || !table) return;
    const [state, title] = [stateOf(view, table.dataset.table), button.closest("th")];
    if (title) state.sortBy(title.textContent, title.matches(".ex-code") || title.textContent === "offset" ? 1 : -1);
    else state.folds.set(nameOf(button.closest("tr")), button.getAttribute("aria-expanded") !== "true");
    arrange(view, table);
  });
}

/** @param {View} view */
export function settle(view) {
  for (const table of view.root.querySelectorAll("[data-table]")) arrange(view, table);
}
