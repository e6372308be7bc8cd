//! The quick tier of tests, which may use only Rust and a C compiler. `tests/quick.txt` lists its tests.

/// Whether `scripts/test quick` has started this test.
pub fn is_quick() -> bool {
    std::env::var_os("QUICK_TESTS").is_some()
}

/// Fails in the quick tier, even on a machine that has `what`.
#[track_caller]
pub fn needs_full_tier(what: impl std::fmt::Debug) {
    assert!(!is_quick(), "this test needs {what:?}, so tests/quick.txt must leave it out");
}
