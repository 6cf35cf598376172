// A uPlot chart of time series that follows its box's width and the theme.

import { el } from "./dom.js";
import { compact, rate } from "./format.js";
import { colour } from "./theme.js";

const FONT = "12px system-ui, sans-serif";

/** A value with a gap on both sides has no line, so it gets a dot. */
function isolated(plot, series) {
  const values = plot.data[series];
  return [...values.keys()].filter((n) => values[n] != null && values[n - 1] == null && values[n + 1] == null);
}

export const line = (label, tone, more = {}) => ({
  label,
  stroke: () => colour(tone),
  width: 1.75,
  points: { show: false, size: 4, fill: () => colour(tone), filter: isolated },
  value: (plot, value, series, index) => rate(index == null ? plot.data[series]?.at(-1) : value),
  ...more,
});

const axis = (more) => ({
  font: FONT,
  stroke: () => colour("muted"),
  grid: { stroke: () => colour("faint"), width: 1 },
  ticks: { show: false },
  ...more,
});

/** An x scale over the data, with `margin` seconds around a single moment, which uPlot would stretch over years. */
export const timeScale = (margin) => ({
  range({ data: [times] }) {
    const [first = 0, last = 0] = [times[0], times.at(-1)];
    return first === last ? [first - margin, last + margin] : [first, last];
  },
});

/** `time` is how the x axis and the legend write a moment, which is given in UTC. */
export function chart(signal, { label, series, height, time, timeLabel = "UTC", xAxis = {}, ...options }) {
  const box = el("div.chart", { role: "group", "aria-label": label });
  const written = (seconds) => (seconds == null ? "–" : time(new Date(seconds * 1000).toISOString()));
  const plot = new uPlot({
    width: 300,
    height,
    padding: [10, 36, 0, 0],
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC"),
    cursor: { y: false, drag: { x: false } },
    scales: { y: { range: (_plot, _least, most) => [0, Math.max(most * 1.1, 4)] } },
    series: [{ label: timeLabel, value: (p, x) => written(x ?? p.data[0]?.at(-1)) }, ...series],
    axes: [
      axis({ values: (_, xs) => xs.map(written), space: 90, size: 30, gap: 9, grid: { show: false }, ...xAxis }),
      axis({ values: (_, ys) => ys.map(compact), size: 52 }),
    ],
    ...options,
  }, [[], ...series.map(() => [])], box);
  const sizes = new ResizeObserver(() =>
    requestAnimationFrame(() => signal.aborted || plot.setSize({ width: box.clientWidth, height })));
  sizes.observe(box);
  addEventListener("themechange", () => plot.redraw(true, true), { signal });
  signal.addEventListener("abort", () => {
    sizes.disconnect();
    plot.destroy();
  });
  return { box, show: (data) => plot.setData(data) };
}
