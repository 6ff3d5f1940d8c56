// Lines above a board that speak for the browser, since Python may not be there to draw them.

/** @param {string} text @param {() => void} press */
export const button = (text, press, className = "") =>
  Object.assign(document.createElement("button"), { textContent: text, onclick: press, className });

// Show the notice of this kind or, with no content, take it away.
/** @param {View} view @param {string} kind @param {(Node | string)[]} content */
export function notify(view, kind, ...content) {
  view.root.querySelector(`:scope > [data-notice="${kind}"]`)?.remove();
  if (!content.length) return;
  const notice = Object.assign(document.createElement("div"), { className: "ex-notice", role: "status" });
  notice.dataset.notice = kind;
  notice.append(...content);
  view.areas.before(notice);
}
