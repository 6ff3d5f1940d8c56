// Which rows of a diagram show, and where. `views/drawing/diagrams.py` writes what is read here.

import { put } from "./elements.js";

const MARGIN = 8;

const wordsOf = (band) => [...band.querySelectorAll("text")].map((text) => text.textContent).join(" ");
const parentOf = (bands, band) => bands[band.dataset.parent];

/** The rows of the fields with this in their names or, if there are none, the rows that say it. */
export function search(bands, query) {
  const wanted = query.trim().toLowerCase().replace(/\s+/g, " ");
  let found = bands.filter((band) => band.dataset.name?.toLowerCase().includes(wanted));
  if (!found.length) {
    // T1 is not the start of T12.
    const says = (words) => (/^t\d+$/.test(wanted) ? words.split(/\W/).includes(wanted) : words.includes(wanted));
    found = bands.filter((band) => says(wordsOf(band).toLowerCase()));
  }
  const all = new Set(found);
  return found.filter((band) => !("isDetail" in band.dataset && all.has(parentOf(bands, band))));
}

// Rows, with those that they hang from and, if asked, those that hold the types they link to.
function withContext(bands, found, followsLinks) {
  const kept = new Set(found);
  for (const band of kept) {
    const needs = (followsLinks && band.dataset.needs?.split(" ").map((number) => bands[number])) || [];
    for (const other of [parentOf(bands, band), ...needs]) if (other) kept.add(other);
  }
  return kept;
}

/**
 * Stacks the rows that show, and stretches the wires between them.
 * @param {SVGSVGElement} svg @param {HTMLElement[]} bands @param {(fold: string) => boolean} isOpen
 * @param {HTMLElement[] | null} found The rows to keep, or null for all.
 */
export function restack(svg, bands, isOpen, found) {
  const [path, kept] = [false, true].map((followsLinks) => found && withContext(bands, found, followsLinks));
  const tops = [];
  let y = Number(svg.dataset.top);
  bands.forEach((band, number) => {
    const { parent, under, height } = band.dataset;
    const isUnfolded = parent === undefined || (tops[parent] !== undefined && (!under || isOpen(under)));
    const isOpened = isUnfolded && "isDetail" in band.dataset && path?.has(bands[parent]);
    if (kept ? kept.has(band) || isOpened : isUnfolded) {
      tops[number] = y;
      y += Number(height);
    }
    band.classList.toggle("ex-context", Boolean(path) && !path.has(band) && !isOpened);
    place(band, tops[number]);
  });
  for (const wire of svg.querySelectorAll(".ex-wires > path")) {
    const { from, to, drop } = wire.dataset;
    const reach = tops[to ?? from] - tops[from];
    place(wire, Number.isNaN(reach) ? undefined : tops[from]);
    if (to && !Number.isNaN(reach)) put(wire, "d", wire.getAttribute("d").replace(/V\S+/, `V${reach + Number(drop)}`));
  }
  put(svg, "viewBox", `0 0 ${svg.viewBox.baseVal.width} ${y + MARGIN}`);
  put(svg, "height", String(y + MARGIN));
}

function place(element, top) {
  put(element, "display", top === undefined ? "none" : null);
  if (top !== undefined) put(element, "transform", `translate(0 ${top})`);
}

/** Scrolls a diagram's port, and nothing else, until a box is clear of its edges and headings. */
export function bringIntoView(box) {
  const port = box.closest(".ex-view-port");
  const [inner, outer] = [box.getBoundingClientRect(), port.getBoundingClientRect()];
  const top = port.querySelector(".ex-headings")?.getBoundingClientRect().bottom ?? outer.top;
  port.scrollTop += Math.min(inner.top - top - 6, 0) || Math.max(inner.bottom - outer.bottom + 16, 0);
  port.scrollLeft += Math.min(inner.left - outer.left, 0) || Math.max(inner.right - outer.right, 0);
}
