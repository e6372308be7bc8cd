use crate::support::{Build, Driver, Run, Way};

#[test]
fn the_log_learns_of_arguments_and_the_program_does_not() {
    let program = Build::program("check/argument_info.c").finish();
    let alone = Run::new(&program).succeeds();
    assert!(alone.stdout.contains("\"-DA=1 -w\" -19"), "{alone}");

    let traced = Run::new(&program).way(Way::Preload).logged().env("CLSHIM_ARGUMENT_INFO", "1").succeeds();
    assert_eq!(traced.stdout, alone.stdout);
    let log = traced.log();
    let settings: Vec<_> = log.text.lines().filter(|line| line.starts_with("clSetKernelArg")).collect();
    assert!(settings.len() == 5 && settings.iter().all(|line| line.contains("factor")), "{settings:#?}");
}

#[test]
fn the_option_is_left_out_where_it_would_break_the_build() {
    let run = Run::new(Build::program("check/no_parameters.c").finish()).driver(Driver::Mock).way(Way::Preload);
    let outcome = run.logged().env("CLSHIM_ARGUMENT_INFO", "1").env("MOCK_NVIDIA", "1").succeeds();
    assert_eq!(outcome.log().count("clBuildProgram"), 1);
}
