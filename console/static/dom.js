// Builds elements. Children that are not nodes become text, so nothing here can make markup.

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

/** `el("p.muted", {title: "…", onclick}, "text")`; the attributes may be left out. */
export function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value === true ? "" : value);
  }
  node.append(...present(children));
  return node;
}

const shown = new WeakMap();

export function fill(parent, ...children) {
  shown.delete(parent);
  parent.replaceChildren(...present(children));
}

/** Shows a node for each item. An unchanged item keeps its node, and so its focus and its input. */
export function reconcile(parent, items, make, keyOf = JSON.stringify) {
  const before = shown.get(parent) ?? new Map();
  const after = new Map(items.map((item) => [keyOf(item), item]));
  for (const [key, node] of before) if (!after.has(key)) node.remove();
  let next = parent.firstChild;
  for (const [key, item] of after) {
    const node = before.get(key) ?? make(item);
    after.set(key, node);
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
  shown.set(parent, after);
}

export const panel = (title, ...content) => el("section.panel", el("h2", title), content);

export const badge = (text, tone = text) => el("span.badge", { "data-tone": tone }, text);

/** A link out of the console, or only its text if the address is not one on the web. */
export const webLink = (url, text) =>
  (/^https?:\/\//i.test(url) ? el("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text) : text);

export const download = (label, name, text) => el("button.older", {
  type: "button",
  onclick() {
    const href = URL.createObjectURL(new Blob([text]));
    el("a", { href, download: name }).click();
    URL.revokeObjectURL(href);
  },
}, label);

export const facts = (pairs) =>
  el("dl.facts", Object.entries(pairs).map(([name, value]) =>
    value != null && value !== "" && el("div", el("dt", name), el("dd", value))));

/** A heading that starts with `#` is that of a column of numbers. A phone shows a wide row as a card. */
export function table(headings, rows, whenEmpty) {
  if (!rows.length) return el("p.empty", whenEmpty);
  const names = headings.map((text) => text.replace(/^#/, ""));
  const cell = (tag, column, content) =>
    el(headings[column].startsWith("#") ? `${tag}.number` : tag, { "data-label": names[column] }, [content]);
  return el(headings.length > 3 ? "div.scrolls.wide" : "div.scrolls", el("table",
    el("thead", el("tr", names.map((name, n) => cell("th", n, name)))),
    el("tbody", rows.map((row) => el("tr", row.map((content, n) => cell("td", n, content)))))));
}
