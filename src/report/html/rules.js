// Parsing, evaluation and formatting of rules.

const [LESS, LESS_EQUAL, GREATER, GREATER_EQUAL, IN, NOT_IN, IS_MISSING, IS_NOT_MISSING] = [0, 1, 2, 3, 4, 5, 6, 7];
const OPERATOR_SYMBOLS = ["<", "≤", ">", "≥"];
const OTHER_LEVEL = -1;

const { classes, record: provenance, overview: statistics, decision } = data;
const features = new Map(data.features.map((feature) => [feature.id, { ...feature, levels: new Map(feature.levels) }]));
for (const profile of statistics?.features ?? []) features.get(profile.feature).profile = profile;

const isNominal = (feature) => feature.kind === "category" || feature.kind === "boolean";

/** A missing value is NaN, and a level is its code. */
function evaluateTest([, op, bound, orMissing], value) {
  if (Number.isNaN(value)) return orMissing > 0 || op === IS_MISSING;
  if (op === IN || op === NOT_IN) return bound.includes(value) === (op === IN);
  if (op >= IS_MISSING) return op === IS_NOT_MISSING;
  return [value < bound, value <= bound, value > bound, value >= bound][op];
}

const matchesGroup = (group, value) => group.tests.every((test) => evaluateTest(test, value));

/** Each rule has its tests grouped by feature. The last rule is "otherwise". */
function parseRules(list) {
  return list.map(([tests, prediction, covered, decided, quality, weight, rates, decidedWeight, decidedError], position) => {
    const groups = new Map();
    for (const test of tests) {
      if (!groups.has(test[0])) groups.set(test[0], { feature: features.get(test[0]), tests: [] });
      groups.get(test[0]).tests.push(test);
    }
    const isOtherwise = position === list.length - 1;
    const meanQuality = classes ? quality / weight : Math.sqrt(quality / weight);
    const meanError = decidedError / decidedWeight;
    const decidedMeanQuality = classes ? 1 - meanError : Math.sqrt(meanError);
    return { number: position + 1, isOtherwise, groups: [...groups.values()], prediction, covered, decided, weight, meanQuality, decidedMeanQuality, rates };
  });
}

/** `values` maps a feature's id to its value. */
const findMatchingRules = (rules, values) =>
  rules.filter((rule) => rule.groups.every((group) => matchesGroup(group, values.get(group.feature.id) ?? NaN)));

function formatValue(feature, value) {
  if (isNominal(feature)) return feature.levels.get(value) || '""';
  const date = new Date(1000 * value);
  if (feature.kind !== "date" || Number.isNaN(date.getTime())) return String(value).replace(/^-/, "−");
  return date.toISOString().replace(/(T00:00:00)?\.000Z$|Z$/, "").replace("T", " ");
}

function formatTest(feature, [, op, bound]) {
  if (op >= IS_MISSING) return op === IS_MISSING ? "is missing" : "is not missing";
  if (op < IN) {
    const words = feature.kind === "date" ? ["is before", "is not after", "is after", "is not before"] : OPERATOR_SYMBOLS;
    return `${words[op]}\u00a0${formatValue(feature, bound)}`;
  }
  const names = bound.map((level) => formatValue(feature, level));
  const last = names.pop();
  if (feature.ordered && op === IN && names.length > 1 && bound.at(-1) - bound[0] === names.length) return `is from ${names[0]} to ${last}`;
  if (names.length === 0) return (op === IN ? "is " : "is not ") + last;
  return op === IN ? `is ${names.join(", ")} or ${last}` : `is neither ${names.join(", ")} nor ${last}`;
}

function formatGroup(group) {
  const [lower, upper] = group.tests;
  const isOneValue = group.tests.length === 2 && lower[1] === GREATER_EQUAL && upper[1] === LESS_EQUAL && lower[2] === upper[2];
  const text = isOneValue ? `is ${formatValue(group.feature, lower[2])}` : group.tests.map((test) => formatTest(group.feature, test)).join(" and ");
  return matchesGroup(group, NaN) && group.tests.some((test) => test[3] === 1) ? `${text}, or is missing` : text;
}

const createGroupLabel = (group) => [createHtml("b", {}, group.feature.name), " ", formatGroup(group)];
const formatPrediction = (prediction) => (classes ? (classes[prediction] ?? "another class") : String(prediction));
const getColourClass = (prediction) => (classes ? `colour-${prediction % 8}` : "colour-1");
const createChip = (prediction) => createHtml("span", { class: `chip ${getColourClass(prediction)}` }, formatPrediction(prediction));
const formatRuleName = (rule) => (rule.isOtherwise ? "Otherwise" : `Rule ${rule.number}`);
const formatFidelity = (value) => (classes ? formatPercent(value) : (value < 1 ? Math.min(value, 0.999) : 1).toFixed(3));
/** Rules from a rule learner describe no model. Their metrics are computed against the labels. */
const isLearned = provenance?.is_learned === true;
const reference = isLearned ? "the labels" : "the model";
const rowNoun = { none: "row", synthetic: "synthetic row" }[provenance?.test_rows] ?? "test row";
const weightedPrefix = provenance?.weighted ? "weighted " : "";

/** The names of the features that a case must have to get a prediction, and lacks. */
const findAbsentRequired = (values) =>
  data.required.filter((id) => values.has(id) && Number.isNaN(values.get(id))).map((id) => features.get(id).name);
