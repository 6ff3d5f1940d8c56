// One listing of any length. It has every line as data, and draws only those near what is in view.

import { made } from "./elements.js";
import { isLit } from "./lighting.js";
import { morph } from "./morph.js";
import { coloured } from "./tokens.js";

const LINE_HEIGHT = 17;
// How many rows are drawn on each side of those in view: a few at first, and more once it scrolls.
const SPARE = { still: 8, scrolling: 60 };
const LEAD = 2; // How many are shown above one that is gone to.

/** @typedef {{ start: number, stop: number, summary: string, isOpen: boolean }} Fold */

export class Listing {
  /** @param {HTMLElement} box @param {(rows: HTMLElement) => void} light */
  constructor(box, light) {
    this.box = box;
    this.light = light;
    this.drawn = made("div", "");
    this.sheet = made("div", "ex-listed", this.drawn);
    box.replaceChildren(this.sheet);
    box.addEventListener("scroll", () => this.draw());
    box.addEventListener("click", (event) => {
      const fold = /** @type {Element} */ (event.target).closest("button");
      if (fold) this.turn(Number(fold.getAttribute("value")));
    });
  }

  // Take the data that `live_listing` wrote, and say whether it is new.
  sync() {
    const { code, about } = this.box.dataset;
    if (code === this.code && about === this.about) return false;
    this.code = code;
    this.about = about;
    const { language, looks, runs, folds, source = [], note } = JSON.parse(about);
    this.language = language;
    this.source = source;
    this.note = note;
    this.texts = runs.length ? code.split("\n") : [];
    const named = looks.map(([key, also, change, isCode, edge, fill]) => {
      return { key, also, change, isCode, edge, fill, keys: `${key} ${also}`.split(" ").filter(Boolean) };
    });
    this.looks = [];
    for (let at = 0; at < runs.length; at += 2) {
      for (let count = runs[at]; count > 0; count--) this.looks.push(named[runs[at + 1]]);
    }
    /** @type {Fold[]} */
    this.folds = folds.map(([start, stop, summary]) => ({ start, stop, summary, isOpen: false }));
    const longest = this.texts.reduce((most, text) => Math.max(most, text.length), 0);
    this.sheet.style.width = `${longest + (source.length ? source[0][1].length + 10 : 6)}ch`;
    this.hits = [];
    this.found = new Set();
    this.cursor = -1;
    this.arrange();
    return true;
  }

  // Work out the rows, each of which is a line's number or a fold, and the row that has each line.
  arrange() {
    /** @type {(number | Fold)[]} */
    this.rows = [];
    this.rowOf = [];
    const starts = new Map(this.folds.map((fold) => [fold.start, fold]));
    let shutUntil = 0;
    for (let line = 0; line < this.texts.length; line++) {
      const fold = starts.get(line);
      if (fold) this.rows.push(fold);
      if (fold && !fold.isOpen) shutUntil = fold.stop;
      if (line >= shutUntil) this.rows.push(line);
      this.rowOf.push(this.rows.length - 1);
    }
    this.sheet.style.height = `${this.rows.length * LINE_HEIGHT}px`;
    this.draw(true);
  }

  turn(number) {
    this.folds[number].isOpen = !this.folds[number].isOpen;
    this.arrange();
    this.drawn.querySelector(`button[value="${number}"]`)?.focus({ preventScroll: true });
  }

  inView() {
    const { scrollTop, clientHeight } = this.box;
    return [Math.ceil(scrollTop / LINE_HEIGHT), Math.floor((scrollTop + clientHeight) / LINE_HEIGHT)];
  }

  draw(anew = false) {
    const [first, last] = this.inView();
    const [from, to] = [Math.max(first - 1, 0), Math.min(last + 1, this.rows.length)];
    if (!anew && this.from <= from && to <= this.to) return;
    const spare = anew ? SPARE.still : SPARE.scrolling;
    this.from = Math.max(from - spare, 0);
    this.to = to + spare;
    const rows = this.rows.slice(this.from, this.to).map((row) => (typeof row === "number" ? this.line(row) : this.fold(row)));
    this.drawn.style.top = `${this.from * LINE_HEIGHT}px`;
    // New code is mostly the old, and lines that are kept need not be laid out again.
    if (anew) morph(this.drawn, made("div", "", ...rows));
    else this.drawn.replaceChildren(...rows);
    this.light(this.drawn);
  }

  line(number) {
    const { key, also, change, isCode, edge, fill } = this.looks[number];
    const row = made("div", isCode ? "" : "ex-aside", ...coloured(this.texts[number], this.language));
    if (change) row.prepend(made("i", "", `${change} `));
    if (this.source.length) {
      const [gutter, counts] = this.source[number];
      const tally = Object.assign(made("b", "ex-count", counts), { title: this.note });
      row.prepend(tally, made("i", "", `${gutter.padStart(3)} `));
    }
    if (key) row.dataset.k = key;
    if (also) row.dataset.also = also;
    row.classList.toggle("ex-found", this.found.has(number));
    Object.assign(row.style, { borderColor: edge, background: fill });
    return row;
  }

  /** @param {Fold} fold */
  fold(fold) {
    const button = made("button", "", `${fold.isOpen ? "▾" : "▸"} ${fold.summary}`);
    button.value = this.folds.indexOf(fold);
    button.setAttribute("aria-expanded", String(fold.isOpen));
    const row = made("div", "", button);
    // A shut fold lights up for the lines that it hides.
    const looks = fold.isOpen ? [] : [...new Set(this.looks.slice(fold.start, fold.stop))];
    row.dataset.also = [...new Set(looks.flatMap((look) => look.keys))].join(" ");
    return row;
  }

  // The hits are the lines that have a text or, with no text, one of the keys.
  /** @param {string} text @param {string[]} keys */
  seek(text, keys) {
    const [wanted, hadFound] = [text.toLowerCase(), this.found.size];
    const isHit = text
      ? (line) => this.texts[line].toLowerCase().includes(wanted)
      : (line) => isLit(this.looks[line].keys, keys);
    this.hits = [...this.texts.keys()].filter(isHit);
    this.found = new Set(text ? this.hits : []);
    this.cursor = -1;
    if (text || hadFound) this.draw(true);
  }

  isShown(line) {
    const [[first, last], row] = [this.inView(), this.rowOf[line]];
    return this.rows[row] === line && first <= row && row < last;
  }

  // Show the longest stretch of hits. Only if all are folded away is a fold opened.
  showHits() {
    const unfolded = this.hits.filter((line) => this.rows[this.rowOf[line]] === line);
    let [best, most, start] = [this.hits[0], 0, 0];
    for (const [position, line] of unfolded.entries()) {
      if (unfolded[position - 1] !== line - 1) start = line;
      if (line - start >= most) [best, most] = [start, line - start + 1];
    }
    if (best !== undefined) this.goTo(best);
  }

  // Go on to the next hit that is out of view, or back. After the last comes the first.
  hop(by) {
    const unseen = this.hits.filter((line) => !this.isShown(line));
    const top = this.rows[this.inView()[0]] ?? 0;
    const here = this.isShown(this.cursor) ? this.cursor : typeof top === "number" ? top : top.start;
    const next = by > 0 ? (unseen.find((line) => line > here) ?? unseen[0]) : (unseen.findLast((line) => line < here) ?? unseen.at(-1));
    if (next !== undefined) this.goTo(next, by < 0);
  }

  goTo(line, isGoingUp = false) {
    const row = this.rows[this.rowOf[line]];
    if (typeof row !== "number") {
      row.isOpen = true;
      this.arrange();
    }
    this.cursor = line;
    if (this.isShown(line) && this.rowOf[line] < this.inView()[1] - LEAD) return;
    const above = isGoingUp ? this.box.clientHeight - (LEAD + 1) * LINE_HEIGHT : LEAD * LINE_HEIGHT;
    this.box.scrollTop = this.rowOf[line] * LINE_HEIGHT - above;
    this.draw();
  }
}
