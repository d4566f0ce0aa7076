// Building elements. A string is always added as text, never as markup.

/** `element("a", {href, onclick}, "text", child)`. Attributes and children that are absent or false are skipped. */
export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (isPresent(value)) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(isPresent));
  return node;
}

export function button(label, onclick, attributes = {}) {
  return element("button", { type: "button", onclick, ...attributes }, label);
}

/** A button that shows a sign and is named by `label`. */
export function signButton(sign, label, onclick) {
  return button(sign, onclick, { class: "sign", "aria-label": label, title: label });
}

/** A section that is folded away. `content` is a function if it should wait until it is opened. */
export function fold(summary, content, attributes = {}) {
  const details = element("details", attributes, element("summary", {}, summary));
  const add = (parts) => details.append(element("div", { class: "folded" }, parts));
  if (typeof content === "function") details.addEventListener("toggle", () => add(content()), { once: true });
  else add(content);
  return details;
}

/** Pairs of a name and a value. */
export function facts(pairs) {
  const rows = pairs.map(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]);
  return element("dl", { class: "facts" }, rows);
}

/** The service's messages and descriptions put names between backticks. */
export function prose(text = "") {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

let fading;

export function toast(message) {
  const node = document.querySelector("#toast");
  fill(node, prose(message));
  clearTimeout(fading);
  fading = setTimeout(() => fill(node), 6000);
}

function isPresent(value) {
  return value !== undefined && value !== null && value !== false;
}
