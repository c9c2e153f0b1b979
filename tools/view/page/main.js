// Shows the view that the address names, and updates it as the store changes.

import { pause, refreshStore, store, version } from "./lib/api.js";
import { afterClick } from "./lib/click.js";
import { fill, find } from "./lib/dom.js";
import { JobSlot } from "./lib/jobs.js";
import { link, route } from "./lib/route.js";
import { count, isolated, whole } from "./lib/words.js";
import { updateCloseUp } from "./parts/closeup.js";
import { dreams } from "./views/dreams.js";
import { forgetting } from "./views/forgetting.js";
import { live } from "./views/live.js";
import { memories } from "./views/memories.js";

const POLL_MS = 2000;
const VIEWS = new Map(Object.entries({ memories, dreams, forgetting, live }));

/** The choices that put something else into a view's list. */
const LIST_CHOICES = ["page", "dot", "unplaced", "text", "picture"];

const [storeJob, viewJob, closeUpJob] = [new JobSlot(), new JobSlot(), new JobSlot()];
/** The address that the view shows, which may lag behind the browser's. */
let shown = { ...route(), address: "" };

function showView() {
  const name = route().view;
  const view = VIEWS.get(name);
  if (!view) return location.replace(store.is_live ? "#/live" : "#/memories");
  if (!view.element.isConnected) {
    find("main").replaceChildren(view.element);
    scrollTo(0, 0);
    for (const tab of document.querySelectorAll("nav a")) {
      tab.ariaCurrent = tab.getAttribute("href") === `#/${name}` ? "page" : null;
    }
  }
  viewJob.run(`${link({})} ${version()} ${view.stamp?.()}`, (signal) => update(view, signal));
}

/** @param {View} view @param {AbortSignal} signal */
async function update(view, signal) {
  // The view is dimmed until it has caught up with the address.
  find("main").ariaBusy = `${link({}) !== shown.address}`;
  await view.update(signal);
  signal.throwIfAborted();
  find("main").ariaBusy = "false";
  const before = shown;
  shown = { ...route(), address: link({}) };
  const changed = LIST_CHOICES.filter((name) => shown.choices[name] !== before.choices[name]);
  const list = document.querySelector("main .listing");
  if (changed.length > 0) list?.scrollTo(0, 0);
  if (changed.some((name) => name in shown.choices)) list?.scrollIntoView();
}

function showCloseUp() {
  const id = route().choices.memory;
  closeUpJob.run(`${id} ${version()}`, (signal) =>
    updateCloseUp(id, signal, (memory) => VIEWS.forEach((view) => view.point?.(memory))),
  );
}

async function followStore() {
  await refreshStore().catch((error) => {
    find("nav").classList.remove("is-live");
    throw error;
  });
  document.title = `${isolated(store.name)} · Dormouse`;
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
  // A slow view gets to finish, and nothing is replaced in the middle of a click or a drag.
  if (!viewJob.isBusy && !document.querySelector("main :active")) showView();
  if (!closeUpJob.isBusy && !document.querySelector(".closeup :active")) showCloseUp();
  if (store.problem) throw new Error(store.problem);
}

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("dormouse-theme") ?? "";
find("#theme").onclick = () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (root.dataset.theme || system) === "dark" ? "light" : "dark";
  root.dataset.theme = other === system ? "" : other;
  localStorage.setItem("dormouse-theme", root.dataset.theme);
};

addEventListener("hashchange", async () => {
  // Pressing a link applies what was typed into a box, and the click must still arrive.
  await afterClick();
  if (!store) return;
  showView();
  showCloseUp();
});
for (let turn = 0; ; turn++) {
  if (!store || !document.hidden) await storeJob.run(turn, followStore);
  await pause(POLL_MS);
}
