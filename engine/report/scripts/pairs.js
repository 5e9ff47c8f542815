// Kept pairs: side by side, as a flicker or under a slider.

const COMPARISON_MODES = [["side", "Side by side"], ["flicker", "Flicker"], ["slider", "Slider"]];
const PAIR_FIELDS = [
  "id", "task", "instruction", "target_caption", "subject", "origin", "video", "source_time", "target_time", "motion_size",
  "delta_yaw", "delta_pitch", "delta_distance", "covisibility", "source_view", "target_view", "scale_ratio",
  "license", "attribution", "file", "row",
];
const FLOW_LEGEND = "In the flow, white is at rest, red right, cyan left, green down and violet up.";
const MAX_COLLAPSED_CHECKLIST_ITEMS = 4;

function getComparisonMode(task) {
  if (COMPARISON_MODES.some(([mode]) => mode === state.mode)) return state.mode;
  return isVideoTask(task) && !matchMedia("(prefers-reduced-motion: reduce)").matches ? "flicker" : "side";
}

function createImageFrame(card, side) {
  const { picture: imageIndex, size: [width, height], mask, box } = card[side];
  const time = card[`${side}_time`];
  return h("div", { class: `frame ${side}`, style: `aspect-ratio: ${width} / ${height}` },
    createLazyImage(imageIndex, side),
    state.masks && mask != null && createLazyImage(mask, "", "mask"),
    state.boxes && box && h("svg", { viewBox: `0 0 ${width} ${height}` },
      h("rect", { x: box[0], y: box[1], width: box[2] - box[0], height: box[3] - box[1] })),
    h("span", { class: "badge" }, side, time != null && ` ${time.toFixed(2)} s`));
}

function createPairViewer(card) {
  const sides = ["source", "target"].filter((side) => card[side]);
  const mode = sides.length > 1 ? getComparisonMode(card.task) : "lone";
  const [width, height] = card.target?.size ?? [1, 1];
  const updateSliderPosition = ({ target }) => target.parentNode.style.setProperty("--cut", `${target.value}%`);
  return h("div", { class: `viewer ${mode}`, style: `--shape: ${width / height}` },
    sides.map((side) => createImageFrame(card, side)),
    mode === "slider" && h("input", { type: "range", "aria-label": "Source on the left, target on the right", input: updateSliderPosition }));
}

function createReferenceGrid(card) {
  const createReferenceFrame = (imageIndex, index) =>
    h("div", { class: "frame" }, createLazyImage(imageIndex, `Image ${index + 1}`), h("span", { class: "badge" }, index + 1));
  return card.references.length > 0 && h("div", { class: "references" }, card.references.map(createReferenceFrame));
}

function createChecklist(items, maxItemCount) {
  const createItem = ({ item, dimension, references, expected_answer }) =>
    h("li", null, item, " ", h("b", null, expected_answer ? "Yes" : "No"), " ", h("span", { class: "quiet" }, dimension, references?.length > 0 && ` · image ${references.join(", ")}`));
  return [
    h("ol", { class: "checklist" }, items.slice(0, maxItemCount).map(createItem)),
    items.length > maxItemCount && createNote(`and ${items.length - maxItemCount} more`),
  ];
}

function createPairBody(card, isExpanded) {
  const instruction = (card.references.length ? card.instruction : card.instruction_human) ?? card.instruction;
  const textElement = h("div", null,
    h("p", null, instruction ? h("b", null, instruction) : h("span", { class: "quiet" }, "A candidate, with no instruction yet.")),
    card.question && h("p", { class: "question" }, card.question, " ", h("b", { class: "good" }, card.answer)),
    card.motion_summary && h("p", { class: "quiet" }, card.motion_summary),
    card.checklist && createChecklist(card.checklist, isExpanded ? Infinity : MAX_COLLAPSED_CHECKLIST_ITEMS),
    createNote(card.motion_category && [createTag(card.motion_category), " "],
      flattenNonEmpty([card.subject, card.video ?? card.origin, card.motion_size != null && `motion ${formatDecimal(card.motion_size)}`]).join(" · ")));
  return [createPairViewer(card), createReferenceGrid(card), card.flow == null ? textElement : h("div", { class: "flow", title: FLOW_LEGEND }, createLazyImage(card.flow, "Optical flow"), textElement),
    isExpanded && card.flow != null && createNote(FLOW_LEGEND)];
}

function createPairCard(key) {
  const openDetail = ({ target }) => target.matches("input") || String(getSelection()) || navigateTo({ open: key });
  return h("article", { class: "panel pair", tabindex: 0, "data-card": key, click: openDetail }, createPairBody(DATA.cards[key], false));
}

function createPairControls(task, hasSource) {
  const createToggle = (name, text) =>
    h("button", { "aria-pressed": String(Boolean(state[name])), "data-control": name, click: () => toggleState(name) }, text);
  return [hasSource && createButtonGroup("mode", COMPARISON_MODES, getComparisonMode(task)), createToggle("masks", "Masks"), createToggle("boxes", "Boxes")];
}

function createPairDetail(card) {
  return [h("div", { class: "pair" }, h("div", { class: "controls" }, createPairControls(card.task, Boolean(card.source))), createPairBody(card, true)), createFieldTable(card, PAIR_FIELDS, card.checks ?? [])];
}

function createPairsView() {
  const listSearchableText = (card) => [Object.values(card).filter((value) => typeof value === "string"), card.checklist?.map((entry) => entry.item)];
  const listMatchingKeys = (task) => task.sample.filter((key) => matchesSearch(listSearchableText(DATA.cards[key])));
  const sections = createTaskSections(
    (task) => listMatchingKeys(task).length > 0 && h("div", { class: "gallery" }, listMatchingKeys(task).map(createPairCard)),
    (task) => `${state.q ? `${listMatchingKeys(task).length} found in a sample of ` : ""}${task.sample.length} of ${formatCount(task.pairs, "pair")}`,
  );
  const hasSource = getSelectedTasks().some((task) => DATA.cards[task.sample[0]]?.source);
  return [h("div", { class: "controls" }, createPairControls(getSelectedTasks()[0]?.name, hasSource)), addEmptyFallback(sections, "No pair was kept.")];
}
