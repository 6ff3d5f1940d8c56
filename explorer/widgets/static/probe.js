// The element under the pointer in a plot, read from the binary buffers that came with it.

const ARRAYS = {
  f4: Float32Array, f8: Float64Array,
  i1: Int8Array, i2: Int16Array, i4: Int32Array, i8: BigInt64Array,
  u1: Uint8Array, u2: Uint16Array, u4: Uint32Array, u8: BigUint64Array,
};
const REACH = 12; // How near, in pixels, the pointer must be to a dot.
const MARK_REACH = 4; // And to the middle of a value that is not finite.
const decoded = new WeakMap();

// A message's buffers need not be aligned, so each is copied once.
function typed(view, dtype) {
  if (!decoded.has(view)) {
    const copy = view.buffer.slice(view.byteOffset, view.byteOffset + view.byteLength);
    decoded.set(view, new ARRAYS[dtype](copy));
  }
  return decoded.get(view);
}

function nearestDot(probe, x, y, box) {
  const [left, right, bottom, top] = probe.bounds;
  const [xs, ys] = probe.columns.map((column) => typed(column.bytes, column.dtype));
  let [best, least] = [null, REACH];
  for (let at = 0; at < xs.length; at++) {
    const dx = ((Number(xs[at]) - left) / (right - left || 1) - x) * box.width;
    const dy = (1 - (Number(ys[at]) - bottom) / (top - bottom || 1) - y) * box.height;
    if (Math.hypot(dx, dy) < least) [best, least] = [[at], Math.hypot(dx, dy)];
  }
  return best;
}

// Its mark is larger than its cell, which may be too small to point at.
function nearestNotFinite(probe, fractions, sizes) {
  let [best, least] = [null, MARK_REACH];
  for (const cell of probe.notFinite) {
    const distance = Math.hypot(...cell.place.map((at, axis) => (at - fractions[axis]) * sizes[axis]));
    if (distance < least) [best, least] = [cell, distance];
  }
  return best;
}

function spelled(value, dtype) {
  return dtype === "f4" ? String(Number(value.toPrecision(7))) : String(value);
}

/** @param {Probe} probe @param {Element} frame @param {MouseEvent} event */
function probeAt(probe, frame, event) {
  const box = frame.getBoundingClientRect();
  const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  const cell = (fraction, size) => Math.max(Math.min(Math.floor(fraction * size), size - 1), 0);
  const fractions = probe.shape.length === 2 ? [y, x] : [x];
  const sizes = probe.shape.length === 2 ? [box.height, box.width] : [box.width];
  const notFinite = probe.bounds ? null : nearestNotFinite(probe, fractions, sizes);
  if (notFinite) return notFinite;
  const position = probe.bounds
    ? nearestDot(probe, x, y, box)
    : fractions.map((fraction, axis) => cell(fraction, probe.shape[axis]));
  if (!position) return null;
  const index = [...probe.through];
  for (const [n, [axis, start, step]] of probe.axes.entries()) index[axis] = start + step * position[n];
  const flat = position.reduce((sum, at, axis) => sum * probe.shape[axis] + at, 0);
  const isInactive = probe.active && !typed(probe.active, "u1")[flat];
  const lines = probe.columns.map(({ selectors: [name, ...within], bytes, dtype }) => {
    const value = isInactive ? "is inactive" : `= ${spelled(typed(bytes, dtype)[flat], dtype)}`;
    return `${name}${probe.isBinned ? " near " : ""}[${index.join(", ")}]${within.join("")} ${value}`;
  });
  return { element: probe.columns[0].name, index, text: lines.join("\n") };
}

/** @param {View} view @param {Element} target @param {MouseEvent} event */
function probed(view, target, event) {
  if (!target.matches(".ex-probe") || !target.isConnected) return null;
  const numbers = view.model.get(`_pane_${target.closest("[data-pane]").dataset.pane}`).probe;
  return numbers ? probeAt(numbers, target, event) : null;
}

/** @type {WeakMap<View, MouseEvent>} Where the pointer last was. */
const pointers = new WeakMap();

/** @param {View} view */
export function attach(view) {
  view.root.append(Object.assign(document.createElement("div"), { className: "ex-tip", hidden: true }));
  view.on("mouseout", () => {
    pointers.delete(view);
    settle(view);
  });
  view.on("mousemove", (_, event) => {
    pointers.set(view, event);
    settle(view);
  });
  view.on("click", (target, event) => {
    const found = probed(view, target, event);
    if (!found) return;
    event.preventDefault();
    view.select({ element: found.element, index: found.index }, target);
  });
}

// The tip follows the values as well as the pointer.
/** @param {View} view */
export function settle(view) {
  const [tip, event] = [view.root.querySelector(":scope > .ex-tip"), pointers.get(view)];
  const found = event && probed(view, /** @type {Element} */ (event.target), event);
  tip.toggleAttribute("hidden", !found);
  if (!found) return;
  const box = view.root.getBoundingClientRect();
  tip.textContent = found.text;
  tip.style.left = `${event.clientX - box.left + 14}px`;
  tip.style.top = `${event.clientY - box.top - tip.offsetHeight - 6}px`;
}
