// A view of a board: it shows the HTML of each pane, and sends back what is done to its controls.

import { handleDragging } from "./dragging.js";
import { syncEditors } from "./editor.js";
import { download, handlePanning, paintCanvases, saveFigure, sizeGraphs, zoom } from "./figures.js";
import { keysOf, light, reveal, selectionAt } from "./links.js";
import { morph } from "./morph.js";
import { probeAt } from "./probe.js";
import { Switches } from "./switches.js";

/** @param {string} html What Python sent, in which every name is already escaped. */
const parsed = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content;

class BoardView {
  /** @param {Model} model @param {HTMLElement} element */
  constructor(model, element) {
    this.model = model;
    this.isOffline = Boolean(model.isOffline);
    this.id = Math.random().toString(36).slice(2);
    this.requests = 0;
    this.waiting = new Map();
    this.followed = new Set();
    this.selected = model.get("_selected");

    // The style hides the static view, which is saved with the notebook, for as long as this lives.
    element.innerHTML = `
      <style>.${model.get("_name")} { display: none !important }</style>
      <div class="ex-board mathjax_ignore tex2jax_ignore" data-lm-suppress-shortcuts="true">
        <div class="ex-areas"></div><div class="ex-tip" hidden></div>
      </div>`;
    this.root = element.querySelector(".ex-board");
    this.areas = element.querySelector(".ex-areas");
    this.tip = element.querySelector(".ex-tip");
    this.switches = new Switches(this.root);
    this.resizing = new ResizeObserver(() => sizeGraphs(this.root));
    this.resizing.observe(this.root);

    model.on("change:_shell", () => this.drawShell());
    model.on("change:_selected", () => this.showSelected(model.get("_selected")));
    model.on("msg:custom", (message, buffers) => this.receive(message, buffers));
    this.listen();
    this.drawShell();
  }

  // Drawing

  drawShell() {
    morph(this.areas, parsed(this.model.get("_shell")));
    for (const pane of this.root.querySelectorAll("[data-pane]")) {
      const name = pane.dataset.pane;
      if (!this.followed.has(name)) this.model.on(`change:_pane_${name}`, () => this.drawPane(name));
      this.followed.add(name);
      if (!pane.firstChild) this.drawPane(name);
    }
    this.settle();
  }

  drawPane(name) {
    const pane = this.root.querySelector(`[data-pane="${name}"]`);
    const { html, pictures } = this.model.get(`_pane_${name}`) ?? {};
    if (!pane || !html) return;
    // A pattern that is defined in a hidden pane paints nothing, so each pane needs its own.
    const [fresh, hatch] = [parsed(html), `ex-hatch-${this.id}-${name}`];
    for (const pattern of fresh.querySelectorAll("#ex-hatch")) pattern.id = hatch;
    for (const box of fresh.querySelectorAll('[fill="url(#ex-hatch)"]')) box.setAttribute("fill", `url(#${hatch})`);
    morph(pane, fresh);
    paintCanvases(pane, pictures);
    // Panes often arrive together, and need settling only once.
    this.settling ??= Promise.resolve().then(() => {
      this.settling = null;
      this.settle();
    });
  }

  // Put back what the browser alone knows about.
  settle() {
    this.switches.apply();
    for (const area of this.areas.querySelectorAll(":scope > section")) {
      area.classList.toggle("ex-wide", area.dataset.area === this.widened);
      area.classList.toggle("ex-displaced", area.matches(`:has(+ [data-area="${this.widened}"])`));
    }
    this.areas.classList.toggle("ex-no-kernel", !this.areas.querySelector('[data-area="kernel"]'));
    syncEditors(this.root, this);
    sizeGraphs(this.root);
    light(this.root, "ex-selected", this.selected);
    if (this.isOffline) {
      for (const control of this.root.querySelectorAll("[data-act]")) control.toggleAttribute("disabled", true);
    }
    this.play();
  }

  showSelected(keys) {
    this.selected = keys;
    light(this.root, "ex-selected", keys);
  }

  // Talking to Python

  request(pane, action, args = {}) {
    if (this.isOffline) return Promise.resolve();
    const token = `${this.id}:${this.requests++}`;
    this.root.setAttribute("aria-busy", "true");
    this.model.send({ pane, action, arguments: args, token });
    return new Promise((resolve) => this.waiting.set(token, resolve));
  }

  receive(message, buffers) {
    message.pictures?.forEach((name, number) => {
      paintCanvases(this.root.querySelector(`[data-pane="${name}"]`), [buffers[number]]);
    });
    if (message.download && this.waiting.size) download(message.download, "text/html", message.text);
    for (const token of message.answered ?? []) {
      this.waiting.get(token)?.();
      this.waiting.delete(token);
    }
    if (!this.waiting.size) this.root.removeAttribute("aria-busy");
  }

  act(element, action, args) {
    return this.request(element.closest("[data-pane]").dataset.pane, action, args);
  }

  operate(control, value) {
    const args = { ...JSON.parse(control.dataset.args ?? "{}"), ...value };
    return this.act(control, control.dataset.act, args);
  }

  // A slider sends its latest value each time the one before has been dealt with.
  async slide(slider) {
    slider.latest = slider.valueAsNumber;
    if (slider.isSending) return;
    slider.isSending = true;
    for (let sent; sent !== slider.latest && slider.isConnected; ) {
      sent = slider.latest;
      await this.operate(slider, { value: sent });
    }
    slider.isSending = false;
  }

  async play() {
    if (this.isPlaying || this.isOffline) return;
    this.isPlaying = true;
    const flag = () => this.root.querySelector("[data-playing]");
    while (!this.isClosed && flag()) {
      await Promise.all([this.act(flag(), "frame"), new Promise(requestAnimationFrame)]);
    }
    this.isPlaying = false;
  }

  select(selection, source) {
    this.showSelected(selection.keys ?? this.selected);
    reveal(this.root, source);
    this.request("", "select", selection);
  }

  hover(keys) {
    if (keys.join() === this.hovered) return;
    this.hovered = keys.join();
    light(this.root, "ex-hovered", keys);
  }

  // Events

  listen() {
    const on = (type, handle) => this.root.addEventListener(type, (e) => handle(e.target, e));
    handlePanning(this.root);
    handleDragging(this.root, this);
    on("click", (target, event) => this.onClick(target, event));
    on("dblclick", (target) => this.fold(target.closest("[data-k]")));
    on("keydown", (target, event) => this.onKey(target, event));
    on("mouseleave", () => this.hover([]));
    on("mouseover", (target) => this.hover(keysOf(target.closest("[data-k]"))));
    on("mousemove", (target, event) => this.showTip(this.probe(target, event), event));
    on("mouseout", () => this.showTip(null));
    on("input", (target) => {
      if (target.type === "range") this.slide(target);
      else target.isBeingTyped = true;
    });
    on("change", (target) => {
      target.isBeingTyped = false;
      if (!target.dataset.act || target.type === "range") return;
      this.operate(target, { value: target.type === "checkbox" ? target.checked : target.value });
    });
    on("focusin", (target) => {
      const row = target.closest("[data-path]");
      if (row && !row.matches(".ex-selected[aria-current]")) this.select({ keys: keysOf(row) }, row);
    });
  }

  onClick(target, event) {
    const button = target.closest("button");
    const probed = this.probe(target, event);
    if (button) {
      this.press(button);
    } else if (probed) {
      this.select({ element: probed.element, index: probed.index }, target);
    } else if (!target.closest("input, select, textarea, label, summary")) {
      const selection = selectionAt(target);
      if (selection || target.closest(".ex-graph")) this.select(selection ?? { keys: [] }, target);
    }
  }

  press(button) {
    const { act, switch: group, value, turn, by, tool, copy } = button.dataset;
    if (act) this.operate(button);
    if (tool) this.useTool(tool, button);
    if (group) {
      this.switches.press(button);
      sizeGraphs(this.root);
      if (button.role === "tab") this.request("", "show", { area: group, name: value });
    }
    const next = turn ? this.switches.neighbour(turn, Number(by)) : null;
    if (next) this.press(next);
    if (copy) this.copy(button, JSON.parse(copy));
  }

  useTool(tool, button) {
    const figure = button.closest("[data-figure]");
    const port = figure?.querySelector(".ex-view-port");
    if (tool === "save") saveFigure(figure);
    else if (tool === "fold") this.fold(figure.querySelector('.ex-selected[data-k*="fold:"]'));
    else if (tool !== "widen") zoom(port, { in: 1.3, out: 1 / 1.3 }[tool]);
    else {
      const area = button.closest("[data-area]").dataset.area;
      this.widened = this.widened === area ? null : area;
      this.settle();
    }
  }

  async copy(button, text) {
    const label = button.textContent;
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
      await new Promise((resolve) => setTimeout(resolve, 1200));
      if (button.textContent === "Copied") button.textContent = label;
    } catch {
      download("workbench.py", "text/plain", text); // A page may be denied the clipboard.
    }
  }

  fold(box) {
    const key = keysOf(box).find((each) => each.startsWith("fold:"));
    if (key) this.act(box, "fold", { key });
  }

  onKey(target, event) {
    const by = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    const next = by && target.dataset.switch ? this.switches.neighbour(target.dataset.switch, by) : null;
    if (next) {
      event.preventDefault();
      this.press(next);
      next.focus();
    }
    if (event.key === "Escape" && !target.matches("textarea")) this.select({ keys: [] }, target);
    // The notebook would take these keys as commands.
    if (!event.ctrlKey && !event.metaKey) event.stopPropagation();
  }

  probe(target, event) {
    if (!target.matches(".ex-probe")) return null;
    const numbers = this.model.get(`_pane_${target.closest("[data-pane]").dataset.pane}`).probe;
    return numbers ? probeAt(numbers, target, event) : null;
  }

  showTip(probed, event) {
    this.tip.hidden = !probed;
    if (!probed) return;
    const box = this.root.getBoundingClientRect();
    this.tip.textContent = probed.text;
    this.tip.style.left = `${event.clientX - box.left + 14}px`;
    this.tip.style.top = `${event.clientY - box.top - this.tip.offsetHeight - 6}px`;
  }

  close() {
    this.isClosed = true;
    this.resizing.disconnect();
  }
}

function render({ model, el }) {
  const view = new BoardView(model, el);
  return () => view.close();
}

const board = { render };
export default board;
