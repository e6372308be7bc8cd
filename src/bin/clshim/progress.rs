//! Shows how far a long read has come.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Less than this is read before a bar could be.
const WORTH_A_BAR: u64 = 16 << 20;

/// It is drawn only on a terminal, and goes when it is dropped.
pub fn bar(bytes: u64, wanted: bool) -> ProgressBar {
    if !wanted || bytes < WORTH_A_BAR {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("reading {wide_bar} {percent}%, {eta} left").expect("a fixed template");
    ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear)
}
