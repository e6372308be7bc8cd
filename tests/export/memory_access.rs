//! The report's annotated source.

use crate::report;
use crate::support::{Build, Run, Scratch};

const SOURCE: &str = "//> launch k 32 32 buffer:4096
kernel void k(global int *x) {
    /* </script><img src=x onerror=\"throw 1\"> */
    x[32 * get_global_id(0)] = 0;
}
";

#[test]
fn a_kernels_lines_have_their_figures_and_remedies() {
    let (folder, runner) = (Scratch::new(), Build::program("kernels/run.c").finish());
    let profile = Run::clshim(["profile", "-o", "run", "--memory-access", "--memory-model", "nvidia", "--"]);
    let outcome = profile.arg(runner).arg(folder.write("k.cl", SOURCE)).succeeds();
    let mut page = report(&outcome.folder.join("run"), &[]);
    let shown = page.eval("[...document.querySelectorAll('#memory-access .code')].map((cell) => cell.textContent)");
    assert_eq!(shown, serde_json::json!(SOURCE.lines().skip(1).collect::<Vec<_>>()));
    assert!(page.text("#memory-access .wasteful").ends_with("= 0;write x11.00 KiB12.5%128 B"));
    assert!(page.text("#memory-access .remedy").starts_with("Neighbouring work-items are 128 bytes apart."));
    assert!(page.text("#memory-access details").contains("a warp has 32 work-items"));
}
