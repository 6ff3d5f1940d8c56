// Making and changing elements. To write what is already there would cost a new style and layout.

/** Sets or, given null, removes an attribute, unless it is so already. */
export function put(element, name, value) {
  if (element.getAttribute(name) === value) return;
  if (value === null) element.removeAttribute(name);
  else element.setAttribute(name, value);
}

/** The same for an element's text. */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** An element that only the browser draws. Strings among the children stay text. */
export function made(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}
