// Painting, zooming, panning and saving figures.

import { keysOf } from "./links.js";

const SMALLEST_FIT = 0.58;
const LARGEST_FIT = 1.1;
const zooms = new WeakMap();
const centred = new WeakSet();
let turns = 0;

/** @param {string} name @param {string} type @param {string} text */
export function download(name, type, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
}

// Decoding takes a moment, in which a canvas keeps its old picture and may be sent a newer one.
/** @param {HTMLElement} pane @param {DataView<ArrayBuffer>[]} pictures */
export function paintCanvases(pane, pictures) {
  for (const canvas of pane?.querySelectorAll("canvas") ?? []) {
    if (!pictures[canvas.dataset.picture]) continue;
    const turn = ++turns;
    const png = new Blob([pictures[canvas.dataset.picture]], { type: "image/png" });
    createImageBitmap(png).then((bitmap) => {
      if (turn > (canvas.painted ?? 0)) {
        const context = canvas.getContext("2d");
        context.globalCompositeOperation = "copy";
        context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
        canvas.painted = turn;
      }
      bitmap.close();
    });
  }
}

function saveFigure(figure) {
  const svg = figure.querySelector("svg").cloneNode(true);
  svg.removeAttribute("style");
  const canvases = figure.querySelectorAll("canvas");
  svg.querySelectorAll("foreignObject").forEach((holder, number) => {
    const image = document.createElementNS(svg.namespaceURI, "image");
    for (const { name, value } of holder.attributes) image.setAttribute(name, value);
    image.setAttribute("href", canvases[number].toDataURL());
    holder.replaceWith(image);
  });
  const name = `${figure.dataset.figure.replace(/\W+/g, "-").toLowerCase()}.svg`;
  download(name, "image/svg+xml", new XMLSerializer().serializeToString(svg));
}

// Graphviz measures in points, which are 4/3 of a pixel.
function naturalSize(port) {
  const { width, height } = port.querySelector("svg").viewBox.baseVal;
  return [(width * 4) / 3, (height * 4) / 3];
}

function wholeFit(port) {
  const [width, height] = naturalSize(port);
  return Math.min((port.offsetWidth - 16) / width, (port.offsetHeight - 16) / height, LARGEST_FIT);
}

// Until it is zoomed by hand, a graph fits its pane, or scrolls rather than become unreadable.
function scaleOf(port) {
  const across = (port.offsetWidth - 24) / naturalSize(port)[0];
  const fit = wholeFit(port) >= SMALLEST_FIT ? wholeFit(port) : Math.min(across, 0.9);
  return zooms.get(port) ?? Math.max(fit, SMALLEST_FIT);
}

/** @param {HTMLElement} root */
function sizeGraphs(root) {
  for (const port of root.querySelectorAll(".ex-graph > .ex-view-port")) {
    if (port.closest("[hidden]") || !port.offsetWidth) continue;
    resize(port);
    if (!centred.has(port)) centreOnFirstBox(port);
    centred.add(port);
  }
}

function centreOnFirstBox(port) {
  const middle = (element) => {
    const { left, width } = element.getBoundingClientRect();
    return left + width / 2;
  };
  port.scrollLeft += middle(port.querySelector("[data-k]") ?? port) - middle(port);
}

function resize(port) {
  const [width, height] = naturalSize(port).map((size) => size * scaleOf(port));
  Object.assign(port.querySelector("svg").style, { width: `${width}px`, height: `${height}px` });
}

// Zoom about a point in the port, by default its middle. Without a factor, show the whole graph.
/** @param {HTMLElement} port @param {number} [factor] */
function zoom(port, factor, x = port.clientWidth / 2, y = port.clientHeight / 2) {
  const before = scaleOf(port);
  const after = factor ? Math.min(Math.max(before * factor, 0.05), 5) : wholeFit(port);
  const [left, top] = [port.scrollLeft + x, port.scrollTop + y];
  zooms.set(port, after);
  resize(port);
  port.scrollTo((left * after) / before - x, (top * after) / before - y);
}

/** @param {HTMLElement} root */
function handlePanning(root) {
  const portAt = (event) => event.target.closest(".ex-graph > .ex-view-port");
  let travelled = 0;
  root.addEventListener("pointerdown", () => (travelled = 0));
  root.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || event.pointerType !== "mouse" || !portAt(event)) return;
    travelled += Math.abs(event.movementX) + Math.abs(event.movementY);
    portAt(event).scrollBy(-event.movementX, -event.movementY);
  });
  // The click that ends a drag selects nothing.
  const swallow = (event) => {
    if (travelled > 4 && portAt(event)) event.stopPropagation();
  };
  root.addEventListener("click", swallow, true);
  const onWheel = (event) => {
    const port = portAt(event);
    if (!port || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    const { left, top } = port.getBoundingClientRect();
    zoom(port, Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
  };
  root.addEventListener("wheel", onWheel, { passive: false });
}

/** @param {View} view */
function fold(view, box) {
  const key = keysOf(box).find((each) => each.startsWith("fold:"));
  if (key) view.act(box, "fold", { key });
}

/** @param {View} view */
function useTool(view, button) {
  const figure = button?.closest("[data-figure]");
  if (!figure) return;
  const { tool } = button.dataset;
  if (tool === "save") saveFigure(figure);
  else if (tool === "fold") fold(view, figure.querySelector('.ex-selected[data-k*="fold:"]'));
  else zoom(figure.querySelector(".ex-view-port"), { in: 1.3, out: 1 / 1.3 }[tool]);
}

/** @param {View} view */
export function attach(view) {
  handlePanning(view.root);
  view.on("click", (target) => useTool(view, target.closest("button[data-tool]")));
  view.on("dblclick", (target) => fold(view, target.closest("[data-k]")));
  const resizing = new ResizeObserver(() => sizeGraphs(view.root));
  resizing.observe(view.areas);
  view.closed.addEventListener("abort", () => resizing.disconnect());
}

/** @param {View} view */
export function settle(view) {
  sizeGraphs(view.root);
}
