//! The host's side of transfers, with and without AddressSanitizer.

use OpenCL::config::glob_matches;

use crate::support::Build;
use crate::{check, headlines};

#[track_caller]
fn assert_finds(flag: &str, scene: &str, expected: &[&str]) {
    let program = Build::program("check/host_memory.c").flag(flag).finish();
    let outcome = check(&["--ignore", "leak"], &program, scene).env("ASAN_OPTIONS", "detect_leaks=0").finish();
    let found = headlines(&outcome.stderr);
    assert!(
        found.len() == expected.len() && expected.iter().zip(found).all(|(glob, it)| glob_matches(glob, it)),
        "{outcome}"
    );
    assert_eq!(outcome.status.code(), Some(expected.len() as i32), "{outcome}");
}

#[test]
fn memory_that_does_not_exist_is_found_before_the_driver_gets_it() {
    let start =
        "error[out-of-bounds]: clEnqueueWriteBuffer uses 16384 bytes of host memory at *, but the memory at offset";
    assert_finds("-g", "unmapped", &[&format!("{start} 4096 is not accessible")]);
    assert_finds("-g", "protected", &[&format!("{start} 12288 is not accessible")]);
    assert_finds("-g", "good", &[]);
}

#[test]
fn address_sanitizer_gives_the_exact_bounds() {
    for (scene, used) in [
        ("short", "clEnqueueWriteBuffer uses 16384"),
        ("image", "*Image uses 4224"),
        ("created", "clCreateBuffer uses 4097"),
    ] {
        assert_finds(
            "-fsanitize=address",
            scene,
            &[&format!("error[out-of-bounds]: {used} bytes *, but that allocation has 4096 bytes")],
        );
    }
    assert_finds(
        "-fsanitize=address",
        "freed",
        &["error[use-after-release]: * was freed while clEnqueueWriteBuffer may still be using it"],
    );
    assert_finds("-fsanitize=address", "good", &[]);
}
