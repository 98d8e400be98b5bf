// Which storage node holds how much of each table.

import * as api from "./api.js";
import { $, badge, bar, element, note, show, table } from "./dom.js";
import { count, percent, size } from "./units.js";

export async function draw(cluster) {
  const tables = await api.get("tables");
  const nodes = cluster.nodes.filter((node) => node.role === "storage");
  const headings = [
    element("th", null, "Table"),
    element("th.number", null, "Rows"),
    element("th.number.wide", null, "Size"),
    element("th.number.wide", null, "Shards"),
    ...nodes.map((node) => element("th.holding", null, node.name, badge(node.state))),
  ];
  const row = (entry) =>
    element(
      "tr",
      null,
      element("td.title", { title: entry.name }, entry.name),
      element("td.number", null, count(entry.rows)),
      element("td.number.wide", null, size(entry.bytes || null)),
      element("td.number.wide", null, count(entry.shards)),
      nodes.map((node) => holding(entry, entry.copies.find((copy) => copy.node === node.name))),
    );
  const nothing = note("There are no tables yet. `wattdb load` makes one from a file.");
  show($("#table-list"), tables.length ? table(headings, tables.map(row)) : nothing);
}

function holding(entry, copy) {
  if (!copy) return element("td.holding", null, bar(0), element("small", null, "nothing"));
  const share = entry.rows ? copy.rows / entry.rows : 1;
  return element(
    "td.holding",
    { title: `${count(copy.rows)} rows, ${size(copy.bytes)}` },
    bar(share, copy.up_to_date ? "power" : "waking"),
    element("small", null, percent(share), copy.up_to_date ? "" : ", behind"),
  );
}
