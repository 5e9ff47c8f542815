// Rejects by reason, with examples and advice.

const STAGES = ["load", "model", "picture", "gate", "selection"]; // the costliest first
const MAX_COLLAPSED_EXAMPLES = 6;

// One entry for each stage and reason, summed over the selected tasks.
function aggregateReasons() {
  const entries = getSelectedTasks().flatMap((task) => task.reasons.map((entry) => ({ ...entry, task: task.name })));
  return [...new Set(entries.map((entry) => `${entry.stage} ${entry.reason}`))]
    .map((key) => entries.filter((entry) => `${entry.stage} ${entry.reason}` === key))
    .map((parts) => ({ stage: parts[0].stage, reason: parts[0].reason, count: sumValues(parts.map((entry) => entry.count)), parts }))
    .sort((a, b) => STAGES.indexOf(a.stage) - STAGES.indexOf(b.stage) || b.count - a.count);
}

function interleaveLists(lists) {
  const maxLength = Math.max(...lists.map((list) => list.length));
  return flattenNonEmpty(Array.from({ length: maxLength }, (_, index) => lists.map((list) => list[index])));
}

function createFrequencyNote(taskEntry) {
  const formatCounts = (counts) => counts.map(([name, count]) => `${name} (${formatInteger(count)})`).join(", ");
  return createNote(h("b", null, `${taskEntry.task} ${formatInteger(taskEntry.count)}`),
    taskEntry.labels.length > 0 && ` · most in ${formatCounts(taskEntry.labels)}`,
    taskEntry.subjects.length > 0 && ` · most of ${formatCounts(taskEntry.subjects)}`);
}

function createReasonPanel({ stage, reason, count, parts }) {
  const searchableText = [reason, stage, DATA.reasons[reason].meaning];
  const examples = interleaveLists(parts.map((taskEntry) => taskEntry.examples)).filter((key) => {
    const card = DATA.cards[key];
    return matchesSearch(searchableText, card.label, card.subject, card.detail, card.task);
  });
  if (!examples.length && !matchesSearch(searchableText, parts.map((taskEntry) => [taskEntry.labels, taskEntry.subjects]))) return null;
  const visibleExamples = state.reason ? examples : examples.slice(0, MAX_COLLAPSED_EXAMPLES);
  const checks = [...new Set(getSelectedTasks().flatMap((task) => task.thresholds.map((entry) => entry.check)))];
  const createScoresLink = (check) => [h("a", { href: buildViewLink("thresholds", { check }) }, "Scores of ", h("code", null, check)), " "];
  return h("section", { class: "panel", "data-reason": reason },
    h("div", { class: "heading" },
      h("h3", null, h("a", { href: buildStateLink({ reason }) }, reason)), createTag(stage), h("b", { class: "count" }, formatInteger(count)),
      h("span", { class: "note" },
        checks.filter((check) => DATA.checks[check].reason === reason).map(createScoresLink),
        visibleExamples.length < examples.length && ["· ", h("a", { href: buildStateLink({ reason }) }, `All ${examples.length} examples`)])),
    h("p", null, DATA.reasons[reason].meaning),
    createAdvice(reason),
    h("div", { class: "thumbnails" }, visibleExamples.map((key) => createSmallCard(key))),
    visibleExamples.some((key) => DATA.cards[key].plan && !DATA.cards[key].pictures.length) && createNote(PLAN_LEGEND),
    parts.map(createFrequencyNote));
}

function createRejectsView() {
  const reasons = aggregateReasons();
  const stages = STAGES.filter((stage) => reasons.some((entry) => entry.stage === stage));
  const stageReasons = reasons.filter((entry) => !state.stage || entry.stage === state.stage);
  const selectedReasons = stageReasons.filter((entry) => !state.reason || entry.reason === state.reason);
  const names = [...new Set(flattenNonEmpty([stageReasons.map((entry) => entry.reason), state.reason]))].sort();
  return [
    h("div", { class: "controls" },
      createButtonGroup("stage", [["", "All stages"], ...stages.map((stage) => [stage, stage])]),
      h("select", { "aria-label": "Reason", "data-control": "reason", change: ({ target }) => navigateTo({ reason: target.value }) },
        h("option", { value: "" }, "All reasons"),
        names.map((name) => h("option", { selected: name === state.reason }, name)))),
    DATA.run.command === "render" && createNote("Poses that the gate rejects are never rendered. Their pictures are clay previews, with the subject outlined in orange, or plans."),
    h("div", { id: "reasons" }, addEmptyFallback(selectedReasons.map(createReasonPanel), reasons.length ? "Nothing was rejected for this." : "Nothing was rejected.")),
  ];
}
