// Helpers shared by all pages. User-supplied text reaches a page only as text nodes and attributes, never as markup.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const getElement = (id) => document.getElementById(id);

/** Children are nodes, text or lists of them; null and false are skipped. */
function setChildren(node, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(Infinity)) {
    if (child !== null && child !== undefined && child !== false) fragment.append(child);
  }
  node.replaceChildren(fragment);
  return node;
}

/** An attribute whose value is a function is a listener for the event of that name. */
function initializeNode(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  return children.length ? setChildren(node, children) : node;
}

const createHtml = (tag, attributes, ...children) => initializeNode(document.createElement(tag), attributes, children);
const createSvg = (tag, attributes, ...children) =>
  initializeNode(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function createTable(headings, rows) {
  const head = createHtml("thead", {}, createHtml("tr", {}, headings.map((text) => createHtml("th", { scope: "col" }, text))));
  const body = createHtml("tbody", {}, rows.map((cells) => createHtml("tr", {}, cells.map((cell) => createHtml("td", {}, cell)))));
  return createHtml("div", { class: "scrollable" }, createHtml("table", {}, head, body));
}

const createTile = (value, title, note) =>
  createHtml("div", { class: "tile" }, createHtml("div", { class: "metric" }, value), createHtml("div", {}, createHtml("h3", {}, title), createHtml("p", { class: "note" }, note)));

const compactFormat = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 4 });
const integerFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const formatCount = (count, noun) => integerFormat.format(count) + (noun ? ` ${noun}${count === 1 ? "" : "s"}` : "");
const formatRounded = (value, digits = 3) => String(Number(Number(value).toPrecision(digits)));

/** Only 1 gives 100%, and only 0 gives 0%. */
function formatPercent(fraction) {
  if (!Number.isFinite(fraction)) return "–";
  if (fraction === 0 || fraction === 1) return `${100 * fraction}%`;
  const percent = Math.min(100 * fraction, 99.9);
  // The printed output rounds a tie to even, where toFixed would round it up.
  return fraction < 0.0005 ? "<0.1%" : `${(percent % 1 === 0.25 ? percent - 0.05 : percent).toFixed(1)}%`;
}

/** Round tick values that enclose `low` and `high`. */
function computeTicks(low, high) {
  const span = high - low;
  const power = 10 ** Math.floor(Math.log10(span / 3));
  const step = power * [1, 2, 5, 10].find((factor) => 4 * factor * power >= span);
  const top = Math.ceil(high / step - 1e-9);
  const bottom = Math.min(Math.floor(low / step + 1e-9), top - 1);
  return Array.from({ length: top - bottom + 1 }, (_, index) => (bottom + index) * step);
}
