// Makes the elements that only the browser draws. Strings among the children stay text.

export function made(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}
