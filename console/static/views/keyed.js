// What the detectors' views share: choosing a key, and following its state and its alerts.

import { acknowledgeForm } from "../acknowledging.js";
import { severityBadge } from "../alert-parts.js";
import { get, unless } from "../api.js";
import { holdDecisions } from "../decision.js";
import { el, reconcile } from "../dom.js";
import { feed } from "../feed.js";
import { moment } from "../format.js";
import { live } from "../polling.js";
import { alertAddress } from "../routes.js";
import { may } from "../session.js";
import { keyList } from "./keys.js";

const ALERTS_DRAWN = 200;
const MOST_URGENT = 10;
const NO_CODE = "The console cannot read this detector's state. Start it with the workers' --rules and --load.";

/** The key's open cases and critical alerts of which nobody has taken charge. */
function attention(detector, refresh) {
  let shown = [];
  const [list, more] = [el("ul.urgent"), el("p.muted")];
  const box = el("section.panel.attention", el("h2", "Needs attention"), list, more,
    may("decide", detector) && acknowledgeForm(() => shown, refresh));
  const row = (alert) => el("li", severityBadge(alert), el("a", { href: alertAddress(alert.id) }, alert.reason), el("time", moment(alert.time)));

  function show(pages) {
    const alerts = pages.flatMap((page) => page?.cases ?? page?.alerts ?? []);
    if (shown.length && alerts.some(({ id }) => !shown.some((each) => each.id === id))) holdDecisions();
    shown = alerts;
    reconcile(list, alerts, row, (alert) => alert.id);
    more.textContent = pages.some((page) => page?.next) ? "More follow once these are acknowledged." : "";
    box.hidden = !alerts.length;
    box.dataset.tone = alerts.some((alert) => alert.severity === "critical") ? "critical" : "warning";
  }
  return { box, show };
}

function keyPage(detector, noun, key, signal, make, showsCases) {
  let drawn = "";
  const refresh = () => followed.refresh();
  const [view, urgent] = [make({ key, signal, refresh }), attention(detector, refresh)];
  const [note, state] = [el("p.empty"), el("div")];
  const alerts = (source, filter) => get(source, { detector, key, ...filter }, signal).catch(unless(503));
  const waiting = { unacknowledged: true, limit: MOST_URGENT };

  const followed = live(signal, el("div.stack", urgent.box, note, state), async () => {
    let hasCode = true;
    const [held, page, ...pages] = await Promise.all([
      get(`state/${detector}`, { key }, signal).catch((failure) => {
        hasCode = failure.status !== 501;
        return unless(404, 501)(failure);
      }),
      alerts("alerts", { limit: ALERTS_DRAWN }),
      alerts("alerts", { ...waiting, min_severity: "critical", status: "noted" }),
      !showsCases && alerts("cases", { ...waiting, min_severity: "warning" }),
    ]);
    if (signal.aborted) return;
    urgent.show(pages);
    const recent = page?.alerts ?? [];
    const areKnown = Boolean(page) && !page.rebuilding;
    const now = JSON.stringify([held, areKnown, recent.map((alert) => alert.id)]);
    if (now === drawn) return;
    drawn = now;
    const absence = hasCode ? `Nothing is held on this ${noun}. It is unknown, or has ended or expired.` : NO_CODE;
    const partial = areKnown ? "" : "Its alerts cannot be read now, so what follows may lack some of them.";
    note.textContent = held ? partial : absence;
    note.className = held ? "outcome" : "empty";
    reconcile(state, held ? [true] : [], () => view.box);
    if (held) view.show(held, recent, areKnown);
  });
  return el("div.stack", el("h2.key", { tabindex: -1 }, el("bdi", key)), followed.box,
    feed(signal, { source: "alerts", title: "Alerts", filter: { detector, key }, limit: 20, whenEmpty: "No recent alerts." }));
}

/**
 * `make({key, signal, refresh})` gives `{box, show(state, alerts, areAlertsKnown)}`, and `show` is
 * called whenever one has changed. The state comes from Kafka, so it is shown while Redis is away.
 *
 * `front(parameters, signal)` gives the top of the view when no key is chosen. `showsCases` says
 * that the view shows the key's open cases in a way of its own.
 */
export const keyedView = (detector, noun, make, { front, showsCases } = {}) => (parameters, signal) => {
  const key = parameters.get("key");
  const keys = keyList(detector, noun, key, signal);
  if (!key) return el("div.stack", front?.(parameters, signal), keys);
  return el("div.keyed", keys, keyPage(detector, noun, key, signal, make, showsCases));
};
