// The histogram under each condition, and the curve of fidelity against size.

const HISTOGRAM = { width: 200, height: 30, gap: 8, missingWidth: 12 };

function formatEdge(feature, value) {
  if (feature.kind === "date") return formatValue(feature, value).slice(0, 10);
  return Math.abs(value) >= 10000 ? compactFormat.format(value) : formatValue(feature, value);
}

function makeBarPath(left, right, fraction) {
  const height = fraction > 0 ? Math.max(1.5, HISTOGRAM.height * fraction) : 0.4;
  return `M${left.toFixed(1)} ${HISTOGRAM.height}v${-height.toFixed(1)}H${right.toFixed(1)}V${HISTOGRAM.height}z`;
}

const createAxisLabel = (x, anchor, text) => createSvg("text", { x, y: HISTOGRAM.height + 12, "text-anchor": anchor }, text);

/** Integer bins of width 1 hold one value each, so a threshold between two integers does not split them. */
function drawOrderedBars(group, width, maxCount, paths) {
  const { edges, search_rows: counts } = group.feature.profile;
  const [first, last] = [edges[0], edges.at(-1)];
  const discrete = edges[1] - first === 1 && group.feature.profile.whole;
  const x = (value) => (width * (Math.min(Math.max(value, first), last) - first)) / (last - first);
  const bounds = discrete ? [] : group.tests.filter((test) => test[1] < IN).map((test) => test[2]);
  bounds.sort((a, b) => a - b);
  for (let bin = 0; bin + 1 < edges.length; bin++) {
    const cuts = [edges[bin], ...bounds.filter((position) => position > edges[bin] && position < edges[bin + 1]), edges[bin + 1]];
    for (let position = 0; position + 1 < cuts.length; position++) {
      const value = discrete ? cuts[position] : (cuts[position] + cuts[position + 1]) / 2;
      const right = x(cuts[position + 1]) - (position + 2 === cuts.length ? 0.8 : 0);
      paths[+matchesGroup(group, value)] += makeBarPath(x(cuts[position]), right, counts[bin] / maxCount);
    }
  }
  const lines = bounds.map((position) => createSvg("line", { class: "bound", x1: x(position), x2: x(position), y1: -2, y2: HISTOGRAM.height + 2 }));
  const half = discrete ? width / (edges.length - 1) / 2 : 0;
  return [
    lines,
    createAxisLabel(half, discrete ? "middle" : "start", formatEdge(group.feature, first)),
    createAxisLabel(width - half, discrete ? "middle" : "end", formatEdge(group.feature, discrete ? last - 1 : last)),
  ];
}

/** The bins of a nominal feature, omitting the "others" bin if it is empty. */
function getLevelBins(feature) {
  const { levels, search_rows: counts } = feature.profile;
  const bins = levels.map((level, bin) => ({ level, bin, name: formatValue(feature, level) }));
  return counts[levels.length] > 0 ? [...bins, { level: OTHER_LEVEL, bin: levels.length, name: "others" }] : bins;
}

function drawNominalBars(group, width, maxCount, paths) {
  const bins = getLevelBins(group.feature);
  const step = width / bins.length;
  const maxCharacters = Math.floor(step / 7);
  return bins.map(({ level, bin, name }, index) => {
    const count = group.feature.profile.search_rows[bin];
    paths[+matchesGroup(group, level)] += makeBarPath(index * step, (index + 1) * step - Math.min(2, step / 4), count / maxCount);
    const shortName = name.length <= maxCharacters ? name : maxCharacters >= 4 ? `${name.slice(0, maxCharacters - 1)}…` : "";
    const area = createSvg("rect", { x: index * step, y: 0, width: step, height: HISTOGRAM.height + 14, fill: "transparent" });
    area.append(createSvg("title", {}, `${name}: ${formatCount(count, "row")}`));
    return [shortName && createAxisLabel((index + 0.5) * step - 1, "middle", shortName), area];
  });
}

function createHistogram(group) {
  if (!group.feature.profile) return null;
  const counts = group.feature.profile.search_rows;
  const maxCount = counts.reduce((a, b) => Math.max(a, b), 1);
  const missing = counts.at(-1);
  const width = HISTOGRAM.width - (missing > 0 ? HISTOGRAM.gap + HISTOGRAM.missingWidth : 0);
  const paths = ["", ""];
  const marks = (isNominal(group.feature) ? drawNominalBars : drawOrderedBars)(group, width, maxCount, paths);
  if (missing > 0) {
    paths[+matchesGroup(group, NaN)] += makeBarPath(width + HISTOGRAM.gap, HISTOGRAM.width, missing / maxCount);
    marks.push(createAxisLabel(HISTOGRAM.width - HISTOGRAM.missingWidth / 2, "middle", "?"));
  }
  const shapes = [createSvg("path", { class: "fails", d: paths[0] }), createSvg("path", { class: "passes", d: paths[1] })];
  const box = `0 0 ${HISTOGRAM.width} ${HISTOGRAM.height + 14}`;
  return createSvg("svg", { class: "histogram", viewBox: box, "aria-hidden": "true" }, shapes, marks);
}

/** Size is counted in conditions, on a logarithmic scale. `onSelect` receives the index of a point. */
function createCurveChart(path, selected, onSelect, width) {
  const [left, right, top, bottom] = [44, width - 16, 22, 142];
  const fidelities = path.map((point) => point.fidelity);
  // The axis spans at least 0.05, so that a difference of one or two rows is not exaggerated.
  const ticks = computeTicks(Math.min(...fidelities, Math.max(...fidelities) - 0.05), Math.max(...fidelities));
  const sizes = path.map((point) => Math.log(1 + point.conditions));
  const [minimum, maximum] = [Math.min(...sizes), Math.max(...sizes)];
  const x = (index) => left + 14 + ((right - left - 22) * (sizes[index] - minimum)) / (maximum - minimum || 1);
  const y = (value) => bottom - ((bottom - top) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
  const grid = ticks.map((tick) => [
    createSvg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
    createSvg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, classes ? `${formatRounded(100 * tick)}%` : formatRounded(tick)),
  ]);
  let lastLabelX = -Infinity;
  const points = path.map((point, index) => {
    const name = `${formatCount(point.rules, "rule")}, ${formatCount(point.conditions, "condition")}: ${formatFidelity(point.fidelity)}`;
    const keydown = (event) => {
      const move = { ArrowLeft: -1, ArrowRight: 1, Enter: 0, " ": 0 }[event.key];
      if (move === undefined) return;
      event.preventDefault();
      if (path[index + move]) onSelect(index + move);
    };
    const centre = { cx: x(index), cy: y(point.fidelity) };
    const attributes = { role: "button", tabindex: 0, "aria-label": name, "aria-pressed": index === selected };
    const hasRoom = x(index) - lastLabelX > 28;
    if (hasRoom) lastLabelX = x(index);
    return [
      hasRoom && createSvg("text", { x: x(index), y: bottom + 19, "text-anchor": "middle" }, formatCount(point.conditions)),
      createSvg("g", { ...attributes, click: () => onSelect(index), keydown }, createSvg("title", {}, name),
        createSvg("circle", { ...centre, r: 12, fill: "transparent" }), createSvg("circle", { ...centre, class: "dot", r: index === selected ? 6.5 : 4.5 })),
    ];
  });
  const selectedPoint = path[selected];
  const labelPosition = { x: Math.min(Math.max(x(selected), left + 50), right - 45), y: y(selectedPoint.fidelity) - 13 };
  return createSvg("svg", { viewBox: `0 0 ${width} ${bottom + 38}`, role: "group", "aria-label": "Size against agreement" }, grid,
    createSvg("polyline", { class: "line", points: path.map((point, index) => `${x(index)},${y(point.fidelity)}`).join(" ") }), points,
    createSvg("text", { ...labelPosition, class: "selected", "text-anchor": "middle" }, `${formatCount(selectedPoint.rules, "rule")}: ${formatFidelity(selectedPoint.fidelity)}`),
    createSvg("text", { x: (left + right) / 2, y: bottom + 36, "text-anchor": "middle" }, "total number of conditions"));
}
