// The first view: what the cluster draws, what it saves, and why each node is awake or asleep.

import * as api from "./api.js";
import { drawChart } from "./chart.js";
import { $, badge, bar, element, note, show } from "./dom.js";
import { clock, count, counted, energy, percent, power, size } from "./units.js";

const EVENTS_SHOWN = 6;
const SPAN_S_MIN = 60;
const PINS = { awake: "Wake", auto: "Auto", asleep: "Suspend" };
const PURPOSES = {
  queries: ["Queries", "power"],
  "other work": ["Upkeep and other work", "busy"],
  idle: ["Idle, with the master and switch", "always-on"],
  transition: ["Waking and suspending", "waking"],
  asleep: ["Asleep", "load"],
};

let chosenS = 600;

$("#spans").addEventListener("click", ({ target }) => {
  if (!target.value) return;
  chosenS = Number(target.value);
  for (const button of $("#spans").children) button.ariaPressed = button === target;
});

export async function draw(cluster) {
  const { series, events } = await api.get(`timeline?seconds=${chosenS}`);
  const knownS = series.ago_s[0] ?? 0;
  const spanS = Math.max(SPAN_S_MIN, Math.min(chosenS, knownS));
  const nodeRow = (node) => row(node, ribbon(node, events, knownS, spanS), cluster.role === "admin");
  show($("#tiles"), tiles(cluster));
  show($("#nodes"), cluster.nodes.map(nodeRow));
  show($("#purposes"), purposes(cluster));
  show($("#events"), events.length ? events.slice(0, EVENTS_SHOWN).map(event) : note("None in this time."));
  await drawChart(series, spanS);
}

function tiles({ nodes, queries, joules, saved_joules, always_on_joules }) {
  const tile = (label, value, detail) =>
    element("div.card", null, element("span", null, label), element("strong", null, value), element("small", null, detail));
  const workers = nodes.filter((node) => node.role !== "master");
  const inState = (state) => workers.filter((node) => node.state === state).length;
  const others = ["waking", "draining", "suspending", "asleep", "down"].filter(inState);
  const sources = [...new Set(nodes.map((node) => node.energy_source))].sort().join(" and ");
  return [
    tile("Power now", power(nodes.reduce((sum, node) => sum + node.watts, 0)), `${energy(joules)} in all, ${sources}`),
    tile("Energy saved", percent(saved_joules / always_on_joules), `${energy(saved_joules)} against always-on, modelled`),
    tile(
      "Nodes awake",
      `${inState("awake")} of ${workers.length}`,
      others.map((state) => `${inState(state)} ${state}`).join(", ") || "none asleep",
    ),
    tile("Queries running", count(queries.running), `${queries.queued} queued, ${queries.waking} waiting for a wake`),
  ];
}

function row(node, history, mayPin) {
  const figure = (value, label) => element("div", null, element("b", null, value), element("small", null, label));
  const pin = ([name, label]) =>
    element(
      "button",
      {
        "data-post": `nodes/${encodeURIComponent(node.name)}/${name}`,
        "aria-pressed": String(node.pin === name),
        title: name === "auto" ? "Leave it to the policy" : `Keep it ${name}`,
        disabled: !mayPin,
      },
      label,
    );
  const facts = [node.role !== "master" && counted(node.wakes, "wake"), node.memory_bytes && size(node.memory_bytes)];
  if (node.buffer_hit_ratio != null) facts.push(`${percent(node.buffer_hit_ratio)} hits`);
  return element(
    "div.node",
    { "data-node": node.name },
    element("div.name", null, element("b", null, node.name), element("small", null, facts.filter(Boolean).join(" · "))),
    element("div.why", null, element("p", { title: node.reason }, badge(node.state), node.reason), history),
    element("div.figures", null, figure(percent(node.cpu), "CPU"), figure(power(node.watts), node.energy_source)),
    node.role !== "master" && element("div.choices", { role: "group", "aria-label": node.name }, Object.entries(PINS).map(pin)),
  );
}

// The node's states over the time that the chart shows, laid from the present backwards.
function ribbon(node, events, knownS, spanS) {
  const stretches = [];
  let [state, endS] = [node.state, 0];
  const reachBack = (startS, title) => {
    startS = Math.min(startS, knownS, spanS);
    const style = `right: ${(100 * endS) / spanS}%; width: ${(100 * (startS - endS)) / spanS}%`;
    if (startS > endS) stretches.push(element("div", { "data-key": state, style, title }));
    endS = startS;
  };
  for (const change of events.filter((change) => change.node === node.name)) {
    state = change.to_state;
    reachBack(change.ago_s, `${state}: ${change.reason}`);
    state = change.from_state;
  }
  reachBack(spanS, state);
  return element("div.ribbon", null, stretches);
}

function purposes({ joules, joules_by_purpose }) {
  return Object.entries(PURPOSES).map(([purpose, [label, key]]) => {
    // Nodes report their work just after a query has claimed it.
    const spent = Math.max(0, joules_by_purpose[purpose]);
    const figures = [element("span", null, label), element("b", null, energy(spent, joules))];
    return element("div.purpose", null, figures, bar(spent / joules, key));
  });
}

const event = ({ ago_s, node, to_state, reason }) =>
  element(
    "div.event",
    null,
    element("time.muted", null, clock(ago_s)),
    element("b", null, node),
    element("span.muted", { title: reason }, badge(to_state), reason),
  );
