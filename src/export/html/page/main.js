// Fills the page.

const MAX_GAPS = 5;

function showNotice(text) {
  byId("notices").append(element("p", "notice", text));
}

function showHeading({ start_ms, summary: { processes } }) {
  const words = processes[0]?.command.join(" ") || "An unnamed program";
  document.title = `${words} · clshim report`;
  byId("command").textContent = words;
  const date = new Date(start_ms).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" });
  const hosts = [...new Set(processes.map((process) => process.host))];
  const place = hosts.length > 1 ? counted(hosts.length, "host") : hosts[0];
  byId("facts").textContent = [date, place, counted(processes.length, "process", "processes")]
    .filter(Boolean)
    .join(" · ");
}

function showCaveats({ is_part, thinned, summary }) {
  const { unfinished, timing, timing_notes, line_notes, queues, gaps, partial } = summary;
  if (is_part) showNotice("This report shows only a part of the recording, chosen by a filter, a time window or a process.");
  if (partial) showNotice("A filter or a pause left calls out of this recording, so no figure counts them.");
  line_notes.forEach((note) => showNotice(note));
  if (thinned) showThinning(thinned);
  if (unfinished) showNotice(`${counted(unfinished, "call")} never returned. Find “did not return” in the timeline.`);
  if (timing === "sampled")
    showNotice("Device times were sampled: queues show only some commands, and figures marked ~ are estimates.");
  if (timing_notes.length) showNotice(timing_notes.join(" "));
  else if (timing === "none" && queues.length)
    showNotice("There are no device times here. Record with --timing to see the queues.");
  const more = gaps.length > MAX_GAPS ? [`and for ${counted(gaps.length - MAX_GAPS, "more reason")}`] : [];
  if (gaps.length) showNotice(`Calls may be missing: ${[...gaps.slice(0, MAX_GAPS), ...more].join("; ")}.`);
}

function showThinning({ slices, limit, max_count, max_span }) {
  showNotice(
    `The timeline is thinned. The recording has ${formatCount(slices)} slices and a page holds ${formatCount(limit)}, ` +
      `so up to ${formatCount(max_count)} neighbours within ${formatDuration(max_span)} are drawn as one bar. ` +
      "The summary counts them all. To see every call of a part, export it with --from and --to.",
  );
}

const report = JSON.parse(byId("report").textContent);
showHeading(report);
showCaveats(report);
showSummary(report);
try {
  const bars = await Bars.load(report.bars);
  showLegend(bars);
  new Controls(new Rows(bars, report.tracks), new View(bars));
  if (!bars.length) showHint("There is no call to show.");
} catch (error) {
  showNotice(`This browser cannot show the timeline: ${error.message}`);
}
byId("timeline").setAttribute("aria-busy", "false");
