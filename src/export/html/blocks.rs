//! Stores bars in the page, compressed, in blocks. `page/bars.js` reads them.

use std::collections::HashMap;
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::bar::{Bar, Family};

/// The page unpacks a block's lines only when one of them is wanted, so a block is small.
const MAX_BARS: usize = 8192;
const MAX_TEXT: usize = 4 << 20;

#[derive(Default)]
pub struct Blocks {
    /// How many bars there have been.
    pub bars: u64,
    block: Block,
    /// The index in `block.labels` of each name's latest entry.
    labels: HashMap<String, usize>,
    /// Each ends with a NUL, which a line escapes.
    lines: String,
    last_start: u64,
}

/// Lists of like numbers compress well, and parse quickly.
#[derive(Default, serde::Serialize)]
struct Block {
    labels: Vec<(Family, String)>,
    label: Vec<usize>,
    track: Vec<usize>,
    depth: Vec<usize>,
    count: Vec<u64>,
    /// From the start of the bar before.
    step: Vec<i64>,
    duration: Vec<u64>,
    /// For those that have them: the bar's index and its bytes.
    bytes: Vec<(usize, u64)>,
    /// The bar's index, its enqueue's track, and how much earlier that began.
    origins: Vec<(usize, usize, u64)>,
}

impl Blocks {
    pub fn add(&mut self, out: &mut dyn Write, bar: &Bar) -> io::Result<()> {
        let (label, block) = (self.label(bar), &mut self.block);
        let index = block.label.len();
        block.label.push(label);
        block.track.push(bar.row.0);
        block.depth.push(bar.row.1);
        block.count.push(bar.count);
        block.step.push(bar.start.wrapping_sub(self.last_start).cast_signed());
        block.duration.push(bar.end - bar.start);
        block.bytes.extend((bar.bytes > 0).then_some((index, bar.bytes)));
        block.origins.extend(bar.origin.map(|(track, time)| (index, track, bar.start.saturating_sub(time))));
        self.lines.extend([&bar.line, "\0"]);
        (self.last_start, self.bars) = (bar.start, self.bars + 1);
        if index + 1 < MAX_BARS && self.lines.len() < MAX_TEXT { Ok(()) } else { self.flush(out) }
    }

    pub fn flush(&mut self, out: &mut dyn Write) -> io::Result<()> {
        let full = std::mem::replace(self, Self { bars: self.bars, ..Self::default() });
        for (class, data) in [("bars", serde_json::to_vec(&full.block)?), ("lines", full.lines.into_bytes())] {
            let packed = BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(&data, 2));
            writeln!(out, r#"<script type="application/octet-stream" class="{class}">{packed}</script>"#)?;
        }
        Ok(())
    }

    fn label(&mut self, bar: &Bar) -> usize {
        let labels = &mut self.block.labels;
        self.labels.get(&bar.name).copied().filter(|&known| labels[known].0 == bar.family).unwrap_or_else(|| {
            self.labels.insert(bar.name.clone(), labels.len());
            labels.push((bar.family, bar.name.clone()));
            labels.len() - 1
        })
    }
}
