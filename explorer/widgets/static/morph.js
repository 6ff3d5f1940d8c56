// Makes an element's children match a fragment's while keeping the nodes that are already there, so
// that focus, scrolling and open sections survive a redraw.

/** @param {Element} old @param {ParentNode} fresh */
export function morph(old, fresh) {
  const wanted = [...fresh.childNodes];
  const named = new Map([...old.children].filter(identity).map((node) => [identity(node), node]));
  wanted.forEach((node, position) => {
    const here = old.childNodes[position];
    const match = identity(node) ? named.get(identity(node)) : !identity(here) && here;
    if (match && match.nodeName === node.nodeName) {
      if (match !== here) old.insertBefore(match, here);
      morphNode(match, node);
    } else if (here && !identity(here) && !identity(node)) {
      old.replaceChild(node, here);
    } else {
      old.insertBefore(node, here ?? null);
    }
  });
  while (old.childNodes.length > wanted.length) old.lastChild.remove();
}

// Nodes that hold state of their own are matched by name, and the rest by position.
function identity(node) {
  return node?.dataset?.id ?? node?.dataset?.pane ?? node?.dataset?.editor;
}

function morphNode(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh) && !old.matches("input, select") && !old.querySelector("input, select")) return;
  const sameControl = old.dataset.args === fresh.dataset.args && old.dataset.act === fresh.dataset.act;
  const sameValue = old.getAttribute("value") === fresh.getAttribute("value");
  const shown = old.value;
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  if (fresh.hasAttribute("data-keep")) return;
  const chosen = fresh.nodeName === "SELECT" && fresh.querySelector("[selected]")?.value;
  morph(old, fresh);
  if (old.nodeName === "SELECT") {
    if (typeof chosen === "string" && old.value !== chosen) old.value = chosen;
  } else if (old.type === "checkbox") {
    old.checked = old.hasAttribute("checked");
  } else if (old.nodeName === "INPUT") {
    // What is being typed or dragged is left alone.
    const inUse = old.matches(":focus") && sameControl;
    const isDirty = old.type === "range" ? old.matches(":active") : sameValue || old.isBeingTyped;
    if ((inUse && isDirty) || shown === old.getAttribute("value")) return;
    old.value = old.getAttribute("value");
    // Whoever is about to type here means to replace the value, not to add to a new one.
    if (inUse) old.select();
  }
}
