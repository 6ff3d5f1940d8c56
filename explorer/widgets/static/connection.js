// A view's requests to Python, and what it does when Python does not answer.

import { followKernel } from "./jupyter.js";
import { notify } from "./notices.js";

const PATIENCE = 5000; // Milliseconds without an answer, after which the user is told.
const NEWS = {
  gone: "Python has gone, so this can be read and copied but not changed. Run the cell again to carry on.",
  away: "The connection to Python is down. Until it is back, this can be read and copied but not changed.",
  silent: "Python has not answered. It may be busy with another cell, or it may have gone.",
};

export class Connection {
  /** @param {View} view @param {() => void} redraw */
  constructor(view, redraw) {
    this.view = view;
    this.redraw = redraw;
    this.state = "here";
    this.count = 0;
    this.waiting = new Map();
  }

  open() {
    followKernel(this.view, (state) => this.become(state));
  }

  become(state) {
    if (state === this.state || this.view.closed.aborted) return;
    this.state = state;
    this.view.isOffline = state !== "here";
    this.answered([...this.waiting.keys()]);
    notify(this.view, "python", ...(state === "here" ? [] : [NEWS[state]]));
    this.redraw();
  }

  // Resolves when Python has answered, or cannot. Only an action shows the board as busy.
  send(message) {
    if (this.view.isOffline) return Promise.resolve(this.view.model.actions?.[message.action]?.(message.arguments));
    const token = `${this.view.id}:${this.count++}`;
    if (message.action) this.view.root.setAttribute("aria-busy", "true");
    // A frame of play is answered when its step is over, however long that takes.
    const isDue = message.action && message.action !== "frame";
    const timer = isDue ? setTimeout(() => notify(this.view, "silence", NEWS.silent), PATIENCE) : null;
    const answer = new Promise((resolve) => this.waiting.set(token, { resolve, timer, message }));
    this.view.model.send({ ...message, token });
    return answer;
  }

  get isBusy() {
    return [...this.waiting.values()].some(({ message }) => message.action);
  }

  answered(tokens) {
    for (const token of tokens.filter((each) => this.waiting.has(each))) {
      clearTimeout(this.waiting.get(token).timer);
      this.waiting.get(token).resolve();
      this.waiting.delete(token);
    }
    notify(this.view, "silence");
    if (!this.isBusy) this.view.root.removeAttribute("aria-busy");
  }
}
