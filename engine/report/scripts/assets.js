// Ranks scenes, assets, videos and subjects by their rejects.

const ASSET_COUNT_COLUMNS = { pairs: "Pairs", failed: "Faults", late: "Pictures rejected", early: "Gated out" };
const MAX_COLLAPSED_ASSETS = 16;
const MAX_LISTED_REASONS = 3;

function createAssetTable(task, key) {
  const { total, rows } = task.worst[key];
  const getRowName = (row) => row.label ?? "";
  const matchingRows = rows.filter((row) => matchesSearch(getRowName(row), row.reasons));
  if (!matchingRows.length) return null;
  if (Object.hasOwn(ASSET_COUNT_COLUMNS, state.sort)) matchingRows.sort((a, b) => b[state.sort] - a[state.sort]);
  const visibleRows = state.task || state.q ? matchingRows : matchingRows.slice(0, MAX_COLLAPSED_ASSETS);
  const createHeading = ([name, text]) =>
    h("th", { class: "count", "aria-sort": state.sort === name && "descending" },
      h("button", { "data-control": `${task.name}-${name}`, click: () => navigateTo({ sort: state.sort === name ? "" : name }) }, text));
  const createReasonLink = ([reason, count]) =>
    h("a", { class: "tag", href: buildViewLink("rejects", { task: task.name, reason }) }, `${reason} ${formatInteger(count)}`);
  const hasPreview = (card) => Boolean(card && (DATA.cards[card].pictures.length || DATA.cards[card].plan));
  const createRowCells = (row) => [
    hasPreview(row.example) && createSmallCard(row.example),
    h("div", { class: "name" }, getRowName(row),
      row.example && !hasPreview(row.example) && createNote(h("a", { href: buildStateLink({ open: row.example }), "data-card": row.example }, DATA.cards[row.example].detail))),
    ...Object.keys(ASSET_COUNT_COLUMNS).map((name) => row[name]),
    [row.reasons.slice(0, MAX_LISTED_REASONS).map(createReasonLink),
      row.reasons.length > MAX_LISTED_REASONS && h("small", { title: row.reasons.slice(MAX_LISTED_REASONS).map((entry) => entry.join(" ")).join("\n") }, `+${row.reasons.length - MAX_LISTED_REASONS}`)],
  ];
  return h("div", { class: "panel" },
    createTable(["", key === "origin" ? "Origin" : "Subject", ...Object.entries(ASSET_COUNT_COLUMNS).map(createHeading), "Reasons"], visibleRows.map(createRowCells)),
    createNote(`${visibleRows.length} of ${formatInteger(total)}. `, visibleRows.length < matchingRows.length && h("a", { href: buildStateLink({ task: task.name }) }, `Show the worst ${matchingRows.length}`)));
}

function createAssetsView() {
  const key = state.by === "subject" ? "subject" : "origin";
  return [
    h("div", { class: "controls" }, createButtonGroup("by", [["", "By scene, object or video"], ["subject", "By subject's name"]])),
    createNote("Worst first: those with faults of files or workers, then those that gave no pair, then by what was rejected for each pair."),
    addEmptyFallback(createTaskSections((task) => createAssetTable(task, key)), "There is nothing to rank."),
  ];
}
