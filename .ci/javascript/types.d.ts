// What the scripts' JSDoc comments name.

/** The part of anywidget's model that a board uses. A saved page has nobody to send to. */
interface Model {
  isOffline?: boolean;
  get(name: string): any;
  on(event: string, handle: (...details: any[]) => void): void;
  send?(message: object): void;
}

/** What an editor or a dragged row asks of its board. */
interface Host {
  isOffline: boolean;
  act(element: Element, action: string, args?: object): Promise<unknown>;
  hover(keys: string[]): void;
  select(selection: { keys?: string[] }, source: Element): void;
}

/** What `probes.probe_of` sends. */
interface Probe {
  shape: number[];
  axes: [axis: number, start: number, step: number][];
  through: number[];
  columns: { name: string; dtype: string; bytes: DataView }[];
  active: DataView | null;
  bounds: [left: number, right: number, bottom: number, top: number] | null;
}

// Whatever a selector finds in a board, HTML or SVG, has a `dataset` and a `style`.
interface ParentNode {
  querySelector<E extends Element = HTMLElement>(selectors: string): E | null;
  querySelectorAll(selectors: "canvas"): NodeListOf<HTMLCanvasElement>;
  querySelectorAll<E extends Element = HTMLElement>(selectors: string): NodeListOf<E>;
}
interface Element {
  closest<E extends Element = HTMLElement>(selectors: string): E | null;
}
interface HTMLCanvasElement {
  /** The turn of the picture that it shows. */
  painted?: number;
}
