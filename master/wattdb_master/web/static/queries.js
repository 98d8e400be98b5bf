// The queue, running and past queries, and one of them in full.

import * as api from "./api.js";
import { $, badge, element, note, show, table } from "./dom.js";
import { clock, count, energy, size, time } from "./units.js";

const ACTIVE = ["queued", "waking", "running"];

export async function draw(cluster, id) {
  const find = $("#find").value;
  const queries = await api.get(`queries?${new URLSearchParams({ find })}`);
  const cancel = (query) =>
    cluster.role === "admin" &&
    ACTIVE.includes(query.state) &&
    element("button", { "data-post": `queries/${query.id}/cancel` }, "Cancel");
  const nothing = note(find ? "No query matches." : "No query has run since the master started.");
  show($("#query-list"), queries.length ? list(queries, id, cancel) : nothing);

  $("#query").hidden = !id;
  if (!id) return;
  try {
    const query = await api.get(`queries/${Number(id)}`);
    show($("#query"), details(query, cancel(query)));
  } catch (error) {
    if (error.status !== 404) throw error;
    show($("#query"), note("That query is no longer in the history."));
  }
}

function list(queries, chosen, cancel) {
  const headings = [
    ["th.wide", "Started"],
    ["th", "State"],
    ["th", "Statement"],
    ["th.number", "Time"],
    ["th.number.wide", "Rows"],
    ["th.number.wide", "Energy"],
    ["th.wide", "Nodes"],
  ];
  const row = (query) =>
    element(
      "tr",
      { "aria-selected": String(query.id) === chosen && "true" },
      element("td.muted.wide", null, clock(query.ago_s)),
      element("td", null, badge(query.state)),
      element(
        "td.statement",
        null,
        element("a", { href: `#queries/${query.id}` }, query.sql),
        remark(query) && element("small", null, remark(query)),
      ),
      element("td.number", null, time(query.elapsed_s)),
      element("td.number.wide", null, count(query.rows)),
      element("td.number.wide", null, energy(query.joules)),
      element("td.muted.wide", null, cancel(query) || where(query, 2)),
    );
  return table(headings.map(([kind, text]) => element(kind, null, text)), queries.map(row));
}

function remark({ state, error, waiting_for }) {
  if (state === "failed") return error;
  return waiting_for && `Waiting for ${waiting_for}`;
}

export function where({ nodes, cached }, most) {
  if (nodes.length > most) return `${nodes.length} nodes`;
  return nodes.join(", ") || (cached ? "the cache" : "the master");
}

function details(query, cancel) {
  const figures = {
    Time: time(query.elapsed_s),
    "Queued or waking": time(query.queued_s),
    CPU: time(query.cpu_s),
    Rows: count(query.rows),
    Shipped: size(query.network_bytes),
    Spilled: size(query.spilled_bytes),
    "Energy, modelled": energy(query.joules),
    "Answered by": where(query, 3),
  };
  const figure = ([label, value]) => element("div", null, element("dt", null, label), element("dd", null, value));
  return [
    element(
      "div.heading",
      null,
      element("h2", null, `Query ${query.id}`, badge(query.state)),
      element("div.toolbar", null, cancel, element("a.button", { href: "#queries" }, "Close")),
    ),
    remark(query) && element(query.error ? "p.error" : "p.muted", null, remark(query)),
    element("dl", null, Object.entries(figures).map(figure)),
    element("pre.text", null, query.sql),
    query.plan && element("h3", null, "Plan"),
    query.plan && element("pre", { tabindex: 0 }, query.plan),
  ];
}
