// Shows a board from the state that was saved in the page. There is no Python to talk to.

import { render } from "./main.js";

const bytesOf = (text) => new DataView(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const saved = JSON.parse(document.getElementById("state").textContent, (_, value) =>
  typeof value?.base64 === "string" ? bytesOf(value.base64) : value,
);
const changes = new EventTarget();

// A workbench's page has the panes of each of its kernels. `saved_kernels.py` writes them.
const kernels = new Map(Object.entries(saved._kernels ?? {}));
let shown = {};

function showKernel(kernel) {
  const before = shown;
  shown = kernel.panes ?? {};
  for (const name of Object.keys({ ...before, ...shown })) changes.dispatchEvent(new Event(`change:${name}`));
}

/** @type {Model} */
const model = {
  isOffline: true,
  get: (name) => shown[name] ?? saved[name],
  on: (event, handle) => changes.addEventListener(event, handle),
  actions: {
    inspect: ({ value }) => showKernel(kernels.get(value)),
    select({ keys = [] }) {
      const kernel = [...kernels.values()].find((each) => each.keys.some((key) => keys.includes(key)));
      if (kernel) showKernel(kernel);
    },
  },
};
render({ model, el: document.getElementById("board") });
