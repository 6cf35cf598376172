// Shows the view that the address names, for as long as the session lasts.

import { el, fill } from "./dom.js";
import { clearNotice, notify } from "./messages.js";
import { poll } from "./polling.js";
import { address, current, viewOf } from "./routes.js";
import { askForToken, readable, readSession, session, signOut } from "./session.js";
import { followStatus } from "./status.js";
import "./theme.js";
import { alert } from "./views/alert.js";
import { alerts, cases } from "./views/alerts.js";
import { deadLetters } from "./views/dead-letters.js";
import { anyDetector } from "./views/detector.js";
import { overview } from "./views/overview.js";

const OVERVIEW = { name: "overview", title: "Overview", load: () => overview };
const PAGES = [
  OVERVIEW,
  { name: "alerts", title: "Alerts", load: () => alerts },
  { name: "alert", title: "Alert", load: () => alert, isUnlisted: true },
  { name: "cases", title: "Cases", load: () => cases },
  { name: "dead-letters", title: "Dead letters", load: () => deadLetters },
];
const [main, nav, account] = ["main", "nav", "#account"].map((each) => document.querySelector(each));
let [signedIn, leaving] = [new AbortController(), new AbortController()];
let views = [];

/** A built-in detector has a module of its own in views/, which exports its view under its name. */
const detectorView = (detector) => ({
  name: viewOf(detector.name),
  title: detector.name[0].toUpperCase() + detector.name.slice(1),
  detector,
  load: async () =>
    detector.built_in ? (await import(`./views/${detector.name}.js`))[detector.name] : anyDetector(detector),
});

const absent = (name) => ({
  title: "Not found",
  load: () => () => el("p.empty", `There is no view named “${name}”, or your token may not read it.`),
});

const shownDetector = () => JSON.stringify(views.find((each) => each.name === current().view)?.detector);

function markCurrent() {
  for (const link of nav.children) link.ariaCurrent = link.hash === address(current().view) ? "page" : null;
}

async function show() {
  const { view: name, parameters } = current();
  const view = views.find((each) => each.name === name) ?? absent(name);
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  document.title = `${view.title} · crosswire`;
  markCurrent();
  fill(main, el("h1.unseen", view.title));
  const unloaded = () => el("p.empty", "This view could not be loaded. Load the page again.");
  const make = await Promise.resolve(view.load()).catch(() => unloaded);
  if (!signal.aborted) main.append(...[make(parameters, signal)].flat());
}

function begin() {
  signedIn.abort();
  const { signal } = (signedIn = new AbortController());
  let known = "";
  poll(signal, async () => {
    await readSession(signal);
    if (signal.aborted || known === JSON.stringify(session)) return;
    if (!known) followStatus(signal);
    known = JSON.stringify(session);
    const before = shownDetector();
    views = readable().length ? [...PAGES, ...readable().map(detectorView)] : [OVERVIEW]; // empty lists would pass for calm
    fill(nav, views.filter((view) => !view.isUnlisted).map((view) =>
      el(view.detector ? "a.detector" : "a", { href: address(view.name) }, view.title)));
    fill(account, session.isSignedIn && [el("bdi.muted", session.name), el("button.quiet", { onclick: leave }, "Sign out")]);
    if (before && before === shownDetector()) markCurrent(); // or what is being typed would be lost
    else show();
  }, 3000);
}

/** Nothing that the session showed may stay behind the sign-in box. */
function end(why) {
  signedIn.abort();
  leaving.abort();
  views = [];
  for (const part of [main, nav, account, document.querySelector("#verdict")]) fill(part);
  clearNotice();
  document.title = "Sign in · crosswire";
  askForToken(why);
}

async function leave() {
  try {
    await signOut();
    history.replaceState(null, "", "#"); // the address can name a person
    end("You have signed out.");
  } catch (failure) {
    notify(`You are still signed in. ${failure.message}`, "critical");
  }
}

/** A key's page comes after a long list of keys, which the keyboard should not have to cross. */
const focusContent = (options) => (main.querySelector("h2.key") ?? main).focus(options);

document.querySelector("#skip").addEventListener("click", () => focusContent());
addEventListener("signedout", () => end(views.length ? "Your session has ended." : ""));
addEventListener("signedin", begin);
addEventListener("hashchange", async () => {
  if (!views.length) return;
  scrollTo(0, 0);
  await show();
  focusContent({ preventScroll: true });
});
begin();
