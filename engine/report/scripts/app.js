// Renders the view that the URL hash selects, and handles keyboard input.

const VIEWS = {
  overview: ["Overview", createOverviewView],
  rejects: ["Rejects", createRejectsView],
  thresholds: ["Thresholds", createThresholdsView],
  assets: ["Worst assets", createAssetsView],
  coverage: ["Coverage", createCoverageView],
  pairs: ["Pairs", createPairsView],
};
const [mainElement, detailDialog, searchInput, taskSelect, shortcutsDialog] = ["main", "#detail", "#search", "#task", "#keys"].map((name) => document.querySelector(name));
let renderedHash = null; // the URL hash of the state that <main> shows

// `replace` keeps a minor change, such as a keystroke, out of the browser history.
function navigateTo(changes, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", buildStateLink(changes));
  renderPage();
}

const toggleState = (name) => navigateTo({ [name]: state[name] ? "" : "1" }, true);
const listCardElements = () => [...mainElement.querySelectorAll("[data-card]")];
let currentCardElement = null; // the card element that was last focused or opened; two elements can share a key

function createDamageNotice() {
  const { count, first } = DATA.run.damaged;
  return count > 0 && h("p", { class: "panel notice" },
    parseInlineCode(`The files of ${formatCount(count, "shard")} are missing or damaged (${first.join(", ")}${count > first.length ? ", …" : ""}), ` +
      "and what could not be read is left out. Run `datagen verify` on this run."));
}

function renderPage() {
  const previousState = state;
  state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  if (!Object.hasOwn(VIEWS, state.view)) delete state.view;
  if (!DATA.tasks.some((task) => task.name === state.task)) delete state.task;
  if (!Object.hasOwn(DATA.cards, state.open)) delete state.open;
  const view = state.view ?? "overview";
  const control = document.activeElement?.dataset?.control;

  if (renderedHash !== buildStateLink({ open: "" })) {
    renderedHash = buildStateLink({ open: "" });
    const focusedIndex = listCardElements().indexOf(document.activeElement);
    lazyImageObserver.disconnect();
    document.querySelector("#views").replaceChildren(...Object.entries(VIEWS).map(([name, [text]]) =>
      h("a", { href: buildViewLink(name), "aria-current": name === view && "page", "data-control": name }, text)));
    if (searchInput.value !== (state.q ?? "")) searchInput.value = state.q ?? "";
    taskSelect.value = state.task ?? "";
    mainElement.replaceChildren(...flattenNonEmpty([createDamageNotice(), VIEWS[view][1]()]));
    if (["view", "task", "reason", "check"].some((name) => previousState[name] !== state[name])) scrollTo(0, 0);
    else listCardElements()[focusedIndex]?.focus({ preventScroll: true });
  }
  renderDetail(previousState.open);
  if (control) (detailDialog.open ? detailDialog : document).querySelector(`[data-control="${CSS.escape(control)}"]`)?.focus({ preventScroll: true });
}

function findCardElement(key) {
  const cards = listCardElements().filter((element) => element.dataset.card === key);
  return cards.find((element) => element === currentCardElement) ?? cards[0];
}

function renderDetail(previousKey) {
  const card = DATA.cards[state.open];
  if (!card) {
    detailDialog.close();
    if (previousKey) findCardElement(previousKey)?.focus();
    return;
  }
  const createButton = (text, click) => h("button", { click, "data-control": text, autofocus: text === "Close" }, text);
  detailDialog.replaceChildren(...flattenNonEmpty([
    h("div", { class: "heading" },
      h("h3", null, card.reason ?? `Kept ${card.task} ${card.references ? "pair" : "picture"}`),
      h("span", { class: "controls" }, createButton("Previous", () => moveCardFocus(-1)), createButton("Next", () => moveCardFocus(1)), createButton("Close", closeDetail))),
    card.references ? createPairDetail(card) : createSmallCardDetail(card),
  ]));
  detailDialog.querySelectorAll("img").forEach(loadImage);
  if (!detailDialog.open) detailDialog.showModal();
}

const closeDetail = () => navigateTo({ open: "" }, true);

function moveCardFocus(offset) {
  const cards = listCardElements();
  const currentIndex = cards.indexOf(state.open ? findCardElement(state.open) : document.activeElement.closest("[data-card]"));
  const nextElement = currentIndex < 0 ? cards.find((element) => element.getBoundingClientRect().top > 0) : cards[currentIndex + offset];
  if (!nextElement) return;
  currentCardElement = nextElement;
  if (state.open) navigateTo({ open: nextElement.dataset.card }, true);
  else nextElement.focus();
}

const getNextCyclic = (values, current) => values[(values.indexOf(current) + 1) % values.length];
const KEY_HANDLERS = {
  ...Object.fromEntries(Object.keys(VIEWS).map((view, index) => [index + 1, () => (location.hash = buildViewLink(view))])),
  "/": () => searchInput.select(),
  "?": () => shortcutsDialog.showModal(),
  t: () => navigateTo({ task: getNextCyclic(["", ...DATA.tasks.map((task) => task.name)], state.task ?? "") }),
  v: () => navigateTo({ mode: getNextCyclic(COMPARISON_MODES.map(([mode]) => mode), getComparisonMode(DATA.cards[state.open]?.task ?? getSelectedTasks()[0]?.name)) }, true),
  m: () => toggleState("masks"),
  b: () => toggleState("boxes"),
  j: () => moveCardFocus(1),
  k: () => moveCardFocus(-1),
  ArrowRight: () => moveCardFocus(1),
  ArrowLeft: () => moveCardFocus(-1),
};

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || shortcutsDialog.open) return;
  if (target === searchInput) {
    if (key === "Enter" || (key === "Escape" && !searchInput.value)) searchInput.blur();
  } else if (key === "Enter" && target.matches("article[data-card]")) {
    event.preventDefault();
    navigateTo({ open: target.dataset.card });
  } else if (Object.hasOwn(KEY_HANDLERS, key) && !(key.startsWith("Arrow") && target.matches("input, select"))) {
    event.preventDefault();
    KEY_HANDLERS[key]();
  }
});
addEventListener("hashchange", renderPage);
mainElement.addEventListener("focusin", ({ target }) => (currentCardElement = target.closest("[data-card]") ?? currentCardElement));
searchInput.addEventListener("input", () => navigateTo({ q: searchInput.value }, true));
taskSelect.addEventListener("change", () => navigateTo({ task: taskSelect.value }));
document.querySelector("#show-keys").addEventListener("click", () => shortcutsDialog.showModal());
detailDialog.addEventListener("close", () => state.open && !detailDialog.open && closeDetail());
detailDialog.addEventListener("click", ({ target, clientX: x, clientY: y }) => {
  const box = detailDialog.getBoundingClientRect();
  if (target === detailDialog && (x < box.left || x > box.right || y < box.top || y > box.bottom)) closeDetail();
});

function describeRun() {
  const { asked: requestedPairCount, is_filtered: isFiltered, is_finished: isFinished, settings, shards, versions } = DATA.run;
  const pairCount = sumValues(DATA.tasks.map((task) => task.pairs));
  return flattenNonEmpty([
    requestedPairCount ? `${formatInteger(pairCount)} of ${formatCount(requestedPairCount, "pair")}` : formatCount(pairCount, isFiltered ? "filtered pair" : "pair"),
    isFinished ? formatCount(shards, "shard") : `unfinished, with ${formatCount(shards, "shard")} so far`,
    Object.entries(settings).map((entry) => entry.join(" ")),
    ["datagen", "bpy"].map((name) => versions[name] && `${name} ${versions[name]}`),
  ]).join(" · ");
}

document.querySelector("#about").textContent = describeRun();
taskSelect.append(h("option", { value: "" }, "All tasks"), ...DATA.tasks.map((task) => h("option", null, task.name)));
renderPage();
