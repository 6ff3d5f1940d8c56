// Dragging one row onto another, which calls their pane's `on_drop` with the `data-path` of each.

import { keysOf } from "./links.js";
import { editRow } from "./rows.js";

/** @param {View} view */
export function attach(view) {
  const root = view.root;
  const rowAt = (event) => event.target.closest?.("[data-path]");
  let dragged = null;
  root.addEventListener("dragstart", (event) => {
    dragged = rowAt(event);
    if (dragged) event.dataTransfer.setDragImage(dragged, 20, 10);
  });
  root.addEventListener("dragend", () => (dragged = null));
  root.addEventListener("dragover", (event) => {
    if (!dragged || !rowAt(event)) return;
    event.preventDefault();
    view.hover(keysOf(rowAt(event)));
  });
  root.addEventListener("drop", (event) => {
    const target = rowAt(event);
    if (!dragged || !target || target === dragged) return;
    event.preventDefault();
    const [path, onto] = [dragged, target].map((row) => JSON.parse(row.dataset.path));
    editRow(view, target, "drop", { path, onto });
  });
}
