// An explanation of an image or of a rule.

const { width, height, metrics, images } = data;

function createImageView(image, label, ...marks) {
  const frame = { class: "view", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label };
  return createSvg("svg", frame, createSvg("image", { href: images[image], width, height }), marks);
}

function createOutline({ box: [x, y, right, bottom], colour }) {
  const bounds = { x, y, width: right - x, height: bottom - y };
  return [createSvg("rect", { ...bounds, class: "edge" }), createSvg("rect", { ...bounds, class: colour })];
}

/** Inside a large square's corner, and beside a small one. */
function createNumberLabel({ box: [x, y, right] }, index) {
  const size = width / 22;
  const left = right - x > 2 * size ? x + size / 4 : right + size < width ? right + size / 5 : x - 0.8 * size;
  return createSvg("text", { x: left, y: Math.min(y + size, height - 1), style: `font-size: ${size}px` }, String(index + 1));
}

const createFigure = (imageView, caption) => createHtml("figure", { class: "card" }, imageView, createHtml("figcaption", { class: "note" }, caption));

function createSquareRow(square, index) {
  const createPatches = (imageIndices, alt) => createHtml("div", { class: "patches" }, imageIndices.map((imageIndex) => createHtml("img", { src: images[[imageIndex, ...square.box].join("-")], alt })));
  const description = createHtml("p", { class: square.colour }, createHtml("b", {}, `${index + 1}. ${square.text}`), createHtml("br", {}), createHtml("span", { class: "note" }, square.place));
  return createHtml("div", { class: "square" }, description, createPatches(square.clearest, "A patch that meets it"), createPatches(square.opposite, "A patch that fails it"));
}

function createConditionCard(condition) {
  const { squares } = condition;
  const header = createHtml("header", {}, createHtml("h3", {}, condition.text), createHtml("p", { class: "note" }, `${condition.source} ${condition.note}`));
  if (squares.length === 0) return createHtml("section", { class: "card condition" }, header);
  const headings = ["Lower rule", "Training patches that meet it most clearly", "Those that fail it most clearly"];
  const heading = createHtml("div", { class: "square" }, headings.map((text) => createHtml("p", { class: "note" }, text)));
  const imageView = createImageView(condition.example ?? "picture", "The squares of this condition", squares.map(createOutline), squares.map(createNumberLabel));
  return createHtml("section", { class: "card condition" }, header, createHtml("div", {}, imageView), createHtml("div", {}, heading, squares.map(createSquareRow)));
}

setChildren(getElement("headline"), data.headline);
setChildren(getElement("rule"), data.text);
setChildren(getElement("note"), data.note);
setChildren(getElement("warnings"), data.cautions.map((text) => createHtml("p", { class: "warning" }, text)));
setChildren(getElement("legend"), data.legend);
setChildren(getElement("conditions"), data.conditions.map(createConditionCard));
if ("picture" in images) {
  const squares = data.conditions.flatMap((condition) => condition.squares);
  const [squaresCaption, heatCaption] = data.captions;
  setChildren(getElement("images"), createFigure(createImageView("picture", squaresCaption, squares.map(createOutline)), squaresCaption), createFigure(createImageView("heat", heatCaption), heatCaption));
}
setChildren(getElement("scope"), data.scope);
setChildren(
  getElement("metrics"),
  createTile(formatPercent(metrics.fidelity), "Fidelity", `How often the rules alone match the stack's prediction. A constant prediction has ${formatPercent(metrics.constant)}.`),
  createTile(formatPercent(metrics.agreement), "Agreement", "How often the stack matches the network's prediction."),
  createTile(formatPercent(metrics.ruleAccuracy), "Rule accuracy", `How often the rules are correct. The network has ${formatPercent(metrics.networkAccuracy)}.`),
);
