// A memory in brief, which is a link to its close-up.

import { store } from "../lib/api.js";
import { scoreColour } from "../lib/colour.js";
import { box, html } from "../lib/dom.js";
import { linkAttributes } from "../lib/route.js";
import { moment } from "../lib/times.js";
import {
  brief,
  describeOutcome,
  degrees,
  isolated,
  describeLifetime,
  whole,
} from "../lib/words.js";
import { picture } from "./media.js";
import { sketch } from "./sketch.js";

/**
 * @param {Card | Absent} memory
 * @param {{label?: string, remark?: string, isVector?: boolean}} options A label goes above it and
 * a remark below. `isVector` asks for the sketch even where there is a picture.
 */
export function card(memory, { label, remark, isVector } = {}) {
  const head = label && html("span", { class: "label" }, label);
  if ("absence" in memory) {
    const absence = html("span", { class: "remark", title: memory.absence }, memory.absence);
    return box("card absent", head, sketch(memory.sketch), html("b", {}, `#${memory.id}`), absence);
  }
  const { id, score, time, caption } = memory;
  const text = describeOutcome(memory) ?? (caption === null ? moment(time) : isolated(caption));
  const facts = describeFacts(memory);
  return html(
    "a",
    { class: "card", ...linkAttributes({ memory: id }), title: text, "data-id": id },
    head,
    isVector ? sketch(memory.sketch) : picture(memory),
    html(
      "b",
      {},
      `#${id}`,
      html(
        "span",
        { class: "score", title: "score", "--colour": scoreColour(score) },
        brief(score),
      ),
    ),
    html("span", { class: "remark" }, remark ?? text),
    facts !== "" && html("span", { class: "facts", title: facts }, facts),
  );
}

/** @param {Card} memory */
function describeFacts({ sightings, heading, frame, fields }) {
  const facts = [
    sightings && `seen ${whole(sightings[0])} times`,
    heading !== null && degrees(heading),
    frame && store.frames.length > 1 && isolated(frame),
    fields.map((field) => field.map(isolated).join(" = ")).join(", "),
  ];
  return facts.filter(Boolean).join(" · ");
}

/** @param {(Card | Absent)[]} memories */
export function cards(memories, withLifetime = false) {
  const remark = (/** @type {Card | Absent} */ memory) =>
    withLifetime && "score" in memory ? describeLifetime(memory) : undefined;
  return box("cards", ...memories.map((memory) => card(memory, { remark: remark(memory) })));
}

/** @param {Paged} place */
export function pager({ page, pages }, [back, forth] = ["Previous", "Next"]) {
  /** @param {string} rel @param {string} text @param {number} to */
  const step = (rel, text, to) =>
    html(
      "a",
      { class: "button", rel, ...(to >= 0 && to < pages && linkAttributes({ page: to })) },
      text,
    );
  const where = html("span", {}, `Page ${whole(page + 1)} of ${whole(pages)}`);
  return (
    pages > 1 && box("pager", step("prev", back, page - 1), where, step("next", forth, page + 1))
  );
}
