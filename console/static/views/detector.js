// The view of any detector that has none of its own: each rule's value with its alerts, and the state.

import { chart, line, timeScale } from "../chart.js";
import { badge, el, fill, panel, reconcile } from "../dom.js";
import { literal, words } from "../format.js";
import { structure } from "../structure.js";
import { colour } from "../theme.js";
import { keyedView } from "./keyed.js";

const seconds = (time) => Date.parse(time) / 1000;
const hasValue = (alert) => typeof alert.detail.value === "number" && alert.status !== "resolved";

/** The state has only the latest values, and an older alert would squeeze them against the edge. */
function columns(values, alerts) {
  const start = values.length ? Math.min(...values.map(([time]) => seconds(time))) : -Infinity;
  const points = values.map(([time, value]) => ({ x: seconds(time), value }));
  for (const { time, detail } of alerts.filter((alert) => seconds(alert.time) >= start)) {
    const point = points.find((each) => each.x === seconds(time) && each.value === detail.value);
    if (point) point.alert = detail.value;
    else points.push({ x: seconds(time), alert: detail.value });
  }
  points.sort((one, other) => one.x - other.x);
  return ["x", "value", "alert"].map((name) => points.map((point) => point[name] ?? null));
}

function valueChart(name, signal) {
  const value = (plot, _value, series, index) => {
    const shown = index == null ? plot.data[series].findLast((each) => each != null) : plot.data[series][index];
    return shown == null ? "–" : literal(shown);
  };
  return chart(signal, {
    label: `The value of ${words(name)}`,
    height: 190,
    series: [
      line("value", "accent", { value, spanGaps: true, points: { show: true, size: 4 } }),
      line("alert", "critical", { value, paths: () => null, points: { show: true, size: 10, fill: () => colour("critical") } }),
    ],
    scales: { x: timeScale(60) },
    xAxis: { space: 120 },
    time: (iso) => iso.slice(5, 19).replace("T", " "),
  });
}

function rulePanel(name, signal) {
  const [heading, about, drawing] = [el("h2"), el("div"), el("div")];
  let plot = null;
  function show({ type, values = [], ...rest }, alerts, isOpen) {
    fill(heading, words(name), " ", type && badge(type, "plain"), " ", isOpen && badge("open", "warning"));
    drawing.hidden = !values.length && !alerts.length;
    const isBlank = drawing.hidden && !Object.keys(rest).length;
    reconcile(about, [isBlank || rest], () => (isBlank ? el("p.muted", "It holds nothing on this key.") : el("div", structure(rest))));
    if (drawing.hidden) return;
    plot ??= valueChart(name, signal);
    if (!drawing.firstChild) drawing.append(plot.box);
    plot.show(columns(values, alerts));
  }
  return { box: el("section.panel", heading, drawing, about), show };
}

const areRules = (rules) => rules?.constructor === Object && Object.values(rules).every((rule) => rule?.type);

export const anyDetector = ({ name: detector }) => keyedView(detector, "key", ({ signal }) => {
  const [list, rest] = [el("div.stack"), el("div")];
  const panels = new Map();
  function show(state, alerts) {
    const { rules: declared, open_cases, ...others } = state;
    const rules = areRules(declared) ? declared : {};
    const valued = Map.groupBy(alerts.filter(hasValue), (alert) => alert.type);
    const names = [...new Set([...Object.keys(rules), ...valued.keys()])];
    for (const name of names) if (!panels.has(name)) panels.set(name, rulePanel(name, signal));
    reconcile(list, names, (name) => panels.get(name).box);
    for (const name of names) panels.get(name).show(rules[name] ?? {}, valued.get(name) ?? [], open_cases?.[name]);
    reconcile(rest, [areRules(declared) ? others : state], (each) => panel("State", structure(each)));
  }
  return { box: el("div.stack", list, rest), show };
});
