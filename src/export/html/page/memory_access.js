// Shows each kernel's source, with the figures of its accesses to memory beside their lines.

const ACCESS_HEADINGS = ["access", "requests", "fetched", "used", "stride", "bank conflicts"];
// Further kernels are folded.
const OPEN_KERNELS = 5;

function accessCells(access) {
  const { requests, bytes_used, bytes_fetched, passes, least_passes, stride, stride_bytes } = access;
  const ways = Math.round((10 * passes) / least_passes) / 10;
  const figures = [
    formatCount(requests),
    bytes_fetched ? formatBytes(bytes_fetched) : "",
    bytes_fetched ? `${Math.round((1000 * bytes_used) / bytes_fetched) / 10}%` : "",
    { regular: `${formatCount(stride_bytes)} B`, irregular: "irregular" }[stride] ?? "",
    !passes ? "" : ways > 1 ? `${ways}-way` : "none",
  ];
  const name = element("td", "", `${access.operation} ${access.array}`);
  name.title = access.text;
  return [name, ...figures.map((figure) => element("td", "number", figure))];
}

// The rows of one line: the first has its text, and each access has one of its own.
function lineRows({ line, text }, accesses) {
  const start = (first) => [element("td", "number faint", first ? line : ""), element("td", "code", first ? text : "")];
  const rows = accesses.map((access, index) =>
    element("tr", access.remedy && "wasteful", ...start(index === 0), ...accessCells(access)),
  );
  const remedies = [...new Set(accesses.map((access) => access.remedy).filter(Boolean))];
  const remedyRows = remedies.map((remedy) => element("tr", "remedy", element("td"), wideCell(remedy)));
  return rows.length ? [...rows, ...remedyRows] : [element("tr", "", ...start(true))];
}

function wideCell(text) {
  return Object.assign(element("td", "", text), { colSpan: ACCESS_HEADINGS.length + 1 });
}

function annotatedSource({ source, accesses }) {
  const placeOf = ({ file, line }) => `${line} ${file}`;
  const waiting = new Map(accesses.map((access) => [placeOf(access), []]));
  accesses.forEach((access) => waiting.get(placeOf(access)).push(access));
  const body = element("tbody");
  let latest = {};
  // An access stands for its own line if the source lacks that.
  for (const line of [...source, ...accesses]) {
    const its = waiting.get(placeOf(line));
    if (line.operation && !its) continue;
    waiting.delete(placeOf(line));
    if (line.file !== latest.file || line.line !== latest.line + 1)
      body.append(element("tr", "faint", element("td"), wideCell(line.file === latest.file ? "⋯" : line.file)));
    body.append(...lineRows(line, its ?? []));
    latest = line;
  }
  const headings = ["", "", ...ACCESS_HEADINGS].map((title, at) => element("th", at > 2 ? "number" : "", title));
  return element("div", "table", element("table", "", element("thead", "", element("tr", "", ...headings)), body));
}

function showMemoryAccess({ memory_access: figures }) {
  if (!figures) return;
  const kernels = figures.kernels.map((kernel, index) => {
    const wasteful = kernel.accesses.filter((access) => access.remedy).length;
    const verdict = wasteful ? ` · ${counted(wasteful, "wasteful access", "wasteful accesses")}` : "";
    const title = element("summary", "", element("b", "", kernel.name), verdict);
    const notes = element("p", "faint", [kernel.model.description, ...kernel.notes].join(" "));
    return Object.assign(element("details", "", title, notes, annotatedSource(kernel)), { open: index < OPEN_KERNELS });
  });
  const missing = figures.not_analysed.map(({ name, in_part, reason, remedy }) => {
    const subject = in_part ? `Some launches of kernel “${name}” were` : `Kernel “${name}” was`;
    return element("p", "notice", `${subject} not analysed, because ${reason}. ${remedy}`);
  });
  const notes = element("p", "faint", figures.notes.join(" "));
  const section = element("section", "", element("h2", "", "Memory access"), notes, ...kernels, ...missing);
  byId("summary").append(Object.assign(section, { id: "memory-access" }));
}
