// The page's data, its state, and element builders. Strings are inserted only as text nodes.
"use strict";

const DATA = JSON.parse(document.getElementById("contents").textContent);
const IMAGE_URLS = document.getElementById("pictures").textContent.split(" ");
const SVG_TAGS = new Set(["svg", "g", "rect", "path", "line", "circle", "text", "title"]);

// The whole state is in the URL hash, so a link or a reload restores it.
let state = {};

function buildStateLink(changes) {
  const entries = Object.entries({ ...state, ...changes }).filter(([, value]) => value);
  return "#" + new URLSearchParams(entries);
}

function buildViewLink(view, changes = {}) {
  return buildStateLink({ view, q: "", open: "", reason: "", stage: "", check: "", sort: "", ...changes });
}

// The conventional hyperscript name: creates an element with attributes, event listeners and children.
function h(tag, attributes, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...flattenNonEmpty(children));
  return element;
}

const flattenNonEmpty = (children) => children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");
const sumValues = (numbers) => numbers.reduce((total, value) => total + value, 0);
const formatInteger = new Intl.NumberFormat("en").format;
const formatCompact = new Intl.NumberFormat("en", { notation: "compact" }).format;
const formatDecimal = (value) => (value == null ? "n/a" : String(Number(value.toFixed(4))));
const formatCount = (count, noun) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;
const formatPercent = (part, total) => `${((100 * part) / (total || 1)).toFixed(1)}%`;
const createNote = (...text) => h("p", { class: "note" }, text);
const createTag = (text) => h("span", { class: "tag" }, text);
const formatLimit = (check, limit = DATA.checks[check].limit) => `${DATA.checks[check].is_upper_bound ? "≤" : "≥"}\u00a0${limit}`;
const parseInlineCode = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", null, part) : part));
const getSelectedTasks = () => DATA.tasks.filter((task) => !state.task || task.name === state.task);

function formatDuration(seconds) {
  if (seconds < 100) return `${seconds.toFixed(1)} s`;
  return seconds < 6000 ? `${(seconds / 60).toFixed(1)} min` : `${formatInteger(Number((seconds / 3600).toFixed(1)))} h`;
}

// Whether every word of the search query occurs in `texts`.
function matchesSearch(...texts) {
  const normalizeText = (text) => text.toLowerCase().replaceAll("_", " ");
  const searchableText = normalizeText(flattenNonEmpty(texts).join("\n"));
  return normalizeText(state.q ?? "").split(/\s+/).every((word) => searchableText.includes(word));
}

// Lazy loading: an image is decoded only when it is near the viewport.
const lazyImageObserver = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => loadImage(entry.target)),
  { rootMargin: "1200px" },
);

function loadImage(image) {
  image.src = IMAGE_URLS[image.dataset.picture];
  lazyImageObserver.unobserve(image);
}

function createLazyImage(imageIndex, alt, className) {
  const image = h("img", { alt, class: className, "data-picture": imageIndex });
  lazyImageObserver.observe(image);
  return image;
}

// Mutually exclusive buttons that set `state[name]`.
function createButtonGroup(name, options, current = state[name] ?? "") {
  const createButton = ([value, text]) =>
    h("button", { "aria-pressed": value === current && "true", "data-control": `${name}-${value}`, click: () => navigateTo({ [name]: value }) }, text);
  return h("span", { class: "choices", role: "group", "aria-label": name }, options.map(createButton));
}

// Rows of {name, value, text, after}, with a bar for each value.
function createBarTable(rows, className = "") {
  const maxValue = Math.max(...rows.map((row) => row.value)) || 1;
  const createRow = (row) =>
    h("tr", null,
      h("th", { title: typeof row.name === "string" && row.name }, row.name),
      h("td", { class: "count" }, row.text ?? formatInteger(row.value)),
      h("td", { class: "bar" }, h("span", { style: `width: ${(100 * row.value) / maxValue}%`, hidden: !row.value })),
      h("td", { class: "count quiet" }, row.after));
  return h("table", { class: `bars ${className}` }, rows.map(createRow));
}

// Each heading is a string or a <th>. Numeric cells are formatted as counts.
function createTable(headings, rows) {
  const isCountColumn = (column) => typeof rows[0]?.[column] === "number";
  const createHeading = (content, column) => (content instanceof Node ? content : h("th", { class: isCountColumn(column) && "count" }, content));
  const createCell = (content) => (typeof content === "number" ? h("td", { class: "count" }, formatInteger(content)) : h("td", null, content));
  return h("div", { class: "scrolls" },
    h("table", { class: "list" },
      headings && h("thead", null, h("tr", null, headings.map(createHeading))),
      h("tbody", null, rows.map((row) => h("tr", null, row.map(createCell))))));
}

// A heading and a body for each selected task that has content.
function createTaskSections(createBody, formatSubtitle = () => "") {
  return getSelectedTasks().map((task) => {
    const content = createBody(task);
    return content && h("section", { "data-task": task.name }, h("h2", null, task.name, " ", h("small", null, formatSubtitle(task))), content);
  });
}

function addEmptyFallback(children, message) {
  return flattenNonEmpty(children).length ? children : h("p", { class: "empty" }, state.q ? "Nothing matches the search." : message);
}
