const collator = new Intl.Collator("en", { numeric: true });

function compareKeys(a, b) {
  return typeof a === "number" ? a - b : collator.compare(a, b);
}

// Turns a table's headings into buttons that sort `rows` in place and then call `redraw`.
// The first click puts the largest number first, or text in alphabetical order. The next click reverses that.
function enableSorting(table, rows, keyOf, redraw) {
  const headings = [...table.tHead.rows[0].cells];
  for (const [column, heading] of headings.entries()) {
    heading.append(element("button", "", ...heading.childNodes));
    heading.addEventListener("click", () => {
      const isDescending = heading.ariaSort ? heading.ariaSort === "ascending" : heading.classList.contains("n");
      for (const each of headings) each.ariaSort = null;
      heading.ariaSort = isDescending ? "descending" : "ascending";
      rows.sort((a, b) => (isDescending ? -1 : 1) * compareKeys(keyOf(a, column), keyOf(b, column)));
      redraw();
    });
  }
}
