// Fills the page.

function showNotice(text) {
  byId("notices").append(element("p", "notice", text));
}

function showRun({ command, host, start_ms, processes, is_part, gaps }) {
  const words = command?.join(" ") || "An unnamed program";
  document.title = `${words} · clshim report`;
  byId("command").textContent = words;
  const date = new Date(start_ms).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "long" });
  byId("facts").textContent = [date, host, counted(processes, "process", "processes")].filter(Boolean).join(" · ");
  if (is_part) showNotice("This report is of a part of the recording, chosen by a filter, a time window or a process.");
  for (const gap of gaps) showNotice(`Calls may be missing: ${gap}.`);
}

function showThinning({ slices, limit, max_count, max_span }) {
  showNotice(
    `The timeline is thinned. The recording has ${formatCount(slices)} slices and a page holds ${formatCount(limit)}, ` +
      `so up to ${formatCount(max_count)} neighbours within ${formatDuration(max_span)} are drawn as one bar. ` +
      "The summary counts them all. To see every call of a part, export it with --from and --to.",
  );
}

const report = JSON.parse(byId("report").textContent);
showRun(report.run);
if (report.thinned) showThinning(report.thinned);
showSummary(report.summary);
try {
  const bars = await Bars.load(report.bars);
  showLegend(bars);
  new Controls(new Rows(bars, report.tracks), new View(bars));
  if (!bars.length) showHint("There is no call to show.");
} catch (error) {
  showNotice(`This browser cannot show the timeline: ${error.message}`);
}
byId("timeline").setAttribute("aria-busy", "false");
