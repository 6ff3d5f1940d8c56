// A small code editor: a see-through textarea over highlighted lines.
// It colours each keystroke, with or without a kernel, so it cannot ask Pygments.

import { handleDragging } from "./dragging.js";

const INDENT = "    ";
const TOKENS = new RegExp(
  [
    /(?<comment>#.*|\/\/.*)/,
    /(?<string>"[^"]*"|'[^']*')/,
    /(?<name>@[\w.]+)/,
    /(?<number>\b\d[\w.]*)/,
    /(?<keyword>\b(?:def|for|in|if|elif|else|while|return|break|continue|and|or|not|assert|pass|import|from|as|True|False|None|struct|uniform|buffer|cbuffer|layout)\b)/,
  ].map((pattern) => pattern.source).join("|"),
  "g",
);
const editors = new WeakMap();

function made(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function highlightedLine(text) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(TOKENS)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name] !== undefined);
    parts.push(text.slice(end, match.index), made("span", `ex-${kind}`, match[0]));
    end = match.index + match[0].length;
  }
  return [...parts, text.slice(end)];
}

class Editor {
  /** @param {HTMLElement} element @param {View} host */
  constructor(element, host) {
    this.element = element;
    this.lines = made("div", "ex-lines");
    this.lines.setAttribute("aria-hidden", "true");
    this.area = made("textarea", "");
    Object.assign(this.area, { spellcheck: false, wrap: "off", readOnly: host.isOffline });
    this.area.placeholder = "@ex.kernel\ndef step():\n    ...\n\nShift-Enter runs it.";
    this.area.setAttribute("aria-label", element.dataset.editor);
    this.area.setAttribute("aria-description", "Shift-Enter runs. Escape, then Tab, leaves.");
    element.append(made("div", "ex-sheet", this.lines, this.area));

    this.send = (action) => {
      this.sent = this.area.value;
      host.act(element, action, { value: this.sent });
    };
    this.area.addEventListener("input", () => this.paint());
    this.area.addEventListener("blur", () => {
      if (this.area.value !== this.sent) this.send("text");
    });
    this.area.addEventListener("keydown", (event) => this.onKey(event));
    this.area.addEventListener("mousemove", (event) => host.hover(this.keysAt(event)));
    this.area.addEventListener("click", (event) => host.select({ keys: this.keysAt(event) }, element));
  }

  keysAt(event) {
    const line = [...this.lines.children].find((l) => l.getBoundingClientRect().bottom > event.clientY);
    return line?.dataset.k ? [line.dataset.k] : [];
  }

  // Take Python's text if that has changed, unless the user has typed more since.
  sync() {
    const text = JSON.parse(this.element.dataset.text);
    if (text !== this.known && (this.sent === undefined || this.area.value === this.sent)) {
      if (this.area.value !== text) this.area.value = text;
      this.sent = text;
    }
    this.known = text;
    this.paint();
  }

  paint() {
    // Marks belong to the text that Python has seen, so they go when it is changed.
    const isCurrent = this.area.value === this.known;
    const { error, lines } = isCurrent ? this.element.dataset : {};
    const state = JSON.stringify([this.area.value, error, lines]);
    if (state === this.painted) return;
    this.painted = state;
    const links = JSON.parse(lines ?? "{}");
    const rows = this.area.value.split("\n").map((text, position) => {
      const number = position + 1;
      const row = made("div", "", made("i", "", number), ...highlightedLine(text));
      if (number === Number(error)) row.className = "ex-mistake";
      if (links[number]) [row.dataset.k, row.style.borderColor] = links[number];
      return row;
    });
    this.lines.replaceChildren(...rows);
  }

  // `execCommand` is the only way to insert text that keeps the browser's own undo.
  replace(start, end, text) {
    this.area.setSelectionRange(start, end);
    if (text || start < end) document.execCommand(text ? "insertText" : "delete", false, text);
  }

  onKey(event) {
    const { value, selectionStart: start, selectionEnd: end } = this.area;
    const lineStart = value.slice(0, start).lastIndexOf("\n") + 1;
    const before = value.slice(lineStart, start);
    const mayLeave = this.wasEscaped || this.area.readOnly;
    if (event.key !== "Shift") this.wasEscaped = event.key === "Escape";
    if (event.isComposing || this.area.readOnly) return;
    if (event.key === "Enter" && (event.shiftKey || event.ctrlKey || event.metaKey)) {
      this.send("submit");
    } else if (event.key === "Enter") {
      const deeper = /[:{(]\s*$/.test(before) ? INDENT : "";
      this.replace(start, end, `\n${before.match(/^\s*/)[0]}${deeper}`);
    } else if (event.key === "Tab" && !mayLeave && start === end && !event.shiftKey) {
      this.replace(start, end, INDENT.slice(before.length % INDENT.length));
    } else if (event.key === "Tab" && !mayLeave) {
      const stop = Math.max(end, lineStart + value.slice(lineStart).match(/^ */)[0].length);
      const block = value.slice(lineStart, stop);
      const moved = event.shiftKey ? block.replace(/^ {1,4}/gm, "") : block.replace(/^(?=.)/gm, INDENT);
      this.replace(lineStart, stop, moved);
      if (start !== end) this.area.setSelectionRange(lineStart, lineStart + moved.length);
    } else if (event.key === "Backspace" && start === end && /^( {4})+$/.test(before)) {
      this.replace(start - INDENT.length, end, "");
    } else {
      return;
    }
    event.preventDefault();
  }
}

/** @param {View} view */
export function attach(view) {
  handleDragging(view.root, view);
}

/** @param {View} view */
export function settle(view) {
  for (const element of view.root.querySelectorAll("[data-editor]")) {
    if (!editors.has(element)) editors.set(element, new Editor(element, view));
    editors.get(element).sync();
  }
}
