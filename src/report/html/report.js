// The interactive parts of the report: the rule list, the size selector and the prediction form.

const PAGE_SIZE = 40;
const MAX_PRINTED_CHARTS = 200;
const MIN_RELIABLE_ROW_COUNT = 10;

const chosenRules = parseRules(data.rules);
const path = statistics ? provenance.path : [];
const chosenPoint = path.findIndex((point) => point.chosen);
const view = { rules: chosenRules, point: chosenPoint, shown: PAGE_SIZE };

const getAgreementScore = (rule) => (rule.covered > 0 ? (classes ? rule.meanQuality : -rule.meanQuality) : null);
const SORT_ORDERS = [
  ["Order of use", (rule) => rule.number],
  ["Prediction", (rule) => rule.prediction],
  ["Fewest conditions", (rule) => rule.groups.length],
  ...(provenance
    ? [
        ["Most rows", (rule) => -rule.weight],
        [`Closest to ${reference}`, (rule) => -(getAgreementScore(rule) ?? -Number.MAX_VALUE)],
        [`Furthest from ${reference}`, (rule) => getAgreementScore(rule) ?? Number.MAX_VALUE],
      ]
    : []),
];

function formatRates([score, observed, lift]) {
  const isRate = "positive" in decision;
  const parts = [
    ["Mean score", score, (value) => formatRounded(value, isRate ? 2 : 3)],
    [isRate ? `Observed rate of ${decision.positive}:` : "Observed mean", observed, isRate ? formatPercent : formatRounded],
    ["Lift", lift, (value) => `${formatRounded(value, 2)}×`],
  ];
  return parts.filter(([, value]) => value !== null).map(([name, value, text]) => [`${name} `, createHtml("b", {}, text(value)), ". "]);
}

function createRuleIdNote(rule) {
  if (rule.isOtherwise || view.rules !== chosenRules) return null;
  const recurs = provenance?.recurrence[rule.number - 1];
  return createHtml("p", { class: "note" }, recurs > 0 && `Found with ${recurs} of ${provenance.seeds} seeds. `, `Id ${data.ids[rule.number - 1]}.`);
}

function createRuleMetrics(rule) {
  if (!provenance) return null;
  if (rule.covered === 0) return createHtml("p", { class: "note low-support" }, `Applies to none of the ${rowNoun}s.`);
  const coverage = formatPercent(rule.weight / provenance.rows);
  const metricName = isLearned ? (classes ? "Precision" : "RMSE") : classes ? "Agreement with the model" : "RMSE against the model";
  const isExact = provenance.method === "paths";
  const describeQuality = (value) =>
    [`${metricName}: `, createHtml("b", {}, classes ? formatPercent(value) : formatRounded(value)), provenance.weighted ? " (weighted)." : "."];
  return [
    createHtml("p", { class: "note" }, "Applies to ", createHtml("b", {}, formatCount(rule.covered, rowNoun)), provenance.weighted ? `. Its weighted coverage is ${coverage}.` : ` (${coverage}).`),
    !isExact && createHtml("p", { class: "note" }, describeQuality(rule.meanQuality)),
    rule.decided < rule.covered &&
      createHtml("p", { class: "note" }, `It decides ${formatCount(rule.decided)} of them. `, rule.decidedMeanQuality >= 0 && describeQuality(rule.decidedMeanQuality)),
    !isExact && rule.covered < MIN_RELIABLE_ROW_COUNT && createHtml("p", { class: "note low-support" }, "Too few rows for a reliable estimate."),
    decision && rule.rates && createHtml("p", { class: "note" }, formatRates(rule.rates)),
  ];
}

function createProofLink(rule) {
  const verdict = view.rules === chosenRules && data.verdicts[rule.number - 1];
  return verdict ? createHtml("p", { class: "note" }, createHtml("a", { href: `#proof-${rule.number}` }, verdict)) : null;
}

function createRuleCard(rule, withCharts) {
  const items = rule.groups.map((group, index) =>
    createHtml("li", {}, createHtml("span", {}, createHtml("span", { class: "keyword" }, index ? "and " : "If "), createGroupLabel(group)), withCharts && createHistogram(group)));
  return createHtml("article", { class: `card rule ${getColourClass(rule.prediction)}` },
    createHtml("h3", {}, rule.isOtherwise ? createHtml("b", {}, "Else") : ["Rule ", createHtml("b", {}, String(rule.number))]),
    createHtml("ul", { class: "conditions" }, items.length ? items : createHtml("li", {}, rule.isOtherwise ? "If no rule applies" : "Always")),
    createHtml("div", { class: "outcome" }, createHtml("span", { class: "keyword" }, "then "), createChip(rule.prediction), createRuleMetrics(rule), createProofLink(rule), createRuleIdNote(rule)));
}

function buildSearchText(rule) {
  const conditions = rule.groups.map((group) => `${group.feature.name} ${formatGroup(group)}`);
  return [formatRuleName(rule), ...conditions, formatPrediction(rule.prediction)].join(" ").toLowerCase();
}

function showRules() {
  const words = getElement("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const key = SORT_ORDERS[getElement("sort").selectedIndex][1];
  const matches = view.rules.filter((rule) => words.every((word) => (rule.text ??= buildSearchText(rule)).includes(word)));
  matches.sort((a, b) => a.isOtherwise - b.isOtherwise || key(a) - key(b));
  const shown = matches.filter((rule, index) => index < view.shown || rule.isOtherwise);
  setChildren(getElement("rules"), shown.map((rule) => createRuleCard(rule, true)));
  const count = shown.filter((rule) => !rule.isOtherwise).length;
  setChildren(getElement("shown"), count < view.rules.length - 1 && `Showing ${formatCount(count)} of ${formatCount(view.rules.length - 1, "rule")}.`);
  getElement("more").hidden = shown.length === matches.length;
  setChildren(getElement("more"), `Show more (${formatCount(matches.length - shown.length)} left)`);
}

function showFirstRules() {
  view.shown = PAGE_SIZE;
  showRules();
}

/** Printing shows every rule, in evaluation order. */
function showRulesForPrint() {
  setChildren(getElement("shown"));
  setChildren(getElement("rules"), view.rules.map((rule) => createRuleCard(rule, view.rules.length <= MAX_PRINTED_CHARTS)));
}

function showCurve() {
  setChildren(getElement("curve"), createCurveChart(path, view.point, choosePoint, Math.max(getElement("curve").clientWidth, 260)));
}

function choosePoint(index) {
  const point = path[index];
  view.point = index;
  view.rules = point.chosen ? chosenRules : parseRules(statistics.path[index].rules);
  showCurve();
  getElement("curve").querySelector('[aria-pressed="true"]').focus({ preventScroll: true });
  const back = createHtml("button", { type: "button", class: "screen-only", click: () => choosePoint(chosenPoint) }, "Back to the chosen rules");
  const text = `The list and the form show another set, of ${formatCount(point.rules, "rule")}, with a fidelity of ${formatFidelity(point.fidelity)}. ` +
    `The other metrics on this page are for the ${formatCount(chosenRules.length - 1, "rule")} that were chosen.`;
  setChildren(getElement("other-set"), !point.chosen && createHtml("p", { class: "warning" }, text, back));
  showFirstRules();
  showForm();
}

const inputs = new Map();

function createInput(feature) {
  if (!isNominal(feature)) {
    const edges = feature.profile?.edges;
    const example = edges ? `e.g. ${formatValue(feature, edges[edges.length >> 1])}` : "";
    return createHtml("input", { type: "text", placeholder: feature.kind === "date" ? "YYYY-MM-DD" : example });
  }
  const levels = [...feature.levels.keys()].map((level) => [level, formatValue(feature, level)]);
  levels.sort((a, b) => a[1].localeCompare(b[1], "en", { numeric: true }));
  const options = [["", "(missing)"], ...levels, ...(feature.kind === "category" ? [[OTHER_LEVEL, "(another value)"]] : [])];
  return createHtml("select", {}, options.map(([value, name]) => createHtml("option", { value }, name)));
}

/** NaN for an empty field, and null for one that cannot be parsed. */
function parseInput(feature, input) {
  const text = input.value.trim().replace(/^−/, "-");
  if (text === "") return NaN;
  if (feature.kind !== "date") return /^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|Infinity)$/i.test(text) ? Number(text) : null;
  const [, day, time] = /^(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?$/.exec(text) ?? [];
  const date = new Date(`${day}T${time ?? "00:00"}Z`);
  return date.toJSON()?.startsWith(day) ? date.getTime() / 1000 : null;
}

function showPrediction() {
  const values = new Map();
  for (const [feature, input] of inputs) {
    if (!input.isConnected) continue;
    values.set(feature.id, parseInput(feature, input));
    input.setAttribute("aria-invalid", values.get(feature.id) === null);
  }
  const findNamesWithValue = (value) => [...values].filter((entry) => Object.is(entry[1], value)).map(([id]) => features.get(id).name);
  if (findNamesWithValue(null).length > 0) {
    const help = "Write numbers such as 1250.5, without commas, and dates such as 2024-01-31.";
    return setChildren(getElement("prediction"), createHtml("p", { class: "warning" }, `Cannot read ${findNamesWithValue(null).join(", ")}. ${help}`));
  }
  const absent = findAbsentRequired(values);
  if (absent.length > 0) {
    return setChildren(getElement("prediction"), createHtml("h3", {}, "No prediction"),
      createHtml("p", { class: "note" }, `The model rejects missing values. Fill in ${absent.join(", ")}.`));
  }
  const [rule, ...later] = findMatchingRules(view.rules, values);
  const others = later.slice(0, -1);
  const missing = findNamesWithValue(NaN);
  setChildren(getElement("prediction"),
    createHtml("h3", {}, rule.isOtherwise ? "No rule applies, so the prediction is " : `Rule ${rule.number} decides: `, createChip(rule.prediction)),
    rule.groups.length > 0 && createHtml("ul", {}, rule.groups.map((group) => createHtml("li", {}, createGroupLabel(group)))),
    others.length > 0 && createHtml("p", { class: "note" }, "Later rules that also apply: ",
      others.slice(0, 20).map((other) => `${other.number} (${formatPrediction(other.prediction)})`).join(", "), others.length > 20 ? " and more." : "."),
    missing.length > 0 && createHtml("p", { class: "note" }, `Taken as missing: ${missing.length > 8 ? formatCount(missing.length, "field") : missing.join(", ")}.`),
    provenance && !isLearned && createHtml("p", { class: "note" }, "This is the rules' prediction. The model is not in this file, and its prediction may differ."));
}

function showForm() {
  const tested = new Set(view.rules.flatMap((rule) => rule.groups.map((group) => group.feature)));
  const fields = [...features.values()].filter((feature) => tested.has(feature)).map((feature) => {
    if (!inputs.has(feature)) inputs.set(feature, createInput(feature));
    return createHtml("label", {}, createHtml("span", {}, feature.name), inputs.get(feature));
  });
  setChildren(getElement("form"), fields, createHtml("button", { type: "button", click: () => enterCase(new Map()) }, "Clear"));
  showPrediction();
}

function enterCase(values) {
  for (const [feature, input] of inputs) {
    const value = values.get(feature.id) ?? NaN;
    const level = feature.levels.has(value) ? value : OTHER_LEVEL;
    input.value = Number.isNaN(value) ? "" : isNominal(feature) ? level : formatValue(feature, value);
  }
  showPrediction();
}

function showExamples() {
  const withModel = "model" in data.examples[0];
  const rows = data.examples.map((example) => {
    const values = new Map(example.values.map(([id, text]) => [id, Number(text.replace("inf", "Infinity"))]));
    const [rule] = findMatchingRules(chosenRules, values);
    const click = () => {
      enterCase(values);
      getElement("case").scrollIntoView();
    };
    const cells = example.values.map(([id, , level]) => level ?? (Number.isNaN(values.get(id)) ? "?" : formatValue(features.get(id), values.get(id))));
    return [createHtml("button", { type: "button", click }, `Row ${example.row}`), ...(withModel ? [createChip(classes ? example.model : formatRounded(example.model, 6))] : []), ...(findAbsentRequired(values).length > 0 ? ["No prediction", ""] : [createChip(rule.prediction), formatRuleName(rule)]), ...cells];
  });
  const headings = ["Case", ...(withModel ? ["Model"] : []), "Rules", "Decided by", ...data.examples[0].values.map(([id]) => features.get(id).name)];
  setChildren(getElement("examples"), createHtml("h2", {}, withModel ? "Cases on which they differ" : "Cases"),
    createHtml("p", {}, "These are rows of the data. Choose one to put it in the form."), createHtml("div", { class: "card" }, createTable(headings, rows)));
}

function buildInstructions() {
  const sentences = ["Go down the list: the first rule whose conditions all hold gives the prediction."];
  if (data.is_list) sentences.push("A rule cannot be quoted alone: it holds only for cases that no earlier rule takes.");
  if (provenance && decision) sentences.push(`Lift compares the rows of a rule with all ${rowNoun}s: 2× is twice the average.`);
  if (statistics) sentences.push("The bars show each feature's distribution in the data, and the coloured part meets the condition.");
  const hasMissing = statistics?.features.some((profile) => profile.search_rows.at(-1) > 0);
  sentences.push(`A missing value${hasMissing ? " (the bar marked ?)" : ""} fails a condition unless the condition${data.missing_values && " or the line under the rules"} says otherwise.`);
  return sentences.join(" ");
}

function initializePage() {
  setChildren(getElement("title"), document.title);
  setChildren(getElement("missing-values"), data.missing_values && `${data.missing_values}.`);
  setChildren(getElement("how-to-read"), buildInstructions());
  setChildren(getElement("sort"), SORT_ORDERS.map(([name]) => createHtml("option", {}, name)));
  for (const id of ["overview", "method", "method-link"]) getElement(id).hidden = !provenance;
  for (const id of ["differences", "differences-link"]) getElement(id).hidden = !statistics;
  getElement("sizes").hidden = path.length < 2;
  getElement("further").hidden = !provenance?.findings.length;
  showLead(chosenRules);
  showDecision();
  if (provenance) showSections();
  if (provenance) showHeadline(chosenRules);
  if (provenance) showProvenance();
  if (statistics) showDifferences(chosenRules);
  if (path.length > 1) showCurve();
  if (data.examples.length > 0) showExamples();
  showRules();
  showForm();

  getElement("search").addEventListener("input", showFirstRules);
  getElement("sort").addEventListener("change", showFirstRules);
  getElement("more").addEventListener("click", () => {
    view.shown += PAGE_SIZE;
    showRules();
  });
  getElement("form").addEventListener("input", showPrediction);
  getElement("form").addEventListener("submit", (event) => event.preventDefault());
  window.addEventListener("beforeprint", showRulesForPrint);
  window.addEventListener("afterprint", showRules);
}

initializePage();
