// Chooses the view, and refreshes it for as long as it can be seen.

import * as api from "./api.js";
import { $ } from "./dom.js";
import * as overview from "./overview.js";
import * as queries from "./queries.js";
import * as sql from "./sql.js";
import * as tables from "./tables.js";
import { power } from "./units.js";

const VIEWS = new Map(Object.entries({ overview, queries, tables, sql }));
const REFRESH_MS = 1000;
const COMPLAINT_MS = 6000;

let timer;
let turn = 0;
let complaintEndsAt = 0;

function open(name) {
  for (const main of document.querySelectorAll("main")) main.hidden = main.id !== name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  $("nav").hidden = $("#summary").hidden = name === "sign-in";
}

function complain({ message }, forMs) {
  complaintEndsAt = Date.now() + forMs;
  $("#trouble").textContent = `${message[0].toUpperCase()}${message.slice(1)}.`;
  $("#trouble").hidden = false;
}

function summarise(cluster) {
  const active = Object.values(cluster.queries).reduce((sum, count) => sum + count);
  const watts = cluster.nodes.reduce((sum, node) => sum + node.watts, 0);
  $("#active-count").textContent = active;
  $("#active-count").hidden = !active;
  $("#summary").textContent = `${power(watts)} · ${cluster.policy} policy · ${cluster.role}`;
}

async function refresh() {
  clearTimeout(timer);
  const thisTurn = ++turn;
  if (!api.hasToken()) return open("sign-in");
  const [asked, detail] = location.hash.slice(1).split("/");
  const name = VIEWS.has(asked) ? asked : "overview";
  open(name);
  try {
    const cluster = await api.get("cluster");
    if (thisTurn !== turn) return;
    summarise(cluster);
    await VIEWS.get(name).draw(cluster, detail);
    if (Date.now() >= complaintEndsAt) $("#trouble").hidden = true;
  } catch (error) {
    if (error.status === 401) {
      api.forgetToken();
      open("sign-in");
    }
    complain(error, 0);
  }
  if (thisTurn === turn && !document.hidden) timer = setTimeout(refresh, REFRESH_MS);
}

document.addEventListener("click", async ({ target }) => {
  const path = target.closest("[data-post]")?.dataset.post;
  if (!path) return;
  await api.post(path).catch((error) => complain(error, COMPLAINT_MS));
  refresh();
});
$("#sign-in form").addEventListener("submit", (event) => {
  event.preventDefault();
  api.keepToken($("#sign-in input").value);
  event.target.reset();
  refresh();
});
$("#spans").addEventListener("click", refresh);
$("#find").addEventListener("input", refresh);
document.addEventListener("visibilitychange", refresh);
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  refresh();
});
refresh();
