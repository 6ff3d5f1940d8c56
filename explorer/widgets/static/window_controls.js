// The controls beside a program's window. Every frame lists them all, with their values.

const INPUTS = { slider: "range", checkbox: "checkbox", colour: "color" };
const GRACE = 1000; // Milliseconds for which the user's value stands, while Python catches up.
const touched = new WeakMap();

function make({ id, kind }, send) {
  const tag = { button: "button", heading: "b", label: "div" }[kind] ?? "label";
  const row = document.createElement(tag);
  row.dataset.id = id;
  row.append(document.createElement("span"), document.createElement("data"));
  if (kind === "button") row.onclick = () => send({ type: "Control", id, value: true });
  if (kind in INPUTS) {
    const input = Object.assign(document.createElement("input"), { type: INPUTS[kind] });
    input.oninput = () => {
      touched.set(input, Date.now());
      const value = kind === "checkbox" ? input.checked : Number(input.value.replace("#", "0x"));
      send({ type: "Control", id, value });
    };
    row.append(input);
  }
  return row;
}

function update(row, { kind, text, value, reading, minimum, maximum, step }) {
  const [name, output, input] = row.children;
  // A click is lost if the text under it is replaced between press and release.
  if (name.textContent !== text) name.textContent = text;
  if (output.textContent !== reading) output.textContent = reading;
  if (!input || Date.now() - (touched.get(input) ?? 0) < GRACE) return;
  if (kind === "checkbox") input.checked = value;
  else if (kind === "colour") input.value = `#${value.toString(16).padStart(6, "0")}`;
  else Object.assign(input, { min: minimum, max: maximum, step: step || "any", value });
}

/** @param {HTMLElement} panel @param {any[]} controls @param {(message: object) => void} send */
export function showControls(panel, controls, send) {
  // Rows that stay are never moved, since that would end a drag.
  const rows = new Map([...panel.querySelectorAll(":scope > *")].map((row) => [row.dataset.id, row]));
  for (const [id, row] of rows) if (!controls.some((each) => each.id === id)) row.remove();
  controls.forEach((control, n) => {
    const row = rows.get(control.id) ?? make(control, send);
    if (panel.children[n] !== row) panel.insertBefore(row, panel.children[n] ?? null);
    update(row, control);
  });
}
