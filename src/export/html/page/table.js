// A table that sorts by a click on a heading.

const MAX_TABLE_ROWS = 500;

// A column has a `title` and a `value` for each row, null for none. With `format`, values are numbers; with `isShare`
// too, each has a bar behind it. Rows are shown in their own order at first, and empty columns are left out.
function showTable(title, rows, allColumns) {
  if (!rows.length) return;
  const columns = allColumns.filter(({ value }) => rows.some((row) => value(row) != null));
  const body = element("tbody");
  const peaks = columns.map(
    ({ value, isShare }) => isShare && rows.reduce((peak, row) => Math.max(peak, value(row) ?? 0), 0),
  );

  const cell = (row, { value, format, isShare }, index) => {
    const found = value(row);
    const made = element("td", format && "number", found == null ? "" : format ? format(found, row) : found);
    made.classList.toggle("share", Boolean(isShare));
    if (isShare) made.style.setProperty("--share", `${(100 * (found ?? 0)) / (peaks[index] || 1)}%`);
    return made;
  };
  const fill = (ordered) => {
    const line = (row) => element("tr", "", ...columns.map((column, index) => cell(row, column, index)));
    body.replaceChildren(...ordered.slice(0, MAX_TABLE_ROWS).map(line));
  };
  const headings = columns.map(({ title, value, format }) => {
    const heading = element("th", format && "number", element("button", "", title));
    const order = format
      ? (a, b) => (value(b) ?? -1) - (value(a) ?? -1)
      : (a, b) => (value(a) ?? "").localeCompare(value(b) ?? "");
    heading.addEventListener("click", () => {
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", format ? "descending" : "ascending");
      fill([...rows].sort(order));
    });
    return heading;
  });

  fill(rows);
  const more = rows.length > MAX_TABLE_ROWS ? `: the first ${MAX_TABLE_ROWS} of ${formatCount(rows.length)}` : "";
  const table = element("table", "", element("thead", "", element("tr", "", ...headings)), body);
  byId("summary").append(element("section", "", element("h2", "", title + more), element("div", "table", table)));
}
