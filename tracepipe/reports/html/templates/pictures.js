// Draws the pictures of a section. Their geometry comes from Python, in the types of blocks.py.

const LABEL_CHARACTER_PIXELS = 7;
const labelsOfBoxes = new WeakMap();

// Gives each box the longest label that fits its present width, so that no label is clipped.
const boxLabeller = new ResizeObserver((changes) => {
  for (const { target, contentRect } of changes) {
    const fits = (label) => label.length * LABEL_CHARACTER_PIXELS <= contentRect.width;
    target.textContent = labelsOfBoxes.get(target).find(fits) ?? "";
  }
});

function drawBox([state, left, width, tooltip, labels]) {
  const box = withPercentages(element("span", `box ${state}`), { left, width });
  box.title = tooltip;
  labelsOfBoxes.set(box, labels);
  boxLabeller.observe(box);
  return box;
}

function drawStrip(strip, launchWidth) {
  const look = strip.is_hatched ? "hatched" : launchWidth ? "separated" : "";
  const lane = element("div", `lane ${look}`, ...strip.boxes.map(drawBox));
  return withPercentages(lane, { end: strip.width, "launch-width": launchWidth });
}

function drawAxis(texts) {
  return element("div", "axis", ...texts.map((text) => element("span", "", text)));
}

function drawTimeline({ lanes, axis }) {
  const cells = lanes.flatMap(([title, boxes]) => [element("span", "", title), element("div", "lane", ...boxes.map(drawBox))]);
  return element("div", "timeline", ...cells, drawAxis(axis));
}

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function drawPlot({ points, paths, top, bottom, axis }) {
  const svg = svgElement("svg", { viewBox: `-.5 -6 ${points} 111`, preserveAspectRatio: "none", role: "img" });
  svg.append(...Object.entries(paths).map(([name, d]) => svgElement("path", { class: name, d })));
  return element("div", "plot", element("span", "", top), svg, element("span", "", bottom), drawAxis(axis));
}

function drawLegend({ entries }) {
  return element("p", "legend", ...entries.map(([key, text]) => element("span", "", element("i", `key ${key}`), ` ${text}`)));
}
