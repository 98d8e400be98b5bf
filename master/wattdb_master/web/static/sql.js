// The SQL box.

import * as api from "./api.js";
import { $, element, table } from "./dom.js";
import { where } from "./queries.js";
import { counted, energy, time } from "./units.js";

const form = $("#sql form");
const text = $("#sql textarea");

let running = null;

export function draw(cluster) {
  if (!running) return;
  const waking = cluster.nodes.filter((node) => node.state === "waking").map((node) => node.name);
  $("#outcome").textContent = waking.length ? `Waking ${waking.join(", ")}…` : "Running…";
}

function setRunning(controller, ...outcome) {
  running = controller;
  $("#run").disabled = Boolean(running);
  $("#stop").hidden = !running;
  $("#outcome").replaceChildren(...outcome);
}

function showResult(content) {
  $("#result").hidden = !content;
  $("#result").replaceChildren(content ?? "");
}

async function run() {
  setRunning(new AbortController(), "Running…");
  try {
    const answer = await api.post("sql", text.value, running.signal);
    const query = await api.get(`queries/${answer.query_id}`).catch(() => null);
    const { said, content } = present(answer);
    const cost = query ? [`, ${time(query.elapsed_s)}, ${energy(query.joules)} modelled, from ${where(query, 3)}. `] : [];
    if (query) cost.push(element("a", { href: `#queries/${query.id}` }, "Details"));
    showResult(content);
    setRunning(null, said, ...cost);
  } catch (error) {
    const cancelled = error.name === "AbortError";
    showResult(cancelled ? null : element("p.error", null, error.message));
    setRunning(null, cancelled ? "Cancelled." : "Failed.");
  }
}

function present({ columns, rows, changed_rows, has_more }) {
  const names = columns.map((column) => column.name).join();
  if (changed_rows !== null && names === "Count") return { said: `${counted(changed_rows, "row")} changed` };
  if (!rows.length && ["", "Count", "Success"].includes(names)) return { said: "Done" };
  if (names === "explain_key,explain_value") {
    return { said: "The plan", content: element("pre", { tabindex: 0 }, rows.map((row) => row[1]).join("\n")) };
  }
  const cell = (tag, index, value) =>
    element(`${tag}${columns[index].is_number ? ".number" : ""}${value === null ? ".muted" : ""}`, null, value ?? "NULL");
  const grid = table(
    columns.map((column, index) => cell("th", index, column.name)),
    rows.map((row) => element("tr", null, row.map((value, index) => cell("td", index, value)))),
  );
  return {
    said: `${has_more ? "The first " : ""}${counted(rows.length, "row")}`,
    content: element("div.scroll", { tabindex: 0 }, grid),
  };
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!running) run();
});
text.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
});
$("#stop").addEventListener("click", () => running?.abort());
