// Shows a board from the state that was saved in the page. There is no Python to talk to.

import { render } from "./main.js";

const bytesOf = (text) => new DataView(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const saved = JSON.parse(document.getElementById("state").textContent, (_, value) =>
  typeof value?.base64 === "string" ? bytesOf(value.base64) : value,
);
const model = { isOffline: true, get: (name) => saved[name], on() {} };
render({ model, el: document.getElementById("board") });
