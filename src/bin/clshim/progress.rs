//! Shows how far a long read has come.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::recording::Progress;

/// Less than this is read before a bar could be.
const WORTH_A_BAR: u64 = 16 << 20;

/// It is drawn only on a terminal, and goes when it is dropped.
pub fn bar(bytes: u64) -> Progress {
    if bytes < WORTH_A_BAR {
        return Box::new(|_| ());
    }
    let style = ProgressStyle::with_template("reading {wide_bar} {percent}%, {eta} left").expect("a fixed template");
    let bar = ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear);
    Box::new(move |read| bar.inc(read))
}
