// Starts the page of an analysis: sorting, the sections, the filter and links.
const overview = document.getElementById("benchmarks");
const overviewRows = [...overview.tBodies[0].rows];
const cellKey = (cell) => ("key" in cell.dataset ? Number(cell.dataset.key) : cell.textContent);
enableSorting(overview, overviewRows, (row, at) => cellKey(row.cells[at]), () => fill(overview.tBodies[0], overviewRows));

const parts = await unpackParts(document.getElementById("section-data").textContent);
const sections = [...parts.values()].filter((part) => part.summary).map((part) => drawSection(part, parts));
fill(document.getElementById("sections"), sections);

// A section that was left out for lack of room cannot be linked to.
for (const each of document.querySelectorAll("a[href]")) {
  if (!parts.has(each.hash.slice(1))) each.removeAttribute("href");
}

// A row and its section are filtered by the same words: the name, the status and the findings.
function searchedText(item) {
  const words = (item.querySelector("summary") ?? item).querySelectorAll("a, b, .tag, .alert");
  const rank = item.querySelector(".rank")?.textContent;
  return [...words].map((word) => word.textContent).join(" ") + (rank ? ` rank ${rank}` : "");
}
const clearFilter = enableFilter([overviewRows, sections], searchedText);

function showSection(hash) {
  const section = document.getElementById(hash.slice(1));
  if (!sections.includes(section)) return;
  if (section.hidden) clearFilter();
  openSection(section, parts);
  section.scrollIntoView();
}
addEventListener("hashchange", () => showSection(location.hash));
// A second click on the same link does not change the address, but must reopen a section that was closed.
addEventListener("click", ({ target }) => target.hash === location.hash && showSection(target.hash));
showSection(location.hash);
