// The list of names that Tab offers. Python says which names there are, and the browser chooses
// among them, so that the list is there at once even while the kernel is busy.

import { made } from "./elements.js";
import { PYTHON_KEYWORDS } from "./syntax.js";
import { beforeCaret, insert } from "./typing.js";

const WORD = /[\p{L}_][\p{L}\p{N}_]*/gu;
const LAST_WORD = /[\p{L}\p{N}_]*$/u;

// What stands before a dot, with its indices emptied: "particles[i + 1].pos" is "particles[].pos".
function ownerIn(code) {
  let flat = code;
  while (/\[[^[\]]*\]/.test(flat)) flat = flat.replace(/\[[^[\]]*\]/g, "§");
  return flat.match(/[\p{L}\p{N}_.§]*$/u)[0].replaceAll("§", "[]");
}

// The word that is being typed, and the names that it could become.
/** @param {Typed} typed @param {Vocabulary} vocabulary */
function candidates(typed, { variables, members, kinds }) {
  const before = beforeCaret(typed);
  const stem = before.match(LAST_WORD)[0];
  const rest = before.slice(0, before.length - stem.length);
  let names;
  if (rest.endsWith(".")) {
    names = members[new Map(Object.entries(kinds)).get(ownerIn(rest.slice(0, -1)))] ?? [];
  } else {
    const elsewhere = insert(typed, " ", stem.length).text.replace(/#.*|\.\w+/g, "");
    names = [...Object.keys(variables), ...(elsewhere.match(WORD) ?? []).sort(), ...PYTHON_KEYWORDS];
  }
  const details = new Map(rest.endsWith(".") ? [] : Object.entries(variables));
  const fitting = [...new Set(names)].filter((name) => name.startsWith(stem));
  return { stem, found: fitting.map((name) => ({ name, detail: details.get(name) ?? "" })) };
}

export class Completer {
  /** @param {CodeEditor} editor @param {HTMLElement} root The list goes in this, so that no pane cuts it off. */
  constructor(editor, root) {
    this.editor = editor;
    this.root = root;
    this.list = made("div", "ex-completions");
    Object.assign(this.list, { role: "listbox", ariaLabel: "Completions", id: `ex-${Math.random()}` });
    this.list.addEventListener("mousedown", (event) => event.preventDefault()); // The editor keeps the focus.
    this.list.addEventListener("click", (event) => {
      const position = [...this.list.children].indexOf(event.target.closest("[role=option]"));
      if (position >= 0) this.accept(position);
    });
  }

  get isOpen() {
    return this.list.isConnected;
  }

  // Offer names, or fill in the only one.
  start() {
    this.update();
    if (this.found.length === 1) this.accept(0);
  }

  update() {
    const { stem, found } = candidates(this.editor.typed, this.editor.vocabulary);
    this.stem = stem;
    this.found = found;
    if (!found.length) return this.close();
    const options = found.map(({ name, detail }, position) => {
      const label = made("span", "", made("b", "", stem), name.slice(stem.length));
      const option = made("div", "", label, made("span", "ex-quiet", detail));
      return Object.assign(option, { role: "option", id: `${this.list.id}-${position}` });
    });
    this.list.replaceChildren(...options);
    this.root.append(this.list);
    this.editor.area.setAttribute("aria-controls", this.list.id);
    this.place(this.editor.boxAt(this.editor.typed.start - stem.length));
    this.choose(0);
  }

  // Under the word or, if there is no room, over it.
  place(word) {
    const frame = this.root.getBoundingClientRect();
    const { offsetWidth: width, offsetHeight: height } = this.list;
    const fits = word.bottom + height < Math.min(frame.bottom, window.innerHeight);
    this.list.style.top = `${(fits ? word.bottom + 2 : word.top - height - 2) - frame.top}px`;
    this.list.style.left = `${Math.max(0, Math.min(word.left - 7, frame.right - width) - frame.left)}px`;
  }

  choose(position) {
    this.chosen = (position + this.found.length) % this.found.length;
    const option = this.list.children[this.chosen];
    for (const each of this.list.children) each.ariaSelected = String(each === option);
    this.editor.area.setAttribute("aria-activedescendant", option.id);
    const lowest = option.offsetTop + option.offsetHeight - this.list.clientHeight;
    this.list.scrollTop = Math.min(Math.max(this.list.scrollTop, lowest), option.offsetTop);
  }

  accept(position) {
    this.close();
    this.editor.change(insert(this.editor.typed, this.found[position].name, this.stem.length));
  }

  close() {
    this.list.remove();
    this.editor.area.removeAttribute("aria-controls");
    this.editor.area.removeAttribute("aria-activedescendant");
  }

  // Whether the open list has taken a key.
  /** @param {string} keys As `keysOfEvent` spells them. */
  takes(keys) {
    if (keys === "ArrowDown") this.choose(this.chosen + 1);
    else if (keys === "ArrowUp" || keys === "Shift-Tab") this.choose(this.chosen - 1);
    else if (keys === "Enter" || keys === "Tab") this.accept(this.chosen);
    else if (keys === "Escape") this.close();
    else {
      if (!/^(Shift-)?([\p{L}\p{N}_]|Backspace|Shift)$/u.test(keys)) this.close();
      return false;
    }
    return true;
  }
}
