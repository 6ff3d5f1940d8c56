// Plays a block's reduction: each box of the type IR in turn is kept, or merges into an earlier one.

import { bringIntoView } from "./bands.js";
import { put, say } from "./elements.js";

const COUNTS = new Intl.NumberFormat("en");
const stepOf = (element) => Number(element.dataset.step);

/** The boxes of the type IR that show, in the order in which reduction meets them. */
export function turnsIn(svg) {
  const boxes = svg.querySelectorAll("[data-band]:not([display]) > [data-becomes]");
  return [...boxes].sort((a, b) => stepOf(a) - stepOf(b));
}

const resultOf = (box) => box.ownerSVGElement.querySelector(`[data-is="${box.dataset.becomes}"]`);

/** Shows the picture as it is just after a box's turn or, with no box, at the end. */
export function showTurn(svg, box) {
  const now = box ? stepOf(box) : Infinity;
  const current = box ? [box, resultOf(box)] : [];
  for (const element of svg.querySelectorAll("[data-step]")) {
    const isLater = stepOf(element) > now;
    if ("becomes" in element.dataset) put(element, "opacity", isLater ? "0.35" : null);
    else put(element, "visibility", isLater ? "hidden" : null);
    element.classList.toggle("ex-current", current.includes(element));
  }
  for (const badge of svg.querySelectorAll("[data-is] > .ex-accent")) {
    const lines = badge.parentElement.dataset.k.split(" ").filter((key) => key.startsWith("line:"));
    const count = lines.filter((key) => Number(key.slice("line:".length)) <= now).length;
    say(badge, `×${COUNTS.format(count)}`);
  }
}

/** Brings a box into view, and sends a copy of its outline to the type that it becomes. */
export function fly(box, milliseconds) {
  bringIntoView(box);
  const [from, to] = [box, resultOf(box)].map((each) => each?.querySelector(":scope > rect"));
  if (!to?.getBoundingClientRect().width || matchMedia("(prefers-reduced-motion)").matches) return;
  const frame = (rect) => {
    const top = rect.closest("[data-band]").transform.baseVal[0].matrix.f;
    return { transform: `translate(${rect.x.baseVal.value}px, ${top}px)`, width: `${rect.width.baseVal.value}px` };
  };
  const copy = from.cloneNode();
  copy.removeAttribute("x");
  copy.classList.add("ex-flying");
  box.ownerSVGElement.append(copy);
  const flight = copy.animate([frame(from), frame(to)], { duration: milliseconds, easing: "ease-in-out" });
  flight.finished.finally(() => copy.remove());
}
