// Fills in the study's page.

const MAX_RANKED_ROWS = 100;
const CHART_WIDTH = Math.min(500, document.body.clientWidth - 60);
const createChip = (colour, text) => createHtml("span", { class: `chip ${colour}` }, text);
const createSubsetChip = (names) => createChip(getSubsetClass(names.length), formatCount(names.length, "feature"));
const formatMetricMean = (result, metric) => formatMetric(result.metrics[metric].mean);

/** Nested lists, with a line for each side of a split. */
function createTreeList({ branches }) {
  const lists = [createHtml("ul", { class: "outline" })];
  for (const { depth, rows, right: correctCount, if: test, then: prediction } of branches) {
    const group = data.groups.includes(prediction) ? data.groups.indexOf(prediction) : data.groups.length - 1;
    const isLeaf = prediction !== undefined;
    const leaf = isLeaf && createHtml("span", { class: "leaf" }, createChip(`colour-${group}`, prediction),
      createHtml("span", { class: "note" }, `${formatPercent(correctCount / rows)} of ${formatCount(rows)}`));
    const item = createHtml("li", {}, createHtml("div", {}, createHtml("span", { class: "test" }, test), leaf));
    lists[depth].append(item);
    if (!isLeaf) item.append((lists[depth + 1] = createHtml("ul", {})));
  }
  return lists[0];
}

const countLeaves = (tree) => tree.branches.filter((branch) => "then" in branch).length;
const formatLeafCount = (tree) => (countLeaves(tree) === 1 ? "1 leaf" : `${formatCount(countLeaves(tree))} leaves`);

function showOverview() {
  const { best, smallest, tree, metric } = data;
  setChildren(getElement("title"), document.title);
  setChildren(getElement("lead"), `How few of ${formatCount(data.inclusion.length, "feature")}, and how small a model, predict ` +
    `${data.target} about as well as the best? Measured on ${formatCount(data.rows, "row")}.`);
  setChildren(getElement("warnings"), data.failures.map((text) => createHtml("p", { class: "warning" }, text)));
  const createResultTile = (result, title) => createTile(formatMetricMean(result, metric), title, `${data.labels[metric]} of ${result.title}`);
  const isBest = smallest.title === best.title;
  setChildren(getElement("headline"),
    isBest ? createResultTile(best, "The best model, with no smaller one close to it")
      : [createResultTile(smallest, "The smallest model not clearly worse than the best"), createResultTile(best, "The best model")],
    smallest.leaves === null && createResultTile(tree, "The smallest tree not clearly worse than the best tree"));
  setChildren(getElement("conclusion"), data.conclusion.map((text) => createHtml("p", {}, text)));
  setChildren(getElement("chosen"), createHtml("h3", {}, `The chosen tree: ${tree.title}`),
    createHtml("p", { class: "note" }, `Trained on all rows, it has ${formatLeafCount(tree)}. Each shows its class, and that class's fraction of its rows.`),
    createTreeList(tree));
}

function showFeatures() {
  setChildren(getElement("subsets-lead"), data.method.subsets);
  setChildren(getElement("subsets"), data.subsets.map((names, index) => {
    const added = names.slice(data.subsets[index - 1]?.length ?? 0);
    const more = added.length > 30 ? ` and ${formatCount(added.length - 30)} more` : "";
    return createHtml("li", {}, createSubsetChip(names), index > 0 ? " also " : " ", added.slice(0, 30).join(", "), more);
  }));

  const { features } = data.ranking;
  const smaller = data.ranked_in_folds ? data.subsets.slice(0, -1) : [];
  const fractions = new Map(data.inclusion.map((entry) => [entry.feature, entry.shares]));
  const getTier = (rank) => data.subsets.findIndex((names) => rank <= names.length) + 3 - data.subsets.length;
  const rows = features.slice(0, MAX_RANKED_ROWS).map(({ feature, mean_rank, ranks, scores }) => [
    feature,
    createHtml("b", {}, mean_rank.toFixed(1)),
    ...Object.entries(ranks).map(([measure, rank]) =>
      createHtml("span", { class: `rank tier-${getTier(rank)}`, title: `${measure} ${formatRounded(scores[measure] ?? Infinity, 4)}` }, rank)),
    ...smaller.map((_, index) => formatPercent(fractions.get(feature)[index])),
  ]);
  const headings = ["Feature", "Mean", ...Object.keys(features[0].ranks), ...smaller.map((names) => `In top ${names.length}`)];
  setChildren(getElement("ranking"), createTable(headings, rows));
  setChildren(getElement("ranking-note"), "Darker cells are in a smaller subset. ",
    smaller.length > 0 && "“In top” is the fraction of training folds that put the feature in that subset. ",
    features.length > rows.length && `These are the first ${rows.length} of ${formatCount(features.length, "feature")}.`);
}

function showDistributions() {
  const isTruncated = data.distributions.length < data.inclusion.length;
  setChildren(getElement("distributions-lead"), isTruncated && `These are the first ${data.distributions.length} features. `,
    "In a mosaic, a value is as wide as its fraction of the rows. A curve shows where the rows of one class lie.");
  setChildren(getElement("class-legend"), data.groups.map((name, index) => createChip(`colour-${index}`, `${name}: ${formatCount(data.group_rows[index], "row")}`)));
  setChildren(getElement("distributions"), data.distributions.map((distribution) => {
    const missing = !distribution.mosaic && distribution.missing > 0 && createHtml("span", { class: "note" }, ` ${formatCount(distribution.missing)} missing`);
    return createHtml("div", { class: "card" }, createHtml("h3", {}, distribution.feature, missing), (distribution.mosaic ? createMosaicChart : createDensityChart)(distribution));
  }));
}

function createBoxCard(results, initialMetric) {
  const plot = createHtml("div", {});
  const options = Object.entries(data.labels).map(([metric, name]) => createHtml("option", { value: metric }, name));
  const drawPlot = () => setChildren(plot, createBoxChart(results, metricSelect.value, CHART_WIDTH));
  const metricSelect = createHtml("select", { "aria-label": "Metric", change: drawPlot }, options);
  metricSelect.value = initialMetric;
  drawPlot();
  return createHtml("div", { class: "card" }, metricSelect, plot);
}

function showClassifiers() {
  const results = data.comparison.filter((result) => result.max_depth === null);
  getElement("classifiers").hidden = getElement("classifiers-link").hidden = results.length === 0;
  if (results.length === 0) return;
  const over = data.spread_over === "repeats" ? "the repeats' means" : "the folds";
  setChildren(getElement("comparison-lead"), data.method.comparison, ` A box holds the middle half of ${over}, and its whiskers all of them.`);
  setChildren(getElement("boxes"), ["accuracy", "auc"].map((metric) => createBoxCard(results, metric)));
  const metrics = Object.keys(data.labels);
  const rows = results.map((result) => [result.classifier, result.features, ...metrics.map((metric) => formatMetricMean(result, metric))]);
  setChildren(getElement("metrics"), createTable(["classifier", "features", ...Object.values(data.labels)], rows));
}

function showTrees() {
  const names = { cart: "CART", ctree: "Ctree" };
  setChildren(getElement("curves-lead"), data.method.curves,
    " The splits share their rows, so an interval shows only the noise of splitting. A filled dot is its curve's highest.");
  setChildren(getElement("curves"), Object.entries(names).map(([learner, name]) =>
    createHtml("div", { class: "card" }, createHtml("h3", {}, `AUC of ${name}`), createDepthChart(learner, CHART_WIDTH))));
  // A row of cards for each subset, with the two learners side by side.
  setChildren(getElement("best-trees"), [...data.peaks].sort((a, b) => a.features - b.features).map((tree) => {
    const note = createHtml("span", { class: "note" }, ` ${formatLeafCount(tree)}, AUC ${formatMetricMean(tree, "auc")}`);
    return createHtml("details", { class: "card", ...(countLeaves(tree) <= 16 && { open: "" }) },
      createHtml("summary", {}, tree.title, note), createTreeList(tree));
  }));
}

for (const legend of document.querySelectorAll(".subset-legend")) setChildren(legend, data.subsets.map(createSubsetChip));
window.addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((part) => (part.open = true)));
showOverview();
showFeatures();
showDistributions();
showClassifiers();
showTrees();
