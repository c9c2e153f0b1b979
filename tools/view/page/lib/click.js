// A link that is replaced between the press and the release gets no click. So whatever would change
// the page waits while a link is pressed.

let released = Promise.resolve();
let release = () => {};

/** Resolves once no link is pressed. */
export const afterClick = () => released;

addEventListener("pointerdown", ({ button, target }) => {
  release();
  if (button !== 0 || !(/** @type {Element} */ (target).closest("a"))) return;
  released = new Promise((resolve) => (release = resolve));
});
for (const ending of ["pointerup", "pointercancel", "contextmenu"]) {
  // The click itself comes just after the release.
  addEventListener(ending, () => setTimeout(release));
}
