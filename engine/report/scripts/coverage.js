// Charts of the distribution of the kept pairs.

function createHeatMap({ x, y, counts, is_map: isMap }) {
  const maxCount = Math.max(...counts.flat()) || 1;
  const createCell = (count) => h("td", { style: `--heat: ${count && 10 + (55 * count) / maxCount}%`, title: formatInteger(count) }, count ? formatCompact(count) : "\u00a0");
  const rows = counts.map((row, index) => h("tr", null, !isMap && h("th", { scope: "row" }, y.labels[index]), row.map(createCell)));
  return [
    h("div", { class: "scrolls" },
      h("table", { class: isMap ? "heat map" : "heat" }, rows, !isMap && h("tr", null, h("td", { style: "background: none" }), x.labels.map((label) => h("th", { scope: "col" }, label))))),
    createNote(isMap ? "The grid is the picture." : `Columns: ${x.title}. Rows: ${y.title}.`),
  ];
}

function createBarChart({ x, counts: [counts], others }) {
  const totalCount = sumValues(counts) + others.count;
  return [
    createBarTable(counts.map((value, index) => ({ name: x.labels[index], value, after: formatPercent(value, totalCount) }))),
    others.kinds > 0 && createNote(`and ${formatInteger(others.count)} of ${formatCount(others.kinds, "other")}`),
  ];
}

function createCoverageView() {
  const createPanel = (chart) =>
    h("section", { class: "panel", "data-chart": chart.title },
      h("h3", null, chart.title, " ", !chart.y && h("small", null, chart.x.title)),
      chart.y ? createHeatMap(chart) : createBarChart(chart));
  const sections = createTaskSections((task) => {
    const charts = task.coverage.filter((chart) => matchesSearch(chart.title, chart.x.labels));
    return charts.length > 0 && h("div", { class: "charts" }, charts.map(createPanel));
  }, (task) => formatCount(task.pairs, "pair"));
  return addEmptyFallback(sections, "No pair was kept.");
}
