//! The kernels of `c-tests/kernels/cases`, each launched wrongly and rightly.

use serde_json::Value;

use crate::support::{Driver, Run, repository};
use crate::{Checked, NO_PROOFS, check, runner, text_of};

/// The right launches run with `flags`, and on rusticl, whose compiler is slow, the wrong ones too.
fn case(name: &str, driver: Driver, flags: &[&str]) {
    let path = repository(&format!("c-tests/kernels/cases/{name}.cl"));
    let source = std::fs::read_to_string(&path).unwrap();
    let launches = source.lines().filter(|line| line.starts_with("//> launch"));
    let (all, right) = (launches.clone().count(), launches.filter(|line| !line.ends_with("// wrong")).count());
    let marked = (1..).zip(source.lines()).filter_map(|(number, line)| Some((number, line.split_once("// FINDS ")?.1)));
    let expected: Vec<_> =
        marked.flat_map(|(number, texts)| texts.split(" AND ").map(move |text| (number, text))).collect();
    let run = |flags| check(flags).arg(runner()).arg(&path).driver(driver);

    // The runner fails if a bad write reaches the bytes around a sub-buffer.
    let mut wrong = Checked::of(run(if matches!(driver, Driver::Rusticl) { flags } else { &[] }).arg("wrong"));
    let is_unlogged = |note: &mut Value| text_of(&note["message"]).ends_with("has variables at program scope");
    assert_eq!(wrong.findings.extract_if(.., is_unlogged).count(), if name == "globals" { 2 } else { 0 });
    wrong.assert_finds(&expected);
    wrong.assert_checked(all, all);

    let plain = Run::new(runner()).arg(&path).driver(driver).succeeds();
    let twins = Checked::of(run(flags).envs(&[NO_PROOFS]));
    twins.assert_finds(&[]);
    twins.assert_checked(right, right);
    assert_eq!(twins.outcome.stdout, plain.stdout);
}

macro_rules! cases {
    ($module:ident, $driver:ident, $flags:expr, $($name:ident)*) => {
        mod $module {
            $(#[test] fn $name() { super::case(stringify!($name), super::Driver::$driver, $flags) })*
        }
    };
}

// A kernel's first launches are logged, so only `--bounds-only` runs the twins that do not log.
cases!(pocl, Pocl, &["--bounds-only"], syntax memory pointers builtins images macros shared globals);
cases!(pocl_logs, Pocl, &[], races barriers shapes unwritten copies);
// Version 22.3 has only OpenCL C 1.2, and its compiler crashes on a constant sampler.
cases!(rusticl, Rusticl, &["--bounds-only"], memory pointers builtins macros);
cases!(rusticl_logs, Rusticl, &[], races barriers unwritten);
