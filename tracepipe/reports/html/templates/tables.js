// Draws the tables of a section. Each type of column in blocks.py has a function that fills one of its cells.
const cellFillers = {
  names(cell, column, row) {
    const label = column.cells[row];
    const fullName = column.full_names?.[row] ?? label;
    const code = element("code", "", label);
    cell.append(fullName === label ? code : element("details", "", element("summary", "", code), element("code", "", fullName)));
    if (column.notes?.[row]) cell.append(element("small", "", column.notes[row]));
  },
  texts(cell, column, row) {
    cell.append(column.links ? link(column.links[row], column.cells[row]) : column.cells[row]);
    if (column.full_bar) withPercentages(cell, { end: (100 * column.keys[row]) / column.full_bar }).classList.add("with-bar");
  },
  strips(cell, column, row) {
    cell.append(drawStrip(column.strips[column.cells[row]], column.launch_width));
  },
  bars(cell, column, row) {
    cell.append(withPercentages(element("div"), { recorded: column.cells[row], corrected: column.corrected[row] }));
  },
};

function columnClasses(column) {
  return [column.type === "names" ? "name" : column.type, column.is_number && "n", column.is_main && "main"].filter(Boolean).join(" ");
}

function drawRow({ columns, tones }, row) {
  const cells = columns.map((column) => {
    const cell = element("td", columnClasses(column));
    cellFillers[column.type](cell, column, row);
    return cell;
  });
  return element("tr", tones?.[row], ...cells);
}

// A long table shows only its first rows until its button is pressed, but sorting always covers all rows.
function drawTable(block) {
  const { columns } = block;
  const headings = columns.map((column) => element("th", columnClasses(column), column.title));
  const body = element("tbody");
  const table = element("table", block.name, element("thead", "", element("tr", "", ...headings)), body);
  const order = [...columns[0].cells.keys()];
  let shown = block.rows_at_first ?? order.length;
  const redraw = () => fill(body, order.slice(0, shown).map((row) => drawRow(block, row)));
  redraw();
  if (block.is_sortable) enableSorting(table, order, (row, at) => (columns[at].keys ?? columns[at].cells)[row], redraw);
  if (!block.show_all) return table;

  const button = element("button", "show-all", block.show_all);
  button.addEventListener("click", () => {
    shown = order.length;
    redraw();
    button.remove();
  });
  return element("div", "", table, button);
}
