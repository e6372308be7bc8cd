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

#[test]
fn a_build_log_does_not_show_the_option() {
    let program = Build::program("check/build_logs.c").finish();
    let run = || Run::new(&program).driver(Driver::Mock).env("MOCK_ECHO_OPTIONS", "1");
    let alone = run().succeeds();
    assert!(alone.stdout.contains("Options: -DA=1 -w\n") && alone.stdout.contains("needs -cl-kernel"), "{alone}");

    let traced = run().way(Way::Preload).logged().env("CLSHIM_ARGUMENT_INFO", "1").succeeds();
    assert_eq!(traced.stdout, alone.stdout);
    assert_eq!(traced.log().count("clBuildProgram"), 3);
}

#[test]
fn names_and_types_that_the_driver_made_up_are_not_shown() {
    let program = Build::program("experiments/scenarios.c").finish();
    let setting = |type_name| {
        let run = Run::new(&program).arg("source").driver(Driver::Mock).way(Way::Preload).logged();
        let log = run.env("MOCK_ARGUMENT_TYPE", type_name).succeeds().log().text;
        log.lines().find(|line| line.starts_with("clSetKernelArg")).unwrap().to_owned()
    };
    assert!(setting("int*").contains("global int *arg0"));
    for made_up in ["__opaque_ptr;8", "__opaque;4", "__opaque_var;24", "image2d_t", "sampler_t"].map(setting) {
        assert!(!made_up.contains("arg0"), "{made_up}");
    }
}
