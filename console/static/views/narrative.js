// The day's stories, and a topic's intensity over days with its alerts marked.

import { get } from "../api.js";
import { chart, line, timeScale } from "../chart.js";
import { el, facts, fill, panel, reconcile, table, webLink } from "../dom.js";
import { number, words } from "../format.js";
import { live } from "../polling.js";
import { address } from "../routes.js";
import { colour } from "../theme.js";
import { keyedView } from "./keyed.js";

const DAY = 86400;
const STORIES_KEY = "#stories";
const ALERTS_GIVEN = 200;
const HEADLINES_SHOWN = 3;
const MARKS = { escalation: ["warning", 17], conflict: ["critical", 9] };
const seconds = (day) => Date.parse(day) / 1000;
const dayAt = (moment) => new Date(moment * 1000).toISOString().slice(0, 10);

const headline = ({ title, url, source }) => el("div", webLink(url, title), source && el("span.muted", ` ${source}`));

function storyList({ day, previous, next, stories }) {
  const step = (to, label) => to && el("a", { href: address("narrative", { day: to }) }, label);
  const row = ({ rank, story, related, count, usual, headlines }) => [
    rank,
    el("div", el("strong", story), el("div.muted", related.join(", "))),
    number(count),
    number(usual),
    el("div", headlines.slice(0, HEADLINES_SHOWN).map(headline)),
  ];
  const whenEmpty = day ? "No name or phrase stands out on this day." : "No headline has come yet.";
  return panel(day ? `Stories of ${day}` : "Stories",
    day && el("p.links", step(previous, `← ${previous}`), " ", step(next, `${next} →`)),
    table(["#Rank", "Story", "#Headlines", "#Usually", "What they say"], stories.map(row), whenEmpty));
}

function front(parameters, signal) {
  const [day, list] = [parameters.get("day"), el("div")];
  const input = el("input", { type: "date", value: day });
  function onsubmit(event) {
    event.preventDefault();
    location.hash = address("narrative", { day: input.value });
  }
  const { box } = live(signal, list, async () => {
    reconcile(list, [await get("stories", { day }, signal)], storyList);
  }, 3000);
  return [el("form.day", { onsubmit }, el("label", "Go to a day", input), el("button", "Show")), box];
}

/** Every calendar day that the state covers. One with no article has no figures, and so is a gap. */
function daysOf(state, alerts) {
  const kept = new Map(state.days.map((each) => [each.day, each]));
  const raised = Map.groupBy(alerts.filter((each) => each.status !== "resolved"), (each) => each.detail.day);
  const [first, last] = [state.days[0].day, [state.day, ...raised.keys()].sort().at(-1)].map(seconds);
  return Array.from({ length: (last - first) / DAY + 1 }, (_, n) => dayAt(first + n * DAY))
    .map((day) => ({ day, ...kept.get(day), alerts: raised.get(day) ?? [] }));
}

const typesOf = (alerts) => [...new Set(alerts.map((alert) => words(alert.type)))].join(", ");

function topicView(signal) {
  let days = [];
  const ofKind = (day, kind) => day.alerts.filter((alert) => alert.kind === kind);
  const marks = Object.entries(MARKS).map(([kind, [tone, size]]) => line(`${kind}s`, tone, {
    paths: () => null,
    points: { show: true, size, width: 2, fill: () => colour(kind === "conflict" ? tone : "surface") },
    value: (_plot, _value, _series, index) => (days.length ? ofKind(days.at(index ?? -1), kind).length : "–"),
  }));
  const intensity = chart(signal, {
    label: "Intensity by day",
    height: 240,
    series: [line("intensity", "narrative", { width: 2, points: { show: true, size: 5 } }), ...marks],
    scales: { x: timeScale(DAY), y: { range: [0, 105] } },
    xAxis: { incrs: [1, 2, 7, 14, 30, 90, 365].map((count) => count * DAY) },
    timeLabel: "day",
    time: (iso) => iso.slice(0, 10),
  });
  const [summary, figures] = [el("div.tiles"), el("div")];

  function show(state, alerts) {
    days = daysOf(state, alerts);
    const marked = (kind) => days.map((day) => (ofKind(day, kind).length ? day.intensity ?? null : null));
    intensity.show([
      days.map((each) => seconds(each.day)),
      days.map((each) => each.intensity ?? null),
      ...Object.keys(MARKS).map(marked),
    ]);
    fill(summary, facts({
      "Latest day": state.day,
      [`Intensity (${state.intensity_source})`]: number(state.intensity),
      "Recent days in the news": state.matches,
      "Open cases": state.open.length,
    }));
    const unreadTo = alerts.length < ALERTS_GIVEN ? "" : alerts.at(-1).time.slice(0, 10);
    const figure = (value) => (value == null ? "–" : number(value));
    const row = ({ day, intensity, titles = 0, final_score, alerts }) => [
      el("time", day), figure(intensity), number(titles), figure(final_score),
      [typesOf(alerts), day <= unreadTo && el("span.muted", " (older alerts are not shown)")],
    ];
    fill(figures, table(["Day", "#Intensity", "#Titles", "#Score", "Alerts"], days.toReversed().map(row)));
  }
  const byDay = el("details.figures", el("summary", "The figures by day"), figures);
  return { box: el("div.stack", summary, panel("Intensity", intensity.box, byDay)), show };
}

function storiesView() {
  const box = el("div");
  return { box, show: (state) => fill(box, storyList(state)) };
}

export const narrative = keyedView("narrative", "topic",
  ({ key, signal }) => (key === STORIES_KEY ? storiesView() : topicView(signal)), { front });
