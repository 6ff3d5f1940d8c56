// The keys that work all over a board, and what keeps a press or the focus from going astray
// when a redraw changes the controls.

const CONTROLS = "button:enabled, select:enabled, input:enabled, textarea, [tabindex='0']";
// How long a save waits for Python to take in what was last done, in milliseconds.
const SAVE_PATIENCE = 2000;
const focused = new WeakMap();

// A key with its modifiers, such as "Ctrl-Shift-z". Command counts as Ctrl.
/** @param {KeyboardEvent} event */
export function keysOfEvent(event) {
  const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  let key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  // A keyboard without Latin letters has its shortcuts where an English one does.
  if (isCommand && /^[^ -~]$/.test(key) && event.code.startsWith("Key")) key = event.code[3].toLowerCase();
  return `${isCommand ? "Ctrl-" : ""}${event.altKey ? "Alt-" : ""}${event.shiftKey ? "Shift-" : ""}${key}`;
}

export const HISTORY_KEYS = { "Ctrl-z": "undo", "Ctrl-Shift-z": "redo", "Ctrl-y": "redo" };

// The notebook ignores shortcuts that start in a board, so it is sent this one again from outside.
/** @param {View} view @param {KeyboardEvent} event */
async function save(view, event) {
  event.preventDefault();
  event.stopPropagation();
  const { key, code, keyCode, ctrlKey, metaKey } = event;
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  for (let waited = 0; view.root.hasAttribute("aria-busy") && waited < SAVE_PATIENCE; waited += 50) await pause(50);
  const details = { key, code, keyCode, ctrlKey, metaKey, bubbles: true, cancelable: true, composed: true };
  view.root.parentElement.dispatchEvent(new KeyboardEvent("keydown", details));
}

// Undo or redo an edit of the tree, unless the key is meant for what is being typed in a box.
/** @param {View} view @param {KeyboardEvent} event @param {string} action */
function travel(view, event, action) {
  const target = /** @type {HTMLInputElement} */ (event.target);
  const isInBox = target.matches("textarea, input:is([type=text], [type=search])");
  if (isInBox && !(target.closest("[data-path]") && target.value === target.defaultValue)) return;
  const button = view.root.querySelector(`button[data-act="${action}"]`);
  if (!button || !view.root.querySelector("[data-path]")) return;
  event.preventDefault();
  view.act(button, action);
}

// A click does what its button said when it was pressed: Stop may be Run again by the release.
/** @param {View} view */
function keepPresses(view) {
  let pressed = null;
  let firstOfClicks = "";
  view.on("pointerdown", (target) => {
    const button = target.closest("button[data-act]");
    pressed = button && { button, act: button.dataset.act, args: JSON.parse(button.dataset.args ?? "{}") };
  });
  const onClick = (event) => {
    const button = event.target.closest("button[data-act]");
    if (!button || !event.detail) return;
    // The second half of a double click would remove the row's parent, or start the run again.
    if (event.detail === 1) firstOfClicks = pressed?.act;
    else if (["remove", "stop"].includes(firstOfClicks)) return event.stopPropagation();
    if (button !== pressed?.button || button.dataset.act === pressed.act) return;
    event.stopPropagation();
    view.act(button, pressed.act, pressed.args);
  };
  view.root.addEventListener("click", onClick, true);
}

/** @param {View} view */
export function attach(view) {
  if (view.isOffline) return;
  keepPresses(view);
  view.on("keydown", (_, event) => {
    const keys = keysOfEvent(event);
    if (keys === "Ctrl-s") save(view, event);
    else if (HISTORY_KEYS[keys]) travel(view, event, HISTORY_KEYS[keys]);
  });
  // JupyterLab would cancel the browser's own undo in a text box.
  const shield = (event) => {
    if (event.inputType.startsWith("history") && event.target.matches("input")) event.stopPropagation();
  };
  view.root.addEventListener("beforeinput", shield, true);

  view.on("focusin", (control) => {
    const around = [];
    for (let part = control.parentElement; view.root.contains(part); part = part.parentElement) around.push(part);
    focused.set(view, { control, around });
  });
  view.on("focusout", async (control) => {
    await null; // A control that is being removed is still there when it loses the focus.
    if (isUsable(control) && focused.get(view)?.control === control) focused.delete(view);
  });
}

const isUsable = (control) => control.isConnected && !control.disabled;

// If a redraw has disabled or removed the control that had the focus, the nearest one takes it.
/** @param {View} view */
export function settle(view) {
  const { control, around } = focused.get(view) ?? {};
  if (!control || isUsable(control)) return;
  focused.delete(view);
  if (document.activeElement !== document.body && !control.matches(":focus")) return;
  const usable = (part) => [...part.querySelectorAll(CONTROLS)].find((each) => each.offsetParent);
  const row = around.find((part) => part.dataset.pane)?.querySelector("[data-path][aria-current]");
  (row ?? around.map(usable).find(Boolean))?.focus({ preventScroll: true });
}
