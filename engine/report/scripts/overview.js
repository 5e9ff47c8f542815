// The funnel of each task, its worker time by stage, and the results of model checks.

const countLoadFaults = (task) => sumValues(task.reasons.filter((entry) => entry.stage === "load").map((entry) => entry.count));
const sumTaskSeconds = (task) => sumValues(Object.values(task.seconds));

function createFunnelPanel(task) {
  const createRejectsLink = (stage, text) => h("a", { href: buildViewLink("rejects", { task: task.name, stage }) }, text);
  const steps = task.funnel.map(({ stage, name, left: remainingCount, lost: rejectCount }) => ({ name, value: remainingCount, after: rejectCount > 0 && createRejectsLink(stage, `−${formatInteger(rejectCount)}`) }));
  const times = Object.entries(task.seconds).map(([name, value]) => ({ name, value, text: formatDuration(value), after: formatPercent(value, sumTaskSeconds(task)) }));
  const splits = Object.entries(task.splits).map(([split, count]) => `${formatInteger(count)} ${split}`);
  return h("div", { class: "panel", "data-task": task.name },
    h("h3", null, task.name, " ", h("small", null, formatCount(task.pairs, "pair"), " from ", formatCount(task.jobs, "job"),
      countLoadFaults(task) > 0 && [", with ", createRejectsLink("load", formatCount(countLoadFaults(task), "fault"))])),
    createBarTable(steps, "funnel"),
    splits.length > 0 && createNote(splits.join(" · ")),
    times.length > 0 && [
      h("h3", null, "Worker time ", h("small", null, formatDuration(sumTaskSeconds(task)), task.pairs > 0 && `, or ${(sumTaskSeconds(task) / task.pairs).toFixed(2)} s a pair`)),
      createBarTable(times, "time"),
    ]);
}

function createModelsSection() {
  const countOutcomes = (check, outcome) => sumValues(getSelectedTasks().map((task) => task.judged[check]?.[outcome] ?? 0));
  const modelChecks = new Set(getSelectedTasks().flatMap((task) => Object.keys(task.judged)));
  const { models } = DATA.run;
  const createRowCells = (check) => [
    DATA.checks[check] ? h("a", { href: buildViewLink("thresholds", { check }) }, h("code", null, check)) : h("code", null, check),
    models[DATA.roles[check] ?? "vlm"],
    DATA.checks[check] && formatLimit(check),
    ...["kept", "rejected", "not applicable"].map((outcome) => countOutcomes(check, outcome)),
  ];
  const modelDescriptions = Object.entries(models).map(([role, model]) => `${role}: ${model}`);
  return h("section", { id: "models" },
    h("h2", null, "Models ", h("small", null, modelDescriptions.join(" · "))),
    modelChecks.size
      ? h("div", { class: "panel" }, createTable(["Figure", "Model", "Keeps", "Kept", "Rejected", "Not applicable"], [...modelChecks].map(createRowCells)))
      : h("p", { class: "quiet" }, "No model judged these pictures."));
}

function createLabelsSection() {
  const createLabelFigure = ({ label, detail, picture: imageIndex }) =>
    h("figure", null, imageIndex != null && h("div", { class: "looks" }, createLazyImage(imageIndex, "The object")), h("figcaption", null, h("b", null, label), detail));
  return DATA.labels.length > 0 && h("section", { id: "labels" },
    h("h2", null, "Model-labelled objects ", h("small", null, `the first ${DATA.labels.length}, from the front where one was settled`)),
    Object.entries(DATA.exam).map(([field, failure]) => h("p", null, `No ${field} was taken from the VLM: ${failure}.`)),
    h("div", { class: "panel thumbnails" }, DATA.labels.filter((entry) => matchesSearch(entry.label, entry.detail)).map(createLabelFigure)));
}

function createOverviewView() {
  const tasks = getSelectedTasks();
  if (!tasks.length) return [h("p", { class: "empty" }, "No shard is finished yet."), createLabelsSection()];
  const createTotal = (text, caption) => h("div", { class: "panel" }, h("b", null, text), h("span", { class: "quiet" }, caption));
  const checkRejects = aggregateReasons().filter((entry) => !["load", "selection"].includes(entry.stage));
  const mostFrequent = checkRejects.toSorted((a, b) => b.count - a.count).slice(0, 8);
  const rejectCount = sumValues(checkRejects.map((entry) => entry.count));
  return [
    h("div", { class: "totals" },
      createTotal(formatInteger(sumValues(tasks.map((task) => task.pairs))), "pairs kept"),
      createTotal(formatInteger(sumValues(tasks.map((task) => task.funnel[0].left))), "candidates"),
      createTotal(formatInteger(rejectCount), "rejected by a check"),
      createTotal(formatInteger(sumValues(tasks.map(countLoadFaults))), "faults of files or workers"),
      createTotal(formatDuration(sumValues(tasks.map(sumTaskSeconds))), "of workers' time")),
    h("h2", null, "Funnel"),
    h("div", { class: "panels", id: "funnel" }, tasks.filter((task) => matchesSearch(task.name)).map(createFunnelPanel)),
    DATA.run.command === "render" && createNote("Only chosen views cost a render. The gate tries many more, so that those can be well balanced."),
    mostFrequent.length > 0 && [
      h("h2", null, "Commonest rejects"),
      h("div", { class: "panel" }, createBarTable(mostFrequent.map(({ reason, count }) => (
        { name: h("a", { href: buildViewLink("rejects", { reason }) }, reason), value: count, after: formatPercent(count, rejectCount) })))),
    ],
    createModelsSection(),
    createLabelsSection(),
  ];
}
