// Shows the view that the address names, and keeps it up with the store.

import { get, pause, refreshStore, store } from "./lib/api.js";
import { fill, find } from "./lib/dom.js";
import { Lane } from "./lib/lane.js";
import { link, route } from "./lib/route.js";
import { count, whole } from "./lib/words.js";
import { hideCloseUp, refreshCloseUp, showCloseUp } from "./parts/closeup.js";
import { dreams } from "./views/dreams.js";
import { forgetting } from "./views/forgetting.js";
import { live } from "./views/live.js";
import { memories } from "./views/memories.js";

const POLL_MS = 2000;
const VIEWS = new Map(Object.entries({ memories, dreams, forgetting, live }));

const [storeLane, viewLane] = [new Lane(), new Lane()];
const [closeUpLane, standingLane] = [new Lane(), new Lane()];

const failure = (/** @type {Error} */ error) => error;

function show() {
  const { view: name, choices } = route();
  const view = VIEWS.get(name);
  if (!view) return location.replace(store.is_live ? "#/live" : "#/memories");
  if (!view.element.isConnected) {
    find("main").replaceChildren(view.element);
    scrollTo(0, 0);
    for (const tab of document.querySelectorAll("nav a")) {
      tab.ariaCurrent = tab.getAttribute("href") === `#/${name}` ? "page" : null;
    }
  }
  viewLane.run(`${link({})} ${store.revision} ${store.is_live}`, view.update);
  const id = choices.memory;
  closeUpLane.run(id, async (signal) => {
    const answer = id ? await get("memory", { id }, signal).catch(failure) : null;
    signal.throwIfAborted();
    VIEWS.forEach((each) => each.point?.(answer instanceof Error ? null : answer));
    await (id ? showCloseUp(id, answer, signal) : hideCloseUp());
  });
  standingLane.run(`${id} ${store.revision}`, async (signal) => {
    if (!id || closeUpLane.isBusy) return;
    const memory = await get("memory", { id }, signal).catch(failure);
    signal.throwIfAborted();
    if (!(memory instanceof Error)) VIEWS.forEach((each) => each.point?.(memory));
    await refreshCloseUp(memory, signal);
  });
}

async function followStore() {
  await refreshStore();
  document.title = `${store.name} · Dormouse`;
  const counts = [
    count(store.memories, "memory"),
    count(store.dreams, "dream"),
    count(store.sleeps, "night"),
  ];
  if (store.evicted) counts.push(`${whole(store.evicted)} evicted`);
  if (store.damaged) counts.push(`${whole(store.damaged)} damaged`);
  fill(find("#name"), store.name);
  fill(find("#counts"), counts.join(" · "));
  find("nav").classList.toggle("is-live", store.is_live);
  // A slow view gets to finish, and no link is replaced in the middle of a click.
  if (!viewLane.isBusy && !document.querySelector("main :active")) show();
  if (store.trouble) throw new Error(store.trouble);
}

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("dormouse-theme") ?? "";
find("#theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = other === system ? "" : other;
  localStorage.setItem("dormouse-theme", root.dataset.theme);
};

addEventListener("hashchange", () => store && show());
for (let turn = 0; ; turn++) {
  if (!store || !document.hidden) await storeLane.run(turn, followStore);
  await pause(POLL_MS);
}
