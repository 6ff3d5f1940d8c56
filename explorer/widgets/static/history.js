// Undo and redo for one text. The browser's own cannot be used: JupyterLab cancels it inside a
// notebook, and it forgets everything when a script sets the text.

const MOST_STEPS = 500;
// Keys that are closer together than this, in milliseconds, are undone together.
const PAUSE = 500;

export class History {
  constructor() {
    /** @type {{ before: Typed, after: Typed }[]} */
    this.past = [];
    this.future = [];
    this.last = { kind: "", time: 0 };
  }

  /** @param {Typed} before @param {Typed} after @param {string} kind Only steps of one kind join; "" never does. */
  record(before, after, kind) {
    if (before.text === after.text) return;
    const time = performance.now();
    const step = this.past.at(-1);
    const carriesOn = step?.after.end === before.start && before.start === before.end;
    if (carriesOn && kind && kind === this.last.kind && time - this.last.time < PAUSE) step.after = after;
    else this.past = [...this.past.slice(1 - MOST_STEPS), { before, after }];
    this.future = [];
    this.last = { kind, time };
  }

  undo() {
    return this.move(this.past, this.future)?.before;
  }

  redo() {
    return this.move(this.future, this.past)?.after;
  }

  move(from, to) {
    const step = from.pop();
    if (step) to.push(step);
    this.last.kind = "";
    return step;
  }
}
