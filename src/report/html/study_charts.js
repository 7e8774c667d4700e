// Mosaic, density and box plots, and the curves of AUC against depth.

const makeScale = (low, high, from, to) => (value) => from + ((to - from) * (value - low)) / (high - low);
const truncateText = (text, maxCharacters) => (text.length <= maxCharacters ? text : `${text.slice(0, Math.max(maxCharacters - 1, 1))}…`);
const sumValues = (values) => values.reduce((a, b) => a + b, 0);
const formatMetric = (value) => value.toFixed(3);
const createLabel = (x, y, anchor, text, attributes = {}) => createSvg("text", { x, y, "text-anchor": anchor, ...attributes }, text);
const createChart = (width, height, name, ...marks) =>
  createSvg("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": name }, marks);
const formatPoints = (points) => points.map(([x, y]) => `${x.toFixed(1)},${y.toFixed(1)}`).join(" ");

/** Blue is all of the features, green the next subset, and red the smallest of three. */
const getSubsetClass = (size) => `subset-${3 - data.subsets.length + data.subsets.findIndex((names) => names.length === size)}`;

/** The axis spans at least 0.05, so that a difference of one or two rows is not exaggerated. */
const computeMetricTicks = (values) => computeTicks(Math.min(...values, Math.max(...values) - 0.05), Math.max(...values));

/** A level's width is its fraction of the rows, and a class's height its fraction of the level. */
function createMosaicChart({ feature, mosaic }) {
  const [width, height, gap, characterWidth] = [320, 130, 2, 6.4];
  const perRow = (width - gap * (mosaic.length - 1)) / data.rows;
  const labelEnds = [0, 0, 0, 0]; // labels take several lines, so that narrow neighbours have room
  let left = 0;
  const columns = mosaic.map(({ name, rows }) => {
    const total = sumValues(rows);
    const [x, columnWidth] = [left, total * perRow];
    left += columnWidth + gap;
    let y = 0;
    const cells = rows.map((count, group) => {
      const cellHeight = (height * count) / total;
      const title = `${name}: ${formatCount(count, "row")} of ${data.groups[group]} (${formatPercent(count / total)})`;
      y += cellHeight;
      const fits = cellHeight >= 14 && columnWidth >= characterWidth * formatCount(count).length + 6;
      return createSvg("g", { class: `colour-${group}` }, createSvg("title", {}, title),
        createSvg("rect", { class: "cell", x, y: y - cellHeight, width: Math.max(columnWidth, 0.5), height: cellHeight }),
        fits && createLabel(x + columnWidth / 2, y - cellHeight / 2 + 4, "middle", formatCount(count), { class: "inside" }));
    });
    const text = truncateText(name, Math.max(18, Math.floor(columnWidth / characterWidth)));
    const half = (text.length * characterWidth) / 2;
    const middle = Math.min(Math.max(x + columnWidth / 2, half), width - half);
    const line = labelEnds.findIndex((end) => middle - half >= end);
    if (line < 0) return cells;
    labelEnds[line] = middle + half + 6;
    return [cells, createLabel(middle, height + 15 * (line + 1), "middle", text),
      createSvg("line", { class: "leader", x1: x + columnWidth / 2, x2: x + columnWidth / 2, y1: height, y2: height + 4 + 15 * line })];
  });
  const plot = createChart(width, height + 4 + 15 * labelEnds.filter((end) => end > 0).length, `Mosaic plot of ${feature} by class`, columns);
  plot.prepend(...plot.querySelectorAll(".leader")); // behind the labels
  return plot;
}

function formatAxisTick(value, step, dates) {
  if (dates) return new Date(1000 * value).toISOString().slice(...(step < 86400 ? [11, 16] : [0, 10]));
  const isRound = step >= Math.abs(value) / 1000;
  return Math.abs(value) >= 10000 && isRound ? compactFormat.format(value) : formatRounded(value, 12);
}

function createDensityChart({ feature, densities, dates, range: [low, high] }) {
  const [width, height] = [320, 130];
  const x = makeScale(low, high, 0, width);
  const y = makeScale(0, Math.max(...densities.flat()) || 1, height, 2);
  if (!Number.isFinite(high - low)) return createHtml("p", { class: "note" }, "Its values are too far apart to be drawn.");
  const ticks = computeTicks(low, high);
  const axis = ticks.filter((tick) => tick >= low && tick <= high).map((tick) => {
    const anchor = x(tick) < 20 ? "start" : x(tick) > width - 20 ? "end" : "middle";
    return [
      createSvg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: 0, y2: height + 3 }),
      createLabel(x(tick), height + 15, anchor, formatAxisTick(tick, ticks[1] - ticks[0], dates)),
    ];
  });
  const curves = densities.map((density, group) => {
    const points = formatPoints(density.map((value, index) => [(width * index) / (density.length - 1), y(value)]));
    return density.length > 0 && createSvg("g", { class: `colour-${group}` }, createSvg("title", {}, data.groups[group]),
      createSvg("polygon", { class: "area", points: `0,${height} ${points} ${width},${height}` }), createSvg("polyline", { class: "line", points }));
  });
  return createChart(width, height + 19, `Density of ${feature} by class`, axis, curves);
}

/** A band for each classifier, with a box for each subset. Whiskers reach the minimum and the maximum. */
function createBoxChart(results, metric, width) {
  const names = [...new Set(results.map((result) => result.classifier))];
  const maxCharacters = Math.min(Math.max(...names.map((name) => name.length)), Math.floor(width / 18));
  const [left, right, top, pitch] = [7 * maxCharacters + 20, width - 14, 20, 11];
  const band = pitch * data.subsets.length + 10;
  const bottom = top + band * names.length;
  const ticks = computeMetricTicks(results.flatMap((result) => result.metrics[metric].quartiles));
  const x = makeScale(ticks[0], ticks.at(-1), left, right);
  const bands = names.map((name, index) => [
    index % 2 === 0 && createSvg("rect", { class: "band", x: 0, y: top + index * band, width, height: band }),
    createLabel(4, top + (index + 0.5) * band + 4, "start", [truncateText(name, maxCharacters), createSvg("title", {}, name)], { class: "name" }),
  ]);
  const grid = ticks.map((tick) => [
    createSvg("line", { class: "grid", x1: x(tick), x2: x(tick), y1: top - 3, y2: bottom + 3 }),
    [top - 7, bottom + 16].map((y) => createLabel(x(tick), y, "middle", formatRounded(tick))),
  ]);
  const boxes = results.map(({ classifier, features, metrics }) => {
    const [minimum, lowerQuartile, median, upperQuartile, maximum] = metrics[metric].quartiles.map(x);
    const subsetIndex = data.subsets.findIndex((subset) => subset.length === features);
    const y = top + band * names.indexOf(classifier) + 5 + pitch * (subsetIndex + 0.5);
    const title = `${classifier} on ${formatCount(features, "feature")}: mean ${formatMetric(metrics[metric].mean)}`;
    return createSvg("g", { class: getSubsetClass(features) }, createSvg("title", {}, title),
      createSvg("path", { class: "whisker", d: `M${minimum} ${y}H${lowerQuartile}M${upperQuartile} ${y}H${maximum}` }),
      createSvg("rect", { class: "box", x: lowerQuartile, y: y - 4, width: upperQuartile - lowerQuartile, height: 8 }),
      createSvg("path", { class: "line", d: `M${median} ${y - 4.5}v9` }));
  });
  return createChart(width, bottom + 20, `Box plots of ${data.labels[metric]}`, bands, grid, boxes);
}

/** All learners' charts share one scale. */
function createDepthChart(learner, width) {
  const [left, right, top, bottom] = [40, width - 8, 8, 220];
  const getInterval = (point) => point.metrics.auc.interval.map((end) => Math.min(Math.max(end, 0), 1));
  const ticks = computeMetricTicks(data.curves.flatMap(getInterval));
  const depths = [...new Set(data.curves.map((point) => point.max_depth))];
  const x = makeScale(0.5, depths.length + 0.5, left, right);
  const y = makeScale(ticks[0], ticks.at(-1), bottom, top);
  const grid = ticks.map((tick) => [
    createSvg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
    createLabel(left - 6, y(tick) + 4, "end", formatRounded(tick)),
  ]);
  const curves = data.peaks.filter((bestTree) => bestTree.classifier === learner).map((bestTree, subsetIndex, all) => {
    const points = data.curves.filter((point) => point.classifier === learner && point.features === bestTree.features);
    const getX = (point) => x(point.max_depth + 0.1 * (subsetIndex - (all.length - 1) / 2));
    const marks = points.map((point) => {
      const { mean } = point.metrics.auc;
      const [low, high] = getInterval(point);
      const title = `Depth ${point.max_depth}, ${formatCount(point.features, "feature")}: ${formatMetric(mean)} ` +
        `(${formatMetric(low)} to ${formatMetric(high)}), ${point.leaves.toFixed(1)} leaves`;
      const pointX = getX(point);
      return createSvg("g", {}, createSvg("title", {}, title),
        createSvg("path", { class: "whisker", d: `M${pointX} ${y(low)}V${y(high)}M${pointX - 3} ${y(low)}h6M${pointX - 3} ${y(high)}h6` }),
        createSvg("circle", { class: point.max_depth === bestTree.max_depth ? "dot best" : "dot", cx: pointX, cy: y(mean), r: 3.5 }));
    });
    const line = formatPoints(points.map((point) => [getX(point), y(point.metrics.auc.mean)]));
    return createSvg("g", { class: getSubsetClass(bestTree.features) }, createSvg("polyline", { class: "line", points: line }), marks);
  });
  const step = Math.ceil(depths.length / 12);
  const axis = depths.filter((depth) => depth % step === 0).map((depth) => createLabel(x(depth), bottom + 17, "middle", depth));
  return createChart(width, bottom + 38, `AUC of ${learner} against depth`, grid, axis, curves,
    createLabel((left + right) / 2, bottom + 35, "middle", "maximum depth"));
}
