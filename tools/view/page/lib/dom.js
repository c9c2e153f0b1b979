// Making elements. Strings only ever become text nodes, so nothing from a store can be markup.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Query} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return populate(document.createElement(tag), attributes, children);
}

/** @param {keyof SVGElementTagNameMap} tag @param {Query} attributes @param {Child[]} children */
export function svg(tag, attributes = {}, ...children) {
  return populate(
    document.createElementNS("http://www.w3.org/2000/svg", tag),
    attributes,
    children,
  );
}

/** @param {string} classes @param {Child[]} children */
export function box(classes, ...children) {
  return html("div", { class: classes }, ...children);
}

/** @param {string} title @param {Child} hint @param {Child[]} children */
export function panel(title, hint, ...children) {
  const head = html("header", {}, html("h2", {}, title), hint && html("p", {}, hint));
  return html("section", { class: "panel" }, head, ...children);
}

/** @param {string} text */
export function hint(text) {
  return html("p", { class: "hint" }, text);
}

/** A message for a view that has nothing to show. @param {string} title @param {string} text @param {string[]} commands */
export function emptyState(title, text, ...commands) {
  return box(
    "blank",
    html("img", { src: "icon.svg", alt: "", width: 64, height: 64 }),
    html("h2", {}, title),
    html("p", {}, text),
    ...commands.map((command) => html("code", {}, command)),
  );
}

/**
 * Replaces the children if they differ, and keeps the focus on the same link.
 * @param {Element} parent @param {Child[]} children
 */
export function fill(parent, ...children) {
  const next = populate(/** @type {HTMLElement} */ (parent.cloneNode()), {}, children);
  if (next.isEqualNode(parent)) return;
  const links = () => [...parent.querySelectorAll("a")];
  const focused = links().find((link) => link === document.activeElement);
  parent.replaceChildren(...next.childNodes);
  const same = (/** @type {HTMLAnchorElement} */ link) =>
    focused?.rel ? link.rel === focused.rel : link.href === focused?.href;
  links().find(same)?.focus({ preventScroll: true });
}

/** @param {string} selector */
export function find(selector) {
  return /** @type {HTMLElement} */ (document.querySelector(selector));
}

/**
 * Sets attributes and appends children. An attribute whose name starts with `--` is a CSS variable.
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Query} attributes @param {Child[]} children
 */
function populate(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (name.startsWith("--")) element.style.setProperty(name, String(value));
    else element.setAttribute(name, String(value));
  }
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}
