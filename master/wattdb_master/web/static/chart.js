// Power over load, on one time axis.

import { $, element } from "./dom.js";
import { moment } from "./units.js";

let library;

// Plotly is large, so the rest of the page does not wait for it.
const loadPlotly = () =>
  new Promise((resolve, reject) => {
    const script = element("script", { src: "plotly.js" });
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => {
      library = undefined;
      reject(new Error("the chart library could not be loaded"));
    };
    document.head.append(script);
  });

export async function drawChart(series, spanS) {
  const Plotly = await (library ??= loadPlotly());
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  const x = series.ago_s.map(moment);
  const trace = (name, y, key, format, more) => ({
    name,
    x,
    y,
    mode: "lines",
    hovertemplate: format,
    ...more,
    line: { color: colour(key), width: 1.75, ...more?.line },
  });
  const filled = (key) => ({ fill: "tozeroy", fillcolor: `${colour(key)}2e` });
  const axis = { fixedrange: true, gridcolor: colour("line"), zeroline: false, ticklabelstandoff: 6 };
  const upward = (values, least) => ({
    ...axis,
    nticks: 5,
    range: [0, 1.08 * Math.max(least, ...values)],
  });
  await Plotly.react(
    $("#chart"),
    [
      trace("If always on", series.always_on_watts, "always-on", "%{y:.1f} W", { line: { dash: "dot" } }),
      trace("Power", series.watts, "power", "%{y:.1f} W", filled("power")),
      trace("Queries a second", series.per_s, "load", "%{y:.3~r}", { yaxis: "y2", ...filled("load") }),
      trace("Nodes' worth of work", series.busy_nodes, "busy", "%{y:.2f}", { yaxis: "y3" }),
    ],
    {
      font: { family: style.fontFamily, size: 11, color: colour("muted") },
      paper_bgcolor: "transparent",
      plot_bgcolor: "transparent",
      margin: { l: 46, r: 30, t: 6, b: 24 },
      showlegend: false,
      hovermode: "x unified",
      hoversubplots: "axis",
      hoverlabel: { bgcolor: colour("card"), bordercolor: colour("line"), font: { color: colour("ink") }, namelength: -1 },
      xaxis: {
        ...axis,
        type: "date",
        anchor: "y2",
        showgrid: false,
        range: [moment(spanS), moment(0)],
        tickformat: spanS < 300 ? "%H:%M:%S" : "%H:%M",
        hoverformat: "%H:%M:%S",
        nticks: innerWidth < 600 ? 4 : 8,
      },
      yaxis: { ...upward([...series.watts, ...series.always_on_watts], 1), domain: [0.36, 1], ticksuffix: " W" },
      yaxis2: { ...upward(series.per_s, 1), domain: [0, 0.27], nticks: 3, ticksuffix: "/s" },
      yaxis3: { ...upward(series.busy_nodes, 1), overlaying: "y2", side: "right", nticks: 3, tickmode: "auto", showgrid: false, tickfont: { color: colour("busy") } },
    },
    { displayModeBar: false, responsive: true },
  );
}
