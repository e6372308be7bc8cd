//! The ways for clshim to get into a program.
#![cfg(target_os = "linux")]

mod support;

use support::{Build, Driver, Run};

#[test]
fn the_test_drivers_work_without_clshim() {
    let program = Build::program("ways_in/calls.c").finish();
    for (driver, name) in [(Driver::Pocl, "Portable Computing Language\n"), (Driver::Mock, "Mock 0\n")] {
        let outcome = Run::new(&program).driver(driver).logged().succeeds();
        assert_eq!(outcome.stdout, name);
        assert!(!outcome.has_log());
    }
}
