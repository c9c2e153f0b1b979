// All that the user has chosen is in the address, as in #/memories?tag=kitchen&memory=42, so links
// and the back button just work.

export function route() {
  const [, view = "", query = ""] = location.hash.match(/^#\/(\w*)\??(.*)/) ?? [];
  /** @type {Partial<Record<string, string>>} */
  const choices = Object.fromEntries(new URLSearchParams(query));
  return { view, choices };
}

/**
 * The address after some changes. It closes the close-up unless they name a `memory`, and another
 * view starts with no choices.
 * @param {Query} changes
 */
export function link(changes, view = route().view) {
  const now = route();
  const query = encode({ ...(view === now.view && now.choices), memory: null, ...changes });
  return `#/${view}${query && "?"}${query}`;
}

/**
 * The attributes of a link that makes these changes to the address as it is when the link is used.
 * @param {Query} changes @param {string} [view]
 */
export function linkAttributes(changes, view) {
  return { href: link(changes, view), "data-leads-to": JSON.stringify({ changes, view }) };
}

// Refreshes the address of such a link just before it is used.
for (const use of ["pointerover", "click", "auxclick", "contextmenu"]) {
  addEventListener(use, ({ target }) => {
    const anchor = /** @type {Element} */ (target).closest("a");
    if (!anchor?.dataset.leadsTo) return;
    const { changes, view } = JSON.parse(anchor.dataset.leadsTo);
    anchor.href = link(changes, view);
  });
}

/** Goes to the address with these changes. @param {Query} changes */
export function go(changes) {
  location.hash = link(changes);
}

/** As `go`, but keeps the close-up open, and adds a history entry only if `isStep`. @param {Query} changes */
export function adjust(changes, isStep = false) {
  const address = link({ memory: route().choices.memory, ...changes });
  if (isStep) location.hash = address;
  else location.replace(address);
}

/** Leaves out empty values, except `frame=`, which means places that have no frame. @param {Query} query */
export function encode(query) {
  const given = Object.entries(query).filter(
    ([name, value]) => value != null && (value !== "" || name === "frame"),
  );
  return new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
}
