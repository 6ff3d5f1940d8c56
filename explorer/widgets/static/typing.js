// What the editing keys do. Each function takes a text with its selection, and gives the next.

const INDENT = "    ";

const lineStart = (text, at) => text.slice(0, at).lastIndexOf("\n") + 1;
const lineEnd = (text, at) => `${text}\n`.indexOf("\n", at);
const indentOf = (line) => line.match(/^[ \t]*/)[0];

/** @param {Typed} typed */
export const beforeCaret = ({ text, start }) => text.slice(lineStart(text, start), start);

// Put some text in place of the selection, and of `back` characters before it.
/** @param {Typed} typed @param {string} added @returns {Typed} */
export function insert({ text, start, end }, added, back = 0) {
  const caret = start - back + added.length;
  return { text: text.slice(0, start - back) + added + text.slice(end), start: caret, end: caret };
}

/** @param {Typed} typed */
export function newLine(typed) {
  const before = beforeCaret(typed);
  const indent = indentOf(before);
  if (/^[^#]*[:{([]\s*(#.*)?$/.test(before)) return insert(typed, `\n${indent}${INDENT}`);
  const endsBlock = /^\s*(return\b.*|pass|break|continue)$/.test(before);
  return insert(typed, `\n${endsBlock ? indent.slice(INDENT.length) : indent}`);
}

// In a line's indentation, a whole level goes. Elsewhere the browser knows what to do.
/** @param {Typed} typed */
export function backspace(typed) {
  const isInIndent = typed.start === typed.end && /^( {4})+$/.test(beforeCaret(typed));
  return isInIndent ? insert(typed, "", INDENT.length) : null;
}

// The whole lines that the selection touches. One that it only reaches the start of is left out.
/** @param {Typed} typed */
function blockOf({ text, start, end }) {
  const last = end > start && text[end - 1] === "\n" ? end - 1 : end;
  const [from, to] = [lineStart(text, start), lineEnd(text, last)];
  return { from, to, lines: text.slice(from, to).split("\n") };
}

// Change how each selected line begins. The selection stays on the same characters.
/** @param {Typed} typed @param {(line: string) => string} change @returns {Typed} */
function withLines(typed, change) {
  const { text, start, end } = typed;
  const { from, to, lines } = blockOf(typed);
  const changed = lines.map(change);
  const block = changed.join("\n");
  const first = start === from && start < end ? from : Math.max(from, start + changed[0].length - lines[0].length);
  const last = Math.max(first, end + block.length - (to - from));
  return { text: text.slice(0, from) + block + text.slice(to), start: first, end: last };
}

/** @param {Typed} typed */
export const indent = (typed) => withLines(typed, (line) => line && INDENT + line);

/** @param {Typed} typed */
export const unindent = (typed) => withLines(typed, (line) => line.replace(/^( {1,4}|\t)/, ""));

/** @param {Typed} typed */
export function tab(typed) {
  if (typed.start < typed.end) return indent(typed);
  return insert(typed, INDENT.slice(beforeCaret(typed).length % INDENT.length));
}

/** @param {Typed} typed @param {string} sign What starts a comment. */
export function toggleComment(typed, sign) {
  const written = blockOf(typed).lines.filter((line) => line.trim());
  if (!written.length) return insert(typed, `${sign} `);
  if (written.every((line) => line.trimStart().startsWith(sign))) {
    return withLines(typed, (line) => line.replace(new RegExp(`${sign} ?`), ""));
  }
  const column = Math.min(...written.map((line) => indentOf(line).length));
  return withLines(typed, (line) => (line.trim() ? `${line.slice(0, column)}${sign} ${line.slice(column)}` : line));
}

// To the line's first word or, from there, to its very start.
/** @param {Typed} typed @returns {Typed} */
export function home({ text, start }) {
  const from = lineStart(text, start);
  const word = from + indentOf(text.slice(from)).length;
  const caret = start === word ? from : word;
  return { text, start: caret, end: caret };
}

// Swap the selected lines with the one above (-1) or below (1).
/** @param {Typed} typed @param {number} by @returns {Typed} */
export function moveLines(typed, by) {
  const { text, start, end } = typed;
  const { from, to, lines } = blockOf(typed);
  const all = text.split("\n");
  const first = text.slice(0, from).split("\n").length - 1;
  if (by < 0 ? from === 0 : to === text.length) return typed;
  const shift = by * (all[by < 0 ? first - 1 : first + lines.length].length + 1);
  all.splice(first, lines.length);
  all.splice(first + by, 0, ...lines);
  return { text: all.join("\n"), start: start + shift, end: end + shift };
}
