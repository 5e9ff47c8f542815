// For each limit, the scores on both sides of it and the nearest misses.

const PLOT = { width: 560, top: 16, base: 96, height: 114 };

function formatBarRange({ edges: [low, high] }) {
  return low == null ? `Under ${high}` : high == null ? `Over ${low}` : `${low} to ${high}`;
}

// Describes the effect of moving the limit to the bar's outer edge, ignoring all other checks.
function describeLimitChange(check, bars, index) {
  const bar = bars[index];
  const isAbove = bar.passes !== DATA.checks[check].is_upper_bound;
  const limit = bar.edges[isAbove ? 1 : 0];
  const affectedBars = (isAbove ? bars.slice(0, index + 1) : bars.slice(index)).filter((entry) => entry.passes === bar.passes);
  const countsText = `${formatBarRange(bar)}: ${formatInteger(bar.kept)} kept, ${formatInteger(bar.rejected)} rejected.`;
  if (limit == null) return countsText;
  return bar.passes
    ? `${countsText} A limit just short of ${limit} would fail ${formatInteger(sumValues(affectedBars.map((entry) => entry.kept)))} of the kept scores.`
    : `${countsText} A limit of ${limit} would pass ${formatInteger(sumValues(affectedBars.map((entry) => entry.rejected)))} more.`;
}

function createHistogram({ check, bars }, statusElement) {
  const { width, top, base, height } = PLOT;
  const slotWidth = width / Math.max(bars.length, 12);
  const left = (width - slotWidth * bars.length) / 2;
  const maxCounts = Object.fromEntries(["kept", "rejected"].map((kind) => [kind, Math.max(...bars.map((bar) => bar[kind]))]));
  const createColumn = (bar, index) => [
    ["kept", "rejected"].filter((kind) => bar[kind]).map((kind, kindIndex, kinds) => {
      const barHeight = Math.max(1.5, ((base - top) * bar[kind]) / maxCounts[kind]);
      const barWidth = (slotWidth - 1) / kinds.length;
      return h("rect", { class: kind, x: left + index * slotWidth + 0.5 + kindIndex * barWidth, y: base - barHeight, width: barWidth, height: barHeight });
    }),
    h("rect", { class: "slot", x: left + index * slotWidth, y: top, width: slotWidth, height: base - top,
      pointerenter: () => (statusElement.textContent = describeLimitChange(check, bars, index)) }),
  ];
  const limitIndex = bars.findIndex((bar) => bar.passes !== bars[0].passes);
  const edges = [...bars.map((bar) => bar.edges[0]), bars.at(-1).edges[1]];
  const createLabel = (index, y, kind, text) => {
    const x = left + index * slotWidth;
    return h("text", { class: kind, x, y, "text-anchor": x < 25 ? "start" : x > width - 25 ? "end" : "middle" }, text);
  };
  const labelInterval = bars.length > 16 ? 5 : 2;
  const limitX = left + limitIndex * slotWidth;
  return h("svg", { class: "histogram", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": `Histogram of ${check}` },
    h("line", { x1: 0, x2: width, y1: base, y2: base }),
    bars.map(createColumn),
    h("line", { class: "limit", x1: limitX, x2: limitX, y1: top - 3, y2: base + 3 }),
    createLabel(limitIndex, top - 6, "limit", "limit"),
    edges.map((edge, index) => (index - limitIndex) % labelInterval === 0 && createLabel(index, height - 3, null, edge ?? "…")));
}

function createThresholdPanel(task, threshold) {
  const { check } = threshold;
  const { reason, meaning, is_upper_bound: isUpperBound } = DATA.checks[check];
  if ((state.check && check !== state.check) || !matchesSearch(check, reason, meaning)) return null;
  const sumCounts = (kind) => sumValues(threshold.bars.map((bar) => bar[kind]));
  if (state.only && !state.check && !sumCounts("rejected")) return null;
  const createNearMisses = (kind) =>
    h("div", { "data-side": kind },
      createNote(h("b", { class: kind === "kept" ? "good" : "bad" }, formatInteger(sumCounts(kind))), ` ${kind}`, threshold[kind].length > 0 && ", the nearest:"),
      h("div", { class: "thumbnails" }, threshold[kind].map((key) => createSmallCard(key, check))));
  const legend = `When it fails: ${meaning}`;
  const statusElement = h("p", { class: "note reading" }, legend);
  return h("section", { class: "panel", "data-check": check, pointerleave: () => (statusElement.textContent = legend) },
    h("div", { class: "heading" },
      h("h3", null, h("a", { href: buildStateLink({ check }) }, check)), h("span", null, "keeps ", formatLimit(check)),
      task.reasons.some((entry) => entry.reason === reason) && h("a", { class: "note", href: buildViewLink("rejects", { task: task.name, reason }) }, reason)),
    createHistogram(threshold, statusElement),
    statusElement,
    h("div", { class: "misses" }, (isUpperBound ? ["kept", "rejected"] : ["rejected", "kept"]).map(createNearMisses)));
}

function createThresholdsView() {
  const countRejected = (threshold) => sumValues(threshold.bars.map((bar) => bar.rejected));
  const sections = createTaskSections((task) => {
    const panels = flattenNonEmpty(task.thresholds.toSorted((a, b) => countRejected(b) - countRejected(a)).map((threshold) => createThresholdPanel(task, threshold)));
    return panels.length > 0 && h("div", { class: "panels thresholds" }, panels);
  });
  return [
    h("div", { class: "controls" },
      state.check
        ? h("a", { href: buildStateLink({ check: "" }) }, "← All checks")
        : createButtonGroup("only", [["", "All checks"], ["rejecting", "Those that rejected something"]])),
    createNote("Green counts the scores in kept pairs, and red those that failed. Each colour has its own scale. Point at a bar to see what another limit would do. " +
      "The near misses are the nearest that have a picture or a plan."),
    addEmptyFallback(sections, "There are no scores."),
  ];
}
