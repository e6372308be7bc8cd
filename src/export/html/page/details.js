// The words under the timeline: what one bar is, and what the colours mean.

const FAMILIES = {
  kernel: "kernel",
  transfer: "transfer",
  wait: "wait or flush",
  build: "program",
  other: "other call",
  callback: "callback",
  range: "range",
  marker: "marker",
  failed: "failed",
  unfinished: "did not return",
};

const HINT =
  "Point at a bar to read it, click to keep it, double-click to zoom to it. " +
  "Scroll or press + and − to zoom; drag or press ← and → to move.";

function caption(bars, bar) {
  if (bars.family(bar) === "memory") return `${bars.count[bar] > 1 ? "up to " : ""}${formatBytes(bars.bytes[bar])}`;
  return bars.count[bar] > 1 ? `${bars.name(bar)} and ${formatCount(bars.count[bar] - 1)} more` : bars.name(bar);
}

function showHint(text = HINT) {
  byId("details").replaceChildren(element("span", "faint", text));
}

async function showDetails(rows, bar) {
  if (bar < 0) return showHint();
  const { bars } = rows;
  const [start, duration] = [bars.start[bar], bars.end[bar] - bars.start[bar]];
  const length = bars.family(bar) === "marker" ? "" : `${formatDuration(duration)}, `;
  const facts = `${length}at ${formatMoment(start, duration / 10)}, on ${rows.of(bar).track.name}`;
  const line = element("pre");
  byId("details").replaceChildren(element("b", "", caption(bars, bar)), element("span", "faint", facts), line);
  line.textContent = bars.count[bar] > 1 ? "These were joined when the timeline was thinned." : await bars.line(bar);
}

function showLegend(bars) {
  const used = new Set(bars.labels.map((label) => label.family));
  for (const [family, words] of Object.entries(FAMILIES).filter(([family]) => used.has(family))) {
    const swatch = element("i");
    swatch.style.background = `var(--${family})`;
    byId("legend").append(element("li", "", swatch, words));
  }
}
