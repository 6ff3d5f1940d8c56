// Makes an element's children match a fragment's while keeping the nodes that are already there, so
// that focus, scrolling and open sections survive a redraw.

/** @param {Element} old @param {ParentNode} fresh */
export function morph(old, fresh) {
  // What a control shows is not in its markup, so equal markup is no reason to pass over one.
  const withControls = new Set();
  for (const control of old.querySelectorAll("input, select")) {
    for (let part = control; part !== old && !withControls.has(part); part = part.parentElement) withControls.add(part);
  }
  morphChildren(old, fresh, withControls);
}

function morphChildren(old, fresh, withControls) {
  let here = old.firstChild;
  for (let node = fresh.firstChild, next; node; node = next) {
    next = node.nextSibling;
    const [name, nameHere] = [identity(node), identity(here)];
    const match = name === nameHere ? here : name && siblingNamed(here, name);
    if (match && match.nodeName === node.nodeName) {
      if (match === here) here = here.nextSibling;
      else old.insertBefore(match, here);
      morphNode(match, node, withControls);
    } else {
      old.insertBefore(node, here);
      if (here && !name && !nameHere) here = removed(here);
    }
  }
  while (here) here = removed(here);
}

// Nodes that hold state of their own are matched by name, and the rest by position.
function identity(node) {
  if (node?.nodeType !== Node.ELEMENT_NODE) return null;
  return node.getAttribute("data-id") ?? node.getAttribute("data-editor") ?? node.getAttribute("data-pane");
}

function siblingNamed(first, name) {
  let node = first;
  while (node && identity(node) !== name) node = node.nextSibling;
  return node;
}

// Remove a node, and give the one after it.
function removed(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

function morphNode(old, fresh, withControls) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (old.nodeName === "INPUT") {
    morphInput(old, fresh);
  } else if (withControls.has(old) || !old.isEqualNode(fresh)) {
    copyAttributes(old, fresh);
    if (fresh.hasAttribute("data-keep")) return;
    const chosen = old.nodeName === "SELECT" && fresh.querySelector("[selected]")?.value;
    morphChildren(old, fresh, withControls);
    if (typeof chosen === "string" && old.value !== chosen) old.value = chosen;
  }
}

function copyAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const name of fresh.getAttributeNames()) {
    const value = fresh.getAttribute(name);
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function morphInput(old, fresh) {
  const isSame = (name) => old.getAttribute(name) === fresh.getAttribute(name);
  const [sameControl, sameValue, shown] = [isSame("data-args") && isSame("data-act"), isSame("value"), old.value];
  if (!old.isEqualNode(fresh)) copyAttributes(old, fresh);
  if (old.type === "checkbox") {
    old.checked = old.hasAttribute("checked");
  } else if (shown !== old.getAttribute("value")) {
    // What is being typed or dragged is left alone.
    const inUse = old.matches(":focus") && sameControl;
    if (inUse && (old.type === "range" ? old.matches(":active") : sameValue || old.isBeingTyped)) return;
    old.value = old.getAttribute("value");
    // Whoever is about to type here means to replace the value, not to add to a new one.
    if (inUse) old.select();
  }
}
