// Shows any JSON value to a person: a state, or an alert's detail.

import { el, table, webLink } from "./dom.js";
import { literal, number, words } from "./format.js";

const MOST_ITEMS = 200;
const MOST_COLUMNS = 7;
const ISO_TIME = /^\d{4}-\d\d-\d\dT[\d:.]+Z$/;

const isScalar = (value) => value === null || typeof value !== "object";
const isEmpty = (value) => value == null || value === "" || (!isScalar(value) && !Object.keys(value).length);
const isFlat = (value) => value?.constructor === Object && Object.values(value).every(isScalar);

const filledNames = (item) => Object.keys(item).filter((name) => !isEmpty(item[name]));

/** A name with anything but small letters and digits in it came from an event, and stays as it is. */
const label = (name) => (/^[a-z][a-z0-9_]*$/.test(name) ? words(name) : name);

function cut(items, draw) {
  const rest = items.length - MOST_ITEMS;
  return [draw(items.slice(0, MOST_ITEMS)), rest > 0 && el("p.muted", `and ${number(rest)} more`)];
}

function list(items, field) {
  const columns = items.every(isFlat) ? [...new Set(items.flatMap(filledNames))] : [];
  if (columns.length && columns.length <= MOST_COLUMNS) {
    const row = (item) => columns.map((name) => (isEmpty(item[name]) ? "" : structure(item[name], name)));
    return table(columns.map(label), items.map(row));
  }
  const isShort = items.every((item) => isScalar(item) && /^\S{0,40}$/.test(item));
  return el(isShort ? "ul.inline" : "ul.items", items.map((item) => el("li", structure(item, field))));
}

export function structure(value, field = "") {
  if (typeof value === "string" && value.includes("\n")) return el("pre", { tabindex: 0 }, value);
  if (typeof value === "string" && ISO_TIME.test(value)) return el("span", value.slice(0, -1).replace("T", " "));
  if (typeof value === "string" && field === "url") return el("bdi.url", webLink(value, value));
  if (isScalar(value)) return el("bdi", literal(value, field));
  if (Array.isArray(value)) return cut(value, (items) => list(items, field));
  const entries = Object.entries(value).filter(([, each]) => !isEmpty(each));
  return cut(entries, (shown) => el("dl.structure", shown.map(([name, each]) =>
    [el("dt", label(name)), el("dd", structure(each, name))])));
}
