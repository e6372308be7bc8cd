//! The figures of memory access for people.

use std::cmp::Reverse;

use super::{Access, Kernel, MemoryAccess, NotAnalysed};
use crate::display::printable::{plain, shortened};
use crate::display::table::Table;
use crate::display::units::{self, count, counted};

/// Shows up to `rows` kernels, and as many accesses of each.
pub fn section(report: &MemoryAccess, rows: usize) -> String {
    let mut out = String::from("\nMemory access\n");
    report.notes.iter().for_each(|note| out.extend([note, "\n"]));
    let mut model = None;
    for kernel in report.kernels.iter().take(rows) {
        if model.replace(&kernel.model) != Some(&kernel.model) {
            out.extend([
                if report.kernels[0].model == kernel.model { "" } else { "\n" },
                &kernel.model.description,
                "\n",
            ]);
        }
        write_kernel(kernel, rows, &mut out);
    }
    out.extend((!report.not_analysed.is_empty()).then_some("\n"));
    for NotAnalysed { name, in_part, reason, remedy } in report.not_analysed.iter().take(rows) {
        let subject = if *in_part { "Some launches of kernel" } else { "Kernel" };
        let (name, verb) = (plain(name), if *in_part { "were" } else { "was" });
        out.push_str(&format!("{subject} \"{name}\" {verb} not analysed, because {}.\n", plain(reason)));
        remedy.lines().for_each(|line| out.extend(["  ", &plain(line), "\n"]));
    }
    let left_out = report.kernels.len().saturating_sub(rows) + report.not_analysed.len().saturating_sub(rows);
    out.extend(
        (left_out > 0).then(|| format!("\nand {}; --all shows them\n", counted(left_out as u64, "more kernel"))),
    );
    out
}

fn write_kernel(kernel: &Kernel, rows: usize, out: &mut String) {
    let name = format!("Kernel \"{}\"", shortened(&kernel.name, rows.max(40)));
    let mut table = Table::new(&[&name, "line", "requests", "fetched", "used", "stride", "bank conflicts"], rows);
    let mut costliest: Vec<_> = kernel.accesses.iter().enumerate().collect();
    costliest.sort_by_key(|(_, it)| Reverse((it.remedy.is_some(), it.totals.bytes_fetched, it.totals.passes)));
    let mut shown = table.shown(&costliest).to_vec();
    shown.sort_by_key(|(place, _)| *place);

    let mut remedies = Vec::<(&str, Vec<String>)>::new();
    for (_, access) in shown {
        let file = OpenCL::trace::file_name(&access.file);
        let place = format!("{}:{}", shortened(file, rows.max(24)), access.line);
        table.row(&format!("{} {}", access.operation, access.text), [place.clone()].into_iter().chain(cells(access)));
        let Some(remedy) = &access.remedy else { continue };
        match remedies.iter_mut().find(|(same, _)| same == remedy) {
            Some((_, places)) => places.extend((!places.contains(&place)).then_some(place)),
            None => remedies.push((remedy, vec![place])),
        }
    }
    table.write(out);
    out.extend(kernel.accesses.is_empty().then(|| format!("\n{name} has no figures.\n")));
    kernel.notes.iter().for_each(|note| out.extend([&*plain(note), "\n"]));
    remedies.iter().for_each(|(remedy, places)| out.push_str(&format!("- {}: {}\n", places.join(", "), plain(remedy))));
}

fn cells(Access { totals, stride, stride_bytes, .. }: &Access) -> [String; 5] {
    let is_fetched = totals.bytes_fetched > 0;
    let stride = match stride_bytes {
        Some(bytes) => format!("{}{} B", if *bytes < 0 { "-" } else { "" }, count(bytes.unsigned_abs())),
        None => if *stride == "irregular" { stride } else { "-" }.into(),
    };
    let conflicts = match ratio(totals.passes, totals.least_passes) {
        _ if totals.passes == 0 => String::new(),
        ..1.05 => "none".into(),
        ways => format!("{ways}-way"),
    };
    let [fetched, used] = [
        units::bytes(totals.bytes_fetched),
        format!("{}%", ratio(totals.bytes_used.saturating_mul(100), totals.bytes_fetched)),
    ]
    .map(|cell| if is_fetched { cell } else { String::new() });
    [count(totals.requests), fetched, used, stride, conflicts]
}

/// To one decimal.
fn ratio(part: u64, whole: u64) -> f64 {
    (10.0 * part as f64 / whole.max(1) as f64).round() / 10.0
}
