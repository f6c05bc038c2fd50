// Unpacks what packing.py embedded, and returns the parts by their anchors.
async function unpackParts(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate-raw"));
  const lines = (await new Response(stream).text()).split("\n").filter(Boolean);
  return new Map(lines.map((line) => JSON.parse(line)).map((part) => [part.anchor, part]));
}

const NO_ROOM = "The table of ranks was left out, to keep this file under 5 MB.";

// Each type of block in blocks.py has a function that draws it.
const blockDrawers = {
  heading: ({ text }) => element("h4", "", text),
  note: ({ text }) => element("p", "quiet", text),
  message: ({ severity, tone, text }) => element("p", `message ${tone}`, element("span", "tag", severity), ` ${text}`),
  include: ({ anchor }, parts) => element("div", "", ...(parts.has(anchor) ? drawBlocks(parts.get(anchor), parts) : [NO_ROOM])),
  table: drawTable,
  legend: drawLegend,
  plot: drawPlot,
  timeline: drawTimeline,
};

function drawBlocks(part, parts) {
  return part.blocks.map((block) => blockDrawers[block.type](block, parts));
}

function drawSummary({ status, tone, title, facts, alerts }) {
  const words = [element("span", `tag ${tone}`, status), element("b", "", title), element("span", "quiet", facts)];
  words.push(...alerts.map(([alertTone, text]) => element("span", `alert ${alertTone}`, text)));
  return element("summary", "", ...words.flatMap((word) => [word, " "]));
}

// A section's body is drawn when it first opens, which keeps a page of thousands of benchmarks quick.
function openSection(section, parts) {
  section.open = true;
  if (section.querySelector(".body")) return;
  const permalink = element("p", "permalink", link(section.id, "Link to this section"));
  section.append(element("div", "body", ...drawBlocks(parts.get(section.id), parts), permalink));
}

function drawSection(part, parts) {
  const section = element("details", "benchmark", drawSummary(part.summary));
  section.id = part.anchor;
  section.addEventListener("toggle", () => section.open && openSection(section, parts));
  if (part.is_open) openSection(section, parts);
  return section;
}
