// Python only says that a cell may have changed the values. A view that is still on the page asks
// for them, so the widgets that earlier runs of a cell left behind cost nothing.

/** @param {View} view */
export function attach(view) {
  const follow = () => {
    if (view.closed.aborted) return;
    const freshness = view.model.get("_freshness") ?? "current";
    view.root.classList.toggle("ex-outdated", freshness !== "current");
    if (freshness === "outdated") view.request("", "catch_up");
  };
  view.model.on("change:_freshness", follow);
  follow();
}
