// A program's window while its cell runs: its frames and controls, and the user's keys and mouse.

import { showControls } from "./window_controls.js";

const KEYS = {
  ArrowUp: "Up",
  ArrowDown: "Down",
  ArrowLeft: "Left",
  ArrowRight: "Right",
  Enter: "Return",
  Backspace: "BackSpace",
  CapsLock: "Caps_Lock",
};
const BUTTONS = { LMB: 1, RMB: 2, MMB: 4 }; // Their bits in a pointer event's `buttons`.
const CANNOT_SEND = "Keys, the mouse and controls need ipykernel 7 and a recent JupyterLab.";

// A comm that Python hears while a cell runs, or null. `monitor.py` says why the widget's won't do.
/** @param {Model} model */
async function openComm(model) {
  const kernel = model.widget_manager?.kernel;
  if (!kernel?.supportsSubshells) return null;
  const { target, name } = model.get("address");
  const comm = kernel.createComm(target);
  comm.commsOverSubshells = "perCommTarget";
  await comm.subshellStarted;
  comm.open({ name });
  return comm;
}

/** @param {HTMLCanvasElement} canvas @param {(message: object) => void} send */
function forwardInput(canvas, send) {
  let [pos, buttons, isMoveDue] = [[0, 0], 0, false];
  const down = new Map(); // Each key's name when it went down, which Shift may since have changed.
  const tell = (type, key, more = {}) => send({ type, key, pos, ...more });

  const point = (event) => {
    const box = canvas.getBoundingClientRect();
    pos = [(event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height];
    for (const [key, bit] of Object.entries(BUTTONS)) {
      if ((event.buttons ^ buttons) & bit) tell(event.buttons & bit ? "Press" : "Release", key);
    }
    buttons = event.buttons;
  };
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    point(event);
  };
  canvas.onpointerup = canvas.onpointercancel = point;
  canvas.onpointermove = (event) => {
    point(event);
    if (isMoveDue) return;
    isMoveDue = true;
    setTimeout(() => {
      isMoveDue = false;
      tell("Move", "Motion");
    }, 25);
  };
  canvas.onwheel = (event) => {
    if (document.activeElement !== canvas) return; // Until it is clicked, the notebook scrolls.
    event.preventDefault();
    tell("Move", "Wheel", { delta: [event.deltaX, -event.deltaY].map((d) => 120 * Math.sign(d)) });
  };
  // Jupyter would take the focus on a click, and show its own menu on a right click.
  const takeFocus = (event) => {
    event.preventDefault();
    event.stopPropagation();
    canvas.focus({ preventScroll: true });
  };
  canvas.onmousedown = canvas.oncontextmenu = takeFocus;
  canvas.onkeydown = (event) => {
    if (event.key !== "Tab") event.preventDefault();
    event.stopPropagation();
    if (down.has(event.code)) return;
    down.set(event.code, KEYS[event.key] ?? (event.key.length > 1 ? event.key : event.key.toLowerCase()));
    tell("Press", down.get(event.code));
  };
  canvas.onkeyup = (event) => {
    if (down.has(event.code)) tell("Release", down.get(event.code));
    down.delete(event.code);
  };
  canvas.onblur = () => {
    down.clear();
    send({ type: "Leave" });
  };
}

/** @param {{model: Model, el: HTMLElement}} widget */
function render({ model, el }) {
  el.innerHTML = `
    <div class="ex-window mathjax_ignore tex2jax_ignore" data-lm-suppress-shortcuts="true">
      <figure>
        <canvas tabindex="0" role="application"></canvas>
        <figcaption><b></b><span></span><button type="button" disabled>Close</button></figcaption>
      </figure>
      <fieldset disabled></fieldset>
    </div>`;
  const canvas = el.querySelectorAll("canvas")[0];
  const [note, close, panel] = ["span", "button", "fieldset"].map((each) => el.querySelector(each));
  el.querySelector("b").textContent = canvas.ariaLabel = model.get("title");

  let [comm, painted, answeredAt, isRemoved] = [null, 0, 0, false];
  const send = (message) => comm && !comm.isDisposed && comm.send(message);
  const hangUp = () => comm && !comm.isDisposed && comm.close();
  openComm(model).then((opened) => {
    comm = opened;
    if (isRemoved) hangUp();
    note.textContent = comm ? "Click the picture to give it the keys." : CANNOT_SEND;
    for (const each of [close, panel]) each.toggleAttribute("disabled", !comm);
  });
  close.onclick = () => send({ type: "Close" });
  forwardInput(canvas, send);

  const paint = async () => {
    const { number, jpeg, controls } = model.get("frame");
    const picture = await createImageBitmap(new Blob([jpeg], { type: "image/jpeg" }));
    if (number > painted) {
      painted = number;
      Object.assign(canvas, { width: picture.width, height: picture.height });
      canvas.getContext("2d").drawImage(picture, 0, 0);
      canvas.dataset.frame = number;
      showControls(panel, controls, send);
    }
    if (comm && Date.now() - answeredAt > 500) {
      answeredAt = Date.now();
      send({ type: "Seen", number: painted });
    }
    picture.close();
  };
  model.on("change:frame", paint);
  paint();
  return () => {
    isRemoved = true;
    hangUp();
  };
}

export default { render };
