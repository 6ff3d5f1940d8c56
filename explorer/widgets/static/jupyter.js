// What JupyterLab, Notebook 7 and Voila tell a widget beyond its model. Elsewhere these do nothing.

/** @param {View} view @param {Signal} [signal] @param {(news: any) => void} [handle] */
function follow(view, signal, handle) {
  const slot = (_, news) => handle(news);
  signal?.connect(slot);
  view.closed.addEventListener("abort", () => signal?.disconnect(slot));
}

// Calls `tell` with "here", "away" (the connection is down, and may come back) or "gone".
/** @param {View} view @param {(state: string) => void} tell */
export function followKernel(view, tell) {
  const kernel = view.model.widget_manager?.kernel;
  // This is how a widget is marked that was made from saved state, or whose kernel has restarted.
  let isGone = view.root.parentElement.classList.contains("jupyter-widgets-disconnected");
  const look = (news) => {
    isGone ||= ["restarting", "autorestarting", "dead"].includes(news);
    tell(isGone ? "gone" : (kernel?.connectionStatus ?? "connected") === "connected" ? "here" : "away");
  };
  follow(view, kernel?.statusChanged, look);
  follow(view, kernel?.connectionStatusChanged, look);
  follow(view, kernel?.disposed, () => look("dead"));
  look();
}

// Jupyter forgets which output a display's id belongs to when the page is reloaded, although the
// kernel lives on. So updates to the static view are then put in the notebook from here.
/** @param {View} view */
export function forwardUpdates(view) {
  const [manager, name] = [view.model.widget_manager, view.model.get("_name")];
  follow(view, manager?.kernel?.iopubMessage, ({ header, content }) => {
    if (header.msg_type !== "update_display_data" || content.transient.display_id !== name) return;
    for (const { outputs } of manager.context?.model.cells ?? []) {
      for (let n = 0; n < (outputs?.length ?? 0); n++) {
        const html = outputs.get(n).data["text/html"];
        if (!html?.includes(`class="${name}"`) || html === content.data["text/html"]) continue;
        outputs.set(n, { output_type: "display_data", data: content.data, metadata: {} });
      }
    }
  });
}

// A save cannot wait for Python. If one begins while `catchUp` has work to do, another follows it.
/** @param {View} view @param {() => Promise<unknown> | null} catchUp */
export function completeSaves(view, catchUp) {
  const context = view.model.widget_manager?.context;
  let caughtUp = null;
  follow(view, context?.saveState, (state) => {
    if (state === "started") caughtUp = catchUp();
    else if (state === "completed") caughtUp?.then(() => context.save().catch(() => {})); // Jupyter reports it.
  });
}
