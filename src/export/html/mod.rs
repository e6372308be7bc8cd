//! A report in one file: the page in `page/`, and the data that it shows.

mod bar;
mod blocks;
mod flame;
mod thinning;

use std::io::{self, Write};

use OpenCL::config::Filter;
use serde_json::json;

use super::timeline::{Item, Timeline};
use crate::recording::Selection;
use crate::report::Summarized;
use blocks::Blocks;
use thinning::Thinning;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = concat!(include_str!("page/page.css"), include_str!("page/memory_access.css"));
/// They share one scope.
const SCRIPTS: &[&str] = &[
    include_str!("page/text.js"),
    include_str!("page/bars.js"),
    include_str!("page/rows.js"),
    include_str!("page/view.js"),
    include_str!("page/paint.js"),
    include_str!("page/details.js"),
    include_str!("page/controls.js"),
    include_str!("page/table.js"),
    include_str!("page/flame.js"),
    include_str!("page/memory_access.js"),
    include_str!("page/summary.js"),
    include_str!("page/main.js"),
];

pub fn write(timeline: &mut Timeline, out: &mut dyn Write) -> io::Result<()> {
    let page = PAGE.replace("/* page.css */", STYLE);
    let (before, after) = page.split_once("<!-- data and scripts -->").expect("the page has a place for them");
    out.write_all(before.as_bytes())?;

    let mut thinning = Thinning::plan(timeline)?;
    let (mut tracks, mut blocks) = (Vec::new(), Blocks::default());
    timeline.read(|item| match item {
        Item::Track { parent, kind, name, .. } => {
            tracks.push((kind, parent.map(|parent| parent.index), name.to_owned()));
            Ok(())
        }
        Item::Slice(slice) => thinning.add(slice, |bar| blocks.add(out, bar)),
    })?;
    thinning.finish(|bar| blocks.add(out, bar))?;
    blocks.flush(out)?;

    let thinned = thinning.is_needed().then(|| {
        let Thinning { slices, max_count, max_span, .. } = thinning;
        timeline.notes.push(format!(
            "the report's timeline is thinned, because it has {slices} slices; use --from and --to to see a part in full"
        ));
        json!({ "slices": slices, "limit": thinning::MAX_BARS, "max_count": max_count, "max_span": max_span })
    });
    let recording = &mut timeline.recording;
    let summary = Summarized::read(recording);
    let report = json!({
        "summary": crate::report::json::Summary::new(&summary),
        "flame": flame::nodes(&summary),
        "start_ms": recording.start / 1_000_000,
        "is_part": is_part(&recording.selection),
        "tracks": tracks,
        "bars": blocks.bars,
        "thinned": thinned,
    });
    // Only a `<` could end the element early, and in JSON it occurs only inside strings.
    let report = report.to_string().replace('<', "\\u003c");
    writeln!(out, r#"<script type="application/json" id="report">{report}</script>"#)?;
    write!(out, "<script type=\"module\">\n{}</script>{after}", SCRIPTS.join("\n"))
}

fn is_part(selection: &Selection) -> bool {
    selection.window.is_some() || !selection.processes.is_empty() || selection.filter != Filter::default()
}
