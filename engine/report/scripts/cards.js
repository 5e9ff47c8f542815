// The card and detail dialog of a reject or a kept image.

const PLAN_LEGEND =
  "Plans look down on the subject (+). The cone is this camera, and the dots are the other poses tried: " +
  "red for the same reason, grey for another, and green if the gate passed them.";

const isVideoTask = (name) => DATA.tasks.some((task) => task.name === name && task.is_video);

function createPlanView({ camera: [x, y], heading, fov, pitch, distance, dots }) {
  const formatRayEndpoint = (degrees) => `${x + 120 * Math.cos((degrees * Math.PI) / 180)},${-y - 120 * Math.sin((degrees * Math.PI) / 180)}`;
  return h("svg", { class: "plan", viewBox: "-104 -104 208 208", role: "img", "aria-label": "Plan view of the pose" },
    Object.entries(dots).map(([kind, points]) => h("path", { class: `dots ${kind}`, d: points.map(([u, v]) => `M${u},${-v}h0`).join("") })),
    h("path", { class: "cone", d: `M${x},${-y}L${formatRayEndpoint(heading - fov / 2)}A120,120 0 0 0 ${formatRayEndpoint(heading + fov / 2)}Z` }),
    distance && h("path", { d: "M-7,0H7M0,-7V7", stroke: "currentColor", "stroke-width": 2.5 }),
    h("circle", { class: "camera", cx: x, cy: -y, r: 7 }),
    h("text", { x: -98, y: 98 }, `pitch ${pitch}°`, distance && `, distance ${Number(distance.toPrecision(2))}`));
}

function createPreviews(card, withPlan) {
  const previews = card.pictures.map((imageIndex) => createLazyImage(imageIndex, card.reason ? `Rejected as ${card.reason}` : "Kept"));
  if (card.plan && (withPlan || !previews.length)) previews.push(createPlanView(card.plan));
  return previews.length > 0 && h("div", { class: "looks" }, previews);
}

// `check` selects the check result to show; by default it is the one that rejected the card.
function createSmallCard(key, check) {
  const card = DATA.cards[key];
  const checkResult = card.figures.find((result) => (check ? result.check === check : result.reason));
  const previews = createPreviews(card);
  const layoutClass = !previews && !checkResult ? "wordy" : isVideoTask(card.task) ? "wide" : "";
  return h("a", { class: `card ${layoutClass}`, href: buildStateLink({ open: key }), "data-card": key, title: card.detail },
    h("figure", null, previews,
      h("figcaption", null,
        checkResult && DATA.checks[checkResult.check]
          ? h("span", { class: "figure" },
              h("strong", { class: checkResult.reason ? "bad" : "good" }, formatDecimal(checkResult.score)),
              h("span", { class: "against" }, ", needs ", formatLimit(checkResult.check, checkResult.limit)))
          : h("span", { class: "figure" }, card.detail),
        h("span", null, card.subject ?? (checkResult && isVideoTask(card.task) && card.detail)),
        h("span", { class: "quiet" }, card.label))));
}

function createCheckResultTable(checkResults) {
  const hasSides = checkResults.some((result) => result.image);
  const sides = hasSides ? [...new Set(checkResults.map((result) => result.image))] : [undefined];
  const createScore = (check, side) => {
    const checkResult = checkResults.find((result) => result.check === check && (!hasSides || result.image === side));
    return checkResult && h("span", { class: checkResult.reason && "bad", title: checkResult.model }, formatDecimal(checkResult.score));
  };
  const createRowCells = (check) => [
    h("code", { title: DATA.checks[check]?.meaning }, check),
    DATA.checks[check] && formatLimit(check, checkResults.find((result) => result.check === check).limit),
    ...sides.map((side) => createScore(check, side)),
  ];
  const checks = [...new Set(checkResults.map((result) => result.check))];
  return checks.length > 0 && createTable(["Figure", "Keeps", ...sides.map((side) => (hasSides ? (side ?? "pair") : "Score"))], checks.map(createRowCells));
}

function createFieldTable(card, names, checkResults) {
  const formatValue = (value) => (typeof value === "number" ? formatDecimal(value) : value);
  const custom = Object.entries(card.custom ?? {}).map(([name, value]) => [name, Array.isArray(value) || typeof value === "boolean" ? JSON.stringify(value) : value]);
  const rows = [...names.map((name) => [name, card[name]]), ...custom].filter(([, value]) => value != null && value !== "");
  const rowElements = rows.map(([name, value]) => h("tr", null, h("th", { class: "quiet" }, name), h("td", null, formatValue(value))));
  return h("div", { class: "facts" }, h("table", { class: "list" }, rowElements), createCheckResultTable(checkResults));
}

const createAdvice = (reason) => h("p", { class: "advice" }, parseInlineCode(DATA.reasons[reason].advice));

function createSmallCardDetail(card) {
  return [
    createPreviews(card, true),
    card.plan && createNote(PLAN_LEGEND),
    card.reason && [h("p", null, DATA.reasons[card.reason].meaning), createAdvice(card.reason)],
    createFieldTable(card, ["detail", "id", "task", "stage", "subject", "label", "file", "row", "job"], card.figures),
  ];
}
