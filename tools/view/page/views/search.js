// Asking for memories: in words, by a picture, or by a condition.

import { getOnceIndexed, post, store } from "../lib/api.js";
import { box, fill, html } from "../lib/dom.js";
import { AnswerCache } from "../lib/cache.js";
import { encode, link, route } from "../lib/route.js";
import { sentence, size } from "../lib/words.js";
import { NO_ZOOM, labelled, narrow, textBox, setText } from "./filters.js";

const words = textBox({ role: "searchbox", enterkeyhint: "search", dir: "auto" }, (text) => {
  abortUpload();
  narrow({ text: text.trim(), picture: null, ...NO_ZOOM });
});
const where = textBox({ placeholder: "room = 'hall' and score > 1" }, (where) => narrow({ where }));
const file = html("input", { type: "file", accept: "image/jpeg,image/png,image/webp,image/tiff" });
const title = "Where did I see this? You can also drop or paste a picture.";
const chooser = html("label", { class: "button chooser", title }, "By picture", file);
/** The status of a picture's upload. */
export const notice = html("p", { class: "notice", role: "status" });

export const searchBar = box(
  "filters search",
  labelled("Search", words),
  chooser,
  labelled("Where", where),
);

export function showSearch() {
  const { choices } = route();
  words.placeholder = store.reads_words
    ? "What was seen, such as: a red mug"
    : "Words in notes and tags";
  setText(words, choices.text);
  setText(where, choices.where);
  chooser.hidden = !store.reads_pictures;
  if (notice.parentNode !== searchBar) searchBar.append(notice);
}

/** @type {AnswerCache<Findings>} */
const lastFindings = new AnswerCache();

/**
 * The results of the search in the address, if it has one.
 * @param {Query} filters @param {AbortSignal} signal @param {() => void} onNewQuestion
 */
export async function search(filters, signal, onNewQuestion) {
  const { text, picture } = route().choices;
  if (text === undefined && picture === undefined) return undefined;
  const query = { ...filters, text, picture };
  if (!lastFindings.isAbout(query)) onNewQuestion();
  return lastFindings.get(query, () => getOnceIndexed("search", query, signal));
}

/** The latest picture's upload, and the search that was in force when it began. */
let upload = { control: new AbortController(), question: "" };
/** The address at which the notice was given. */
let noticeAddress = "";

function currentSearch() {
  const { view, choices } = route();
  return encode({ view, text: choices.text, picture: choices.picture });
}

function abortUpload() {
  upload.control.abort();
  showNotice();
}

/** @param {File | undefined} picture */
async function searchByPicture(picture) {
  if (!picture || !store) return;
  if (route().view !== "memories") location.hash = link({}, "memories");
  abortUpload();
  upload = { control: new AbortController(), question: currentSearch() };
  const { signal } = upload.control;
  try {
    if (store.memories === 0) throw new Error("there is no memory to search yet");
    if (!store.reads_pictures) throw new Error("no encoder of this store reads pictures");
    if (picture.size > store.picture_bytes_max) {
      throw new Error(
        `it has ${size(picture.size)}, and the limit is ${size(store.picture_bytes_max)}`,
      );
    }
    showNotice("Looking at the picture…");
    const number = await post("picture", {}, picture, signal);
    narrow({ picture: number, text: null, ...NO_ZOOM });
    showNotice();
  } catch (error) {
    if (signal.aborted) return;
    showNotice(
      sentence(`that picture cannot be used: ${/** @type {Error} */ (error).message}`),
      true,
    );
  }
}

function showNotice(text = "", isFault = false) {
  fill(notice, text || null);
  notice.classList.toggle("fault", isFault);
  noticeAddress = link({});
}

addEventListener("hashchange", () => {
  if (currentSearch() !== upload.question) abortUpload();
  else if (notice.classList.contains("fault") && link({}) !== noticeAddress) showNotice();
});
file.onchange = () => {
  searchByPicture(file.files?.[0]);
  // So that the same file can be chosen again.
  file.value = "";
};
searchBar.addEventListener("input", ({ target }) => target !== file && showNotice());
addEventListener("paste", ({ clipboardData }) => searchByPicture(clipboardData?.files[0]));
addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("is-dropping");
});
addEventListener("dragleave", () => document.body.classList.remove("is-dropping"));
addEventListener("drop", (event) => {
  document.body.classList.remove("is-dropping");
  if (!event.dataTransfer?.files.length) return;
  event.preventDefault();
  searchByPicture(event.dataTransfer.files[0]);
});
