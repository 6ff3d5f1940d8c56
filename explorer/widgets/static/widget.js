// What anywidget loads.

import { render } from "./main.js";

export default { render };
