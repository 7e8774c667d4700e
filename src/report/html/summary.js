// The summary of the chosen rule set: its metrics, its disagreements with the model, and its provenance.

const MAX_TABLE_ROWS = 6;
const MIN_DISAGREEMENT_COUNT = 5;

function describeTestRows() {
  const rows = formatCount(provenance.rows, rowNoun);
  if (provenance.test_rows === "synthetic") return `${rows}, which stand in for new rows because the model appears to have been trained on the rows given`;
  if (provenance.test_rows === "supplied") return `the ${rows} supplied`;
  if (provenance.test_rows === "latest") return `the latest ${rows} (${provenance.test_period}), held out before the search`;
  if (provenance.test_rows === "none" && provenance.method === "paths") return `the ${rows} counted here`;
  return provenance.test_rows === "none" ? `the ${rows} they were made from` : `${rows} held out before the search`;
}

function showLead(rules) {
  const count = rules.length - 1;
  if (!provenance) {
    const text = "They were written or edited by hand, so they have no metrics here; boxwood score measures them on data.";
    return setChildren(getElement("lead"), `${formatCount(count, "rule")} for ${data.target}. ${text}`);
  }
  const start = count === 1 ? "This rule describes" : `These ${formatCount(count, "rule")} describe`;
  const metric = createHtml("b", {}, classes ? formatPercent(provenance.fidelity) : formatPercent(Math.max(provenance.fidelity, 0)));
  const claim = classes ? ["the same prediction as the model for ", metric, " of "] : [metric, " of the variance in the model's predictions on "];
  const verb = (classes ? "give" : "capture") + (count === 1 ? "s" : "");
  setChildren(getElement("lead"), `${start} how ${provenance.model} predicts ${data.target}. ${count === 1 ? "It" : "They"} ${verb} `, claim, `${describeTestRows()}.`);
  if (isLearned) {
    const score = classes ? ["The prediction is correct for ", metric, " of "] : ["The predictions capture ", metric, " of the variance on "];
    const source = `${formatCount(count, "rule")} for ${data.target}, from ${provenance.model}. `;
    setChildren(getElement("lead"), source, score, `${describeTestRows()}.`);
  }
  const warnings = [...provenance.cautions];
  if (provenance.test_rows === "none" && provenance.method !== "paths") warnings.push("No rows were held out, so these metrics may be optimistic for new rows.");
  setChildren(getElement("warnings"), warnings.map((text) => createHtml("p", { class: "warning" }, createHtml("b", {}, "Warning: "), text)));
}

function showDecision() {
  getElement("decision").hidden = !decision;
  if (!decision) return;
  const { positive, cuts, bands, flag_rate: flagRate } = decision;
  const score = positive === undefined ? "the model's value" : `the model's score for ${positive}`;
  const budget = flagRate ? ` That threshold was chosen to flag at most ${formatPercent(flagRate)} of the rows.` : "";
  const description = bands
    ? [`${score}, in bands: ${bands[0]}`, cuts.map((cut, index) => [", then from ", createHtml("b", {}, String(cut)), ` on ${bands[index + 1]}`]), "."]
    : cuts.length > 0
      ? [`${positive} when ${score} is at least `, createHtml("b", {}, String(cuts[0])), `.${budget}`]
      : `whether the model chooses ${positive} or not.`;
  setChildren(getElement("decision"), createHtml("b", {}, "The decision explained: "), description);
}

function showSections() {
  setChildren(getElement("further-sections"), provenance.findings.map(({ title, note, rows }) => createSection(title, note, rows[0], rows.slice(1))));
}

function showHeadline(rules) {
  const interval = provenance.interval ? `95% interval ${provenance.interval.map(formatPercent).join(" to ")}. ` : classes ? "An estimate for new rows. " : "1 is a perfect match. ";
  const baseline = `A constant prediction would score ${formatFidelity(provenance.constant_fidelity)}.`;
  const usedFeatureCount = new Set(rules.flatMap((rule) => rule.groups.map((group) => group.feature))).size;
  const accuracyTitle = `Agreement with the labels (${classes ? "accuracy" : "R²"})`;
  const title = isLearned ? accuracyTitle : `Agreement with the model (fidelity${classes ? "" : ", R²"})`;
  const tiles = [createTile(formatFidelity(provenance.fidelity), title, interval + baseline)];
  if (provenance.accuracy) {
    const caveat = provenance.model_may_know_test_rows ? ", which is too high if it was trained on them." : ".";
    const [ruleAccuracy, modelAccuracy, majorityAccuracy] = provenance.accuracy;
    const notes = [
      majorityAccuracy !== null && `The majority class scores ${formatPercent(majorityAccuracy)}.`,
      modelAccuracy !== null && `The model itself scores ${formatFidelity(modelAccuracy)} on the same rows${caveat}`,
      provenance.real_rows && `Measured on ${formatCount(provenance.real_rows, "real row")}. The model's own accuracy cannot be measured on its training rows.`,
    ];
    if (!isLearned) tiles.push(createTile(formatFidelity(ruleAccuracy), accuracyTitle, notes.filter(Boolean).join(" ")));
  }
  const size = `${formatCount(data.conditions, "condition")} in all, on ${formatCount(usedFeatureCount, "feature")}.`;
  setChildren(getElement("headline"), tiles, createTile(formatCount(rules.length - 1), rules.length === 2 ? "Rule" : "Rules", size));
}

const createSection = (title, note, headings, rows) =>
  rows.length > 0 && createHtml("div", { class: "card" }, createHtml("h3", {}, title), createHtml("p", { class: "note" }, note), createTable(headings, rows));

const rowsHeading = provenance?.weighted ? "Weighted rows" : "Rows";
const errorHeadings = classes ? [rowsHeading, "Differ", "Fraction"] : [rowsHeading, "RMSE"];
const formatErrorCells = ([rows, error]) =>
  classes ? [formatCount(rows), formatCount(error), formatPercent(error / rows)] : [formatCount(rows), formatRounded(Math.sqrt(error / rows))];

function createClassSection() {
  const rows = provenance.classes.map(([byModel, byRules, byBoth], prediction) =>
    byModel + byRules > 0 && [createChip(prediction), formatCount(byModel), formatPercent(byBoth / byModel), formatPercent(byBoth / byRules)]);
  const note = `Recall: of the rows ${isLearned ? "with this label" : "for which the model predicts this class"}, the fraction for which the rules predict it too. ` +
    "Precision: the same in the opposite direction.";
  return createSection("By class", note, [isLearned ? "Label" : "Model's prediction", rowsHeading, "Recall", "Precision"], rows.filter(Boolean));
}

function createConfusionSection() {
  const rows = statistics.confusions.slice(0, MAX_TABLE_ROWS).map(([byModel, byRules, count]) => [createChip(byModel), createChip(byRules), formatCount(count)]);
  return createSection("By pair of classes", "The most frequent first, with at least 5 rows each.", [isLearned ? "Label" : "Model's prediction", "Rules' prediction", rowsHeading], rows);
}

function createRuleSection(rules) {
  const worst = rules.map((rule, index) => [rule, statistics.decided[index]]).filter(([, [, error]]) => error > 0);
  worst.sort((a, b) => b[1][1] - a[1][1]);
  const rows = worst.slice(0, MAX_TABLE_ROWS).map(([rule, totals]) => [[`${formatRuleName(rule)} `, createChip(rule.prediction)], ...formatErrorCells(totals)]);
  return createSection("By deciding rule", "The rules behind most of the differences, with the rows that each decides.", ["Rule", ...errorHeadings], rows);
}

/** The levels, the ranges of adjacent bins and the missing values of a feature, each with its rows and its error. */
function* enumerateRegions(feature) {
  const { edges, reported } = feature.profile;
  yield { text: "is missing", totals: reported.at(-1) };
  if (isNominal(feature)) {
    for (const { level, bin, name } of getLevelBins(feature)) {
      yield { text: level === OTHER_LEVEL ? "has a rarer value" : `is ${name}`, totals: reported[bin] };
    }
  }
  for (let first = 0; first + 1 < edges.length; first++) {
    let totals = [0, 0];
    for (let end = first + 1; end < edges.length; end++) {
      totals = [totals[0] + reported[end - 1][0], totals[1] + reported[end - 1][1]];
      const tests = [first > 0 && [0, GREATER_EQUAL, edges[first]], end + 1 < edges.length && [0, LESS, edges[end]]];
      yield { tests: tests.filter(Boolean), totals };
    }
  }
}

/** Per feature, the region whose error most exceeds `meanError`. */
function createFeatureSection(meanError) {
  const matches = [];
  for (const feature of features.values()) {
    let best = { excess: 0 };
    for (const region of feature.profile ? enumerateRegions(feature) : []) {
      const [rows, error] = region.totals;
      const excess = (error - meanError * rows) / Math.sqrt(rows);
      const isSignificant = rows >= 10 && error >= Math.max(1.5 * meanError * rows, classes ? MIN_DISAGREEMENT_COUNT : 0);
      if (isSignificant && excess > best.excess) best = { ...region, feature, excess };
    }
    if (best.feature) matches.push(best);
  }
  const rows = matches.sort((a, b) => b.excess - a.excess).slice(0, MAX_TABLE_ROWS).map(({ feature, text, tests, totals }) =>
    [[createHtml("b", {}, feature.name), " ", text ?? tests.map((test) => formatTest(feature, test)).join(" and ")], ...formatErrorCells(totals)]);
  const note = "Where differences are most concentrated. These were picked from many, so small groups may be noise.";
  return createSection("By feature value", note, ["Where", ...errorHeadings], rows);
}

function showDifferences(rules) {
  const error = statistics.decided.reduce((sum, totals) => sum + totals[1], 0);
  const rows = `the ${formatCount(provenance.rows, weightedPrefix + rowNoun)}`;
  const extent = classes
    ? `The rules differ from ${reference} on ${formatCount(error)} of ${rows} (${formatPercent(error / provenance.rows)})${isLearned ? "" : ", and do not explain it there"}.`
    : `On ${rows}, the RMSE of the rules against ${reference} is ${formatRounded(Math.sqrt(error / provenance.rows))}.`;
  if (isLearned) setChildren(getElement("differences-heading"), "Where the rules and the labels differ");
  setChildren(getElement("differences-lead"), error > 0 ? extent : `They agree on all of ${rows}.`);
  setChildren(getElement("disagreements"), classes && [createClassSection(), createConfusionSection()], createRuleSection(rules), createFeatureSection(error / provenance.rows));
}

function showProvenance() {
  const methods = {
    compact: "The model was queried on the real rows and on many synthetic rows near them. Rules were fitted to its predictions, and kept if their gain justified their length.",
    paths: "Each rule is one path through the tree, so together they give the tree's prediction on every row.",
    dimlp: "Rules were built on the model's own thresholds until they matched its prediction on every training row.",
    ruleset: "A strong model was trained, and queried on the real rows and many synthetic rows near them. Rules were fitted to its predictions, and only they were kept.",
    skope: "Small trees were grown on subsamples of the rows. Their leaves that were precise and broad enough on the other rows became rules.",
    brutedl: "Conjunctions of conditions were searched, and for each row the most accurate rule that passed two tests of significance was kept.",
    "brutedl+": "Conjunctions of conditions were searched. The most accurate rule of each row comes first, and other accurate rules follow.",
  };
  const origin = { none: "No rows were held out.", "set aside": "held out before the search", supplied: "supplied separately", synthetic: "synthetic: each mixes the values of several similar real rows", latest: `the latest (${provenance.test_period})` };
  const testRows = provenance.test_rows === "none" ? origin.none : `${formatCount(provenance.rows)}, ${origin[provenance.test_rows]}. They did not influence the rules.`;
  const settings = [["method", provenance.method], ["seed", provenance.seed], ...provenance.options].map((pair) => pair.join(" = "));
  const entries = [
    [isLearned ? "Learned from" : "Model", provenance.model[0].toUpperCase() + provenance.model.slice(1) + "."],
    ...(isLearned ? [] : [["Model's hash", provenance.model_hash + (provenance.model_hash.startsWith("answers") ? " (of its predictions on the data, as it is a black box)" : "")]]),
    ["Method", methods[provenance.method] ?? provenance.method],
    ["Training rows", `${formatCount(provenance.search_rows)}. The bars under each condition show these rows.`],
    ["Test rows", testRows],
    ...(provenance.weighted ? [["Weights", "Fractions, bars and the counts in tables of differences are weighted, with weights that average 1."]] : []),
    ["Settings", `${settings.join(", ")}; boxwood ${provenance.version}.`],
    ["What rules do not say", isLearned ? "They describe what is associated with the outcome in these rows, and not what causes it." : "They describe what the model does, and not what causes the outcome. The model may also use features that no rule names."],
    ["Data in this file", data.examples.length ? `Counts, and ${formatCount(data.examples.length, "row")} of the data.` : "Counts only, and no row of the data. A bar or a group of fewer than 5 rows is left out."],
  ];
  setChildren(getElement("provenance"), entries.map(([term, text]) => [createHtml("dt", {}, term), createHtml("dd", {}, text)]));
}
