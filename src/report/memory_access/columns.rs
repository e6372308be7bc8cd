//! The rows and the further columns that the figures of memory access add to a summary's CSV.

use serde::Serialize;

use super::MemoryAccess;

/// `T` is a cell of text.
#[derive(Default, Serialize)]
pub struct Columns<T> {
    source_file: T,
    source_line: Option<u32>,
    access: T,
    operation: &'static str,
    space: &'static str,
    requests: Option<u64>,
    bytes_used: Option<u64>,
    bytes_fetched: Option<u64>,
    passes: Option<u64>,
    least_passes: Option<u64>,
    stride: &'static str,
    stride_bytes: Option<i64>,
    problem: Option<&'static str>,
}

/// Gives each row's table, its kernel's name, its note, and its own columns.
pub fn rows<T: Default>(
    report: &MemoryAccess,
    text: impl Fn(&str) -> T,
) -> Vec<(&'static str, Option<&str>, T, Columns<T>)> {
    let note = |name, note: &str| ("memory_access_note", name, text(note), Columns::default());
    let mut rows: Vec<_> = report.notes.iter().map(|it| note(None, it)).collect();
    for kernel in &report.kernels {
        rows.extend(
            [&kernel.model.description].into_iter().chain(&kernel.notes).map(|it| note(Some(&*kernel.name), it)),
        );
        for access in &kernel.accesses {
            let totals = access.totals;
            let [fetched, passed] = [totals.bytes_fetched, totals.passes].map(|total| total > 0);
            let columns = Columns {
                source_file: text(&access.file),
                source_line: Some(access.line),
                access: text(&access.text),
                operation: access.operation,
                space: access.space,
                requests: Some(totals.requests),
                bytes_used: fetched.then_some(totals.bytes_used),
                bytes_fetched: fetched.then_some(totals.bytes_fetched),
                passes: passed.then_some(totals.passes),
                least_passes: passed.then_some(totals.least_passes),
                stride: access.stride,
                stride_bytes: access.stride_bytes,
                problem: access.problem,
            };
            rows.push((
                "memory_access",
                Some(&*kernel.name),
                text(access.remedy.as_deref().unwrap_or_default()),
                columns,
            ));
        }
    }
    let not_analysed = report.not_analysed.iter();
    rows.extend(not_analysed.map(|it| ("not_analysed", Some(&*it.name), text(&it.reason), Columns::default())));
    rows
}
