// Shows what `clshim summary --format json` gives.

const OTHERS = "(others)";
const BASES = { measured: "", estimate: "~", upper_bound: "≤ " };

const about = (isEstimate, text) => (isEstimate ? `~${text}` : text);
const atLeast = (isLowerBound, text) => (isLowerBound ? `≥ ${text}` : text);

const textColumn = (title, value) => ({ title, value });
const nameColumn = textColumn("name", (row) => row.name ?? OTHERS);
const countColumn = (title, value) => ({ title, value: (row) => value(row) || null, format: formatCount });

// `times` gives the figures of a row's calls or commands, or null.
function timeColumn(title, times, key) {
  const isLowerBound = (row) => times(row).incomplete && !["median", "p99"].includes(title);
  const format = (ns, row) => atLeast(isLowerBound(row), about(times(row).estimate, formatDuration(ns)));
  return { title, value: (row) => times(row)?.[key], format, isShare: title === "total" };
}

const spreadColumns = (times) =>
  ["total", "median", "p99", "max"].map((title) => timeColumn(title, times, `${title}_ns`));

const hostColumns = [
  nameColumn,
  countColumn("count", (row) => row.host?.count),
  ...spreadColumns((row) => row.host),
  countColumn("failed", (row) => row.failed),
  countColumn("unfinished", (row) => row.unfinished),
];

function showTotals(summary) {
  const { kernel_ns, kernel_ns_is_lower_bound: lacksSome, timing } = summary;
  const kernels = atLeast(lacksSome, about(timing === "sampled", formatDuration(kernel_ns ?? 0)));
  const totals = [
    ["Duration", formatDuration(summary.duration_ns)],
    ["Calls", formatCount(summary.calls)],
    ["Failed calls", summary.failed && formatCount(summary.failed)],
    ["Threads in OpenCL", formatDuration(summary.host_ns)],
    ["Building", summary.build_ns && formatDuration(summary.build_ns)],
    ["Device in kernels", (kernel_ns || lacksSome) && kernels],
    ["Peak memory", atLeast(summary.peak_memory_is_lower_bound, formatBytes(summary.peak_memory_bytes))],
  ];
  for (const [title, figure] of totals.filter(([, figure]) => figure)) {
    byId("totals").append(element("div", "", element("dt", "", title), element("dd", "", figure)));
  }
}

function showAdvice(advice) {
  const each = advice.map(({ basis, at_stake_ns, finding, remedy, lines, objects, has_more_objects, timeline }) => {
    const names = [...lines.map((line) => line.name), ...objects].map((name) => element("code", "", name));
    const where = element("p", "where", ...names, has_more_objects ? "and more" : "");
    if (timeline) {
      const href = `#from=${timeline.from_ns}&to=${timeline.to_ns}`;
      where.append(Object.assign(element("a", "", "Show the worst case on the timeline"), { href }));
    }
    const words = element("div", "", element("p", "", `${finding} `, element("span", "faint", remedy)), where);
    return element("div", "advice", element("b", "", BASES[basis] + formatDuration(at_stake_ns)), words);
  });
  if (each.length)
    byId("summary").append(element("section", "", element("h2", "", "Advice, with the time that it could save"), ...each));
}

function showLines({ lines }) {
  const time = (title, key, isMarked) => ({
    title,
    value: (row) => row[key] || (isMarked && row.untimed ? 0 : null),
    format: (ns, row) => atLeast(isMarked && row.untimed, about(isMarked && row.estimate, formatDuration(ns))),
    isShare: title === "total",
  });
  showTable("Lines", lines, [
    nameColumn,
    textColumn("mostly", (row) => row.mostly),
    countColumn("calls", (row) => row.calls),
    time("total", "total_ns", true),
    time("on host", "host_ns"),
    time("on device", "device_ns", true),
    { title: "bytes", value: (row) => row.bytes || null, format: formatBytes },
    time("waiting", "waiting_ns"),
  ]);
}

function showKernels({ kernels, timing }) {
  const side = timing === "none" ? "host" : "device";
  const timed = (row) => row.device?.measured ?? 0;
  const timedIfNotAll = (row) => (side === "device" && timed(row) !== row.host?.count ? timed(row) : null);
  const withSizes = (kernel) => {
    const all = kernel.sizes.length === 1 ? [] : [{ ...kernel, size: "all sizes" }];
    const size = ({ global, local }) =>
      global
        ? [global, local]
            .filter(Boolean)
            .map((each) => each.join("×"))
            .join(" / ")
        : null;
    return [...all, ...kernel.sizes.map((its) => ({ ...its, name: kernel.name, size: size(its) }))];
  };
  showTable(side === "host" ? "Kernel launches, on the host" : "Kernels, on the device", kernels.flatMap(withSizes), [
    nameColumn,
    textColumn("global / local", (row) => row.size),
    countColumn("count", (row) => row.host?.count),
    ...spreadColumns((row) => row[side]),
    { title: "timed", value: timedIfNotAll, format: formatCount },
  ]);
}

function showTransfers({ transfers }) {
  const bandwidth = (rate, row) =>
    about(row.device?.estimate, atLeast(row.bandwidth_is_lower_bound, formatBandwidth(rate)));
  showTable("Transfers", transfers, [
    nameColumn,
    textColumn("direction", (row) => row.direction.replaceAll("_", " ")),
    countColumn("count", (row) => row.host?.count),
    {
      title: "bytes",
      value: (row) => row.bytes,
      format: (bytes, row) => atLeast(row.of_unknown_size, formatBytes(bytes)),
      isShare: true,
    },
    timeColumn("on host", (row) => row.host, "total_ns"),
    timeColumn("on device", (row) => row.device, "total_ns"),
    countColumn("untimed", (row) => row.untimed),
    { title: "bandwidth", value: (row) => row.bytes_per_second, format: bandwidth },
  ]);
}

function showQueuesAndBuilds({ queues, builds, processes }) {
  const process = textColumn("process", (row) => (processes.length > 1 ? row.pid?.toString() : null));
  const percent = (share, row) => about(row.estimate, `${(100 * share).toFixed(1)}%`);
  showTable("Queues", queues, [
    nameColumn,
    process,
    textColumn("device", (row) => [row.device, row.device_name].filter(Boolean).join(" ")),
    countColumn("commands", (row) => row.commands),
    countColumn("untimed", (row) => row.untimed),
    timeColumn("busy", (row) => row, "busy_ns"),
    { title: "out of", value: (row) => row.span_ns, format: (ns, row) => atLeast(row.incomplete, formatDuration(ns)) },
    { title: "share", value: (row) => row.busy_share, format: percent },
  ]);
  showTable("Slowest builds", builds.slowest, [
    textColumn("program", (row) => row.program),
    process,
    textColumn("function", (row) => row.function),
    textColumn("options", (row) => row.options || null),
    timeColumn("time", (row) => row, "duration_ns"),
  ]);
}

function showSummary({ summary, flame }) {
  showTotals(summary);
  showAdvice(summary.advice);
  showFlameGraph(flame);
  showLines(summary);
  showKernels(summary);
  showMemoryAccess(summary);
  showTransfers(summary);
  showQueuesAndBuilds(summary);
  showTable("Ranges", summary.ranges, [
    ...hostColumns,
    timeColumn("on device", (row) => row.device, "total_ns"),
    countColumn("untimed", (row) => row.untimed),
  ]);
  showTable("Functions, on the host", summary.functions, hostColumns);
}
