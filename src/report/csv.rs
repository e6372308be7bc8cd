//! A summary as one table for a spreadsheet. Its rows are made from the JSON, whose keys name most columns.

use serde_json::{Value, json};

use super::Summarized;
use super::json::joined;
use crate::display::printable;

#[rustfmt::skip]
const COLUMNS: &[&str] = &[
    "table", "name", "pid", "global", "local", "direction", "clock", "count", "total_ns", "median_ns", "p99_ns",
    "max_ns", "measured", "estimate", "failed", "unfinished", "bytes", "bytes_per_second", "busy_share",
    "device_name", "note", "incomplete", "untimed",
];

pub fn summary(summary: &Summarized) -> String {
    let all = summary.json();
    let each = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let bound = |is_one: &Value| if *is_one == true { "lower_bound" } else { "" };
    let mut rows = vec![
        json!({ "table": "run", "name": all["run"], "count": all["calls"], "total_ns": all["duration_ns"], "failed": all["failed"], "unfinished": all["unfinished"], "note": summary.is_partial.then_some("partial"), "incomplete": summary.report.has_gaps || all["untimed"] != 0, "untimed": all["untimed"] }),
        json!({ "table": "memory", "name": "peak", "bytes": all["peak_memory_bytes"], "note": bound(&all["peak_memory_is_lower_bound"]) }),
    ];
    rows.extend(each(&all["timing_notes"]).into_iter().map(|note| json!({ "table": "timing", "note": note })));
    rows.extend(each(&all["functions"]).into_iter().flat_map(|row| by_clock("function", row)));
    for kernel in each(&all["kernels"]) {
        let sizes = each(&kernel["sizes"]).into_iter().map(|size| joined(size, json!({ "name": kernel["name"] })));
        rows.extend(by_clock(
            "kernel",
            json!({ "name": kernel["name"], "host": kernel["host"], "device": kernel["device"], "untimed": kernel["untimed"] }),
        ));
        rows.extend(sizes.flat_map(|size| by_clock("kernel_size", size)));
    }
    for row in each(&all["transfers"]) {
        let note = json!({ "note": bound(&row["bandwidth_is_lower_bound"]) });
        let mut clocks = by_clock("transfer", joined(row, note));
        // A sum of the column counts each byte once.
        clocks.iter_mut().skip(1).for_each(|row| row["bytes"] = Value::Null);
        rows.extend(clocks);
    }
    rows.extend(by_clock("builds", all["builds"].clone()));
    for row in each(&all["queues"]) {
        let renamed =
            json!({ "table": "queue", "count": row["commands"], "total_ns": row["busy_ns"], "note": row["device"] });
        rows.push(joined(row, renamed));
    }
    rows.extend(each(&all["ranges"]).into_iter().flat_map(|row| by_clock("range", row)));
    for row in each(&all["advice"]) {
        let estimate = row["basis"] != "measured";
        rows.push(json!({ "table": "advice", "name": row["kind"], "count": row["count"], "total_ns": row["at_stake_ns"], "estimate": estimate, "note": row["finding"] }));
    }
    write(COLUMNS, &rows)
}

/// A row for the host's times, and one for the device's if there are any or should have been.
fn by_clock(table: &str, row: Value) -> Vec<Value> {
    let is_incomplete = row["untimed"].as_u64() > Some(0);
    let host = json!({ "table": table, "clock": "host", "untimed": null });
    let device = json!({ "table": table, "clock": "device", "incomplete": is_incomplete });
    let clocks =
        [("host", host)].into_iter().chain((is_incomplete || !row["device"].is_null()).then_some(("device", device)));
    clocks.map(|(clock, keys)| joined(joined(row.clone(), row[clock].clone()), keys)).collect()
}

/// Each row is an object, whose keys among `columns` are written.
pub fn write(columns: &[&str], rows: &[Value]) -> String {
    let line = |row: &Value| columns.iter().map(|&column| cell(&row[column])).collect::<Vec<_>>().join(",") + "\n";
    [columns.join(",") + "\n"].into_iter().chain(rows.iter().map(line)).collect()
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text_cell(text),
        Value::Array(sizes) => sizes.iter().map(cell).collect::<Vec<_>>().join("x"),
        _ => value.to_string(),
    }
}

/// No text can become a formula, or another cell or row. In much of the world `;` parts cells, quoted or not.
fn text_cell(text: &str) -> String {
    let is_formula = |part: &&str| {
        part.trim_start_matches(|c: char| c.is_whitespace() || c == '"').starts_with(['=', '+', '-', '@'])
    };
    let text = printable::plain(text);
    let parts: Vec<_> =
        text.split(';').map(|part| if is_formula(&part) { format!("'{part}") } else { part.into() }).collect();
    let text = parts.join(";");
    if text.contains([',', '"', ';']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}
