// The listings of a view: each is drawn once it is in view, follows the selection, and can be searched.

import { put, say } from "./elements.js";
import { light } from "./lighting.js";
import { Listing } from "./listing.js";

/** @type {WeakMap<Element, Listing>} */
const listings = new WeakMap();
// What each listing's hits were last worked out for, and the text that each pane is searched for.
const sought = new WeakMap();
const searches = new WeakMap();
const resizings = new WeakMap();

/** @param {View} view @param {Element} box */
function listingIn(view, box) {
  if (!listings.has(box)) {
    listings.set(box, new Listing(/** @type {HTMLElement} */ (box), (rows) => light(view, rows)));
  }
  const listing = listings.get(box);
  if (listing.sync()) sought.delete(listing);
  return listing;
}

/** @param {Element} within */
const shownIn = (within) => [...within.querySelectorAll(".ex-listing")].filter((box) => box.clientHeight);

/** @param {View} view @param {Element} box */
function follow(view, box) {
  const listing = listingIn(view, box);
  const text = searches.get(box.closest("[data-pane]")) ?? "";
  const wanted = text ? `text ${text}` : `keys ${view.selected}`;
  listing.draw();
  if (sought.get(listing) !== wanted) {
    sought.set(listing, wanted);
    listing.seek(text, view.selected);
    if (!box.matches(":focus-within")) listing.showHits();
  }
  const hits = box.parentElement.querySelector(".ex-hits");
  hits.toggleAttribute("hidden", !text && !listing.hits.length);
  say(hits.firstElementChild, `${listing.hits.length.toLocaleString("en")} ${text ? "found" : "lit"}`);
}

// In the workbench the source is in the editor, so while the code is in view that shows the counts.
/** @param {View} view */
function annotateEditor(view) {
  const box = view.root.querySelector('[data-pane="code"]:not([hidden]) [data-form="Source"] > .ex-listing');
  const source = box && listingIn(view, box);
  const lines = new Map(source?.looks.map((look, line) => [look.key, line]));
  for (const row of view.root.querySelectorAll(".ex-editor [data-k]")) {
    const line = lines.get(row.dataset.k);
    if (line === undefined) {
      delete row.dataset.made;
    } else {
      put(row, "data-made", source.source[line][1]);
      put(row, "data-also", source.looks[line].also);
    }
  }
}

/** @param {View} view */
export function attach(view) {
  const resizing = new ResizeObserver((changes) => {
    for (const { target } of changes) {
      if (target.clientHeight) follow(view, target);
      else if (!target.isConnected) resizing.unobserve(target);
    }
  });
  resizings.set(view, resizing);
  view.closed.addEventListener("abort", () => resizing.disconnect());
  view.on("click", (target) => {
    const button = target.closest("[data-hop]");
    if (button) listingIn(view, button.closest(".ex-column").querySelector(".ex-listing")).hop(Number(button.dataset.hop));
  });
  view.on("input", (target) => {
    if (!target.matches("[data-search]")) return;
    searches.set(target.closest("[data-pane]"), target.value);
    settle(view);
  });
  view.on("keydown", (target, event) => {
    if (event.key !== "Enter" || !target.matches("[data-search]")) return;
    for (const box of shownIn(target.closest("[data-pane]"))) listingIn(view, box).hop(event.shiftKey ? -1 : 1);
  });
}

/** @param {View} view */
export function settle(view) {
  for (const box of view.root.querySelectorAll("input[data-search]")) {
    const [input, text] = [/** @type {HTMLInputElement} */ (box), searches.get(box.closest("[data-pane]")) ?? ""];
    if (input.value !== text) input.value = text;
  }
  // One that is hidden, perhaps by a widget around the board, is drawn when it gets a size.
  for (const box of view.root.querySelectorAll(".ex-listing")) resizings.get(view).observe(box);
  for (const box of shownIn(view.root)) follow(view, box);
  annotateEditor(view);
}
