//! `CLSHIM_PLATFORMS` and `CLSHIM_DEVICES`.

use crate::mocks::{ASK, Machine, expect, expect_warning};
use crate::support::{Driver, Run, Way, mock_driver};

/// Every loader lists these in this order.
fn machine() -> Machine {
    Machine::with(&["Red devices=gg", "Blue devices=cg vendor=Acme", "Soft devices=c"])
}

#[test]
fn platforms_are_hidden_and_ordered() {
    let machine = machine();
    let cases: [(&str, &[&str]); 6] = [
        ("2,0", &["Soft", "Red"]),
        (" \"SOFT, red\"\r", &["Soft", "Red"]),
        ("cpu", &["Blue", "Soft"]),
        ("acme,all", &["Blue", "Red", "Soft"]),
        ("!blue", &["Red", "Soft"]),
        ("", &["Red", "Blue", "Soft"]),
    ];
    for (choice, shown) in cases {
        expect(machine.ask("names").way(Way::Preload).env("CLSHIM_PLATFORMS", choice), shown);
    }
}

#[test]
fn devices_are_the_same_in_lists_and_contexts_and_lead_their_platforms() {
    let machine = machine();
    let cases: [(&str, &str, &[&str]); 8] = [
        ("", "acme", &["Blue cpu0, Blue gpu1"]),
        ("", "cpu", &["Blue cpu0", "Soft cpu0"]),
        ("", "4,1,0", &["Soft cpu0", "Red gpu1, Red gpu0"]),
        ("", "1:1,1:0", &["Blue gpu1, Blue cpu0"]),
        ("", "!gpu0,!soft", &["Red gpu1", "Blue cpu0, Blue gpu1"]),
        ("", "soft,gpu", &["Soft cpu0", "Red gpu0, Red gpu1", "Blue gpu1"]),
        ("blue", "1", &["Blue gpu1"]),
        ("blue,red", "red gpu1,cpu", &["Blue cpu0", "Red gpu1"]),
    ];
    for (platforms, devices, shown) in cases {
        let run = machine.ask("devices contexts").way(Way::Preload).env("CLSHIM_PLATFORMS", platforms);
        expect(run.env("CLSHIM_DEVICES", devices), &[shown, shown].concat());
    }
}

#[test]
fn the_default_is_the_first_one_chosen() {
    let machine = machine();
    let run = |actions| machine.ask(actions).way(Way::Preload);
    expect(run("defaults").env("CLSHIM_PLATFORMS", "blue"), &["Blue cpu0", "Blue cpu0", "Blue"]);
    expect(run("defaults").env("CLSHIM_DEVICES", "1:1,all"), &["Blue gpu1", "Blue gpu1", "Blue"]);
    expect(run("by_type").env("CLSHIM_DEVICES", "1:1"), &["Blue gpu1", "Blue gpu1", "-1", "-1", "-31", "-31"]);
    expect(run("bad_arguments no_properties").env("CLSHIM_DEVICES", "cpu"), &["refused", "Blue cpu0"]);
}

#[test]
fn a_choice_is_made_once_however_clshim_comes_in() {
    let machine = machine();
    let run = || machine.ask("defaults devices contexts").env("CLSHIM_PLATFORMS", "1,0").env("CLSHIM_DEVICES", "1,0,3");
    let all_ways = || Way::ALL.into_iter().fold(run(), Run::way);
    let runs = Way::ALL.map(|way| run().way(way));
    for run in runs.into_iter().chain([all_ways(), all_ways().env("CLSHIM_LIBRARY", "builtin")]) {
        let devices = ["Blue gpu1, Blue cpu0", "Red gpu1"].repeat(2);
        expect(run, &[vec!["Blue gpu1", "Blue gpu1", "Blue"], devices].concat());
    }
}

#[test]
fn a_choice_needs_no_log_and_has_flags() {
    let machine = machine();
    let unlogged = machine.ask("devices").way(Way::DropIn).env("CLSHIM_DEVICES", "soft").succeeds();
    assert_eq!(unlogged.stdout, "Soft cpu0\n");

    let launched =
        machine.install(Run::clshim(["run", "--devices", "1:1", "--"]).arg(&*ASK).arg("contexts")).succeeds();
    assert_eq!((launched.stdout.as_str(), launched.stderr.as_str()), ("Blue gpu1\n", ""));

    let flags = ["trace", "--skip-drivers=red", "--platforms", "1", "--platforms", "0", "--devices=cpu", "--"];
    let traced = machine.install(Run::clshim(flags).arg(&*ASK).arg("devices")).succeeds();
    assert_eq!(traced.stdout, "Soft cpu0\nBlue cpu0\n");
    assert_eq!(traced.stderr.matches("clGetDeviceIDs(").count(), 2, "{traced}");
}

#[test]
fn a_choice_works_on_pocl_and_on_a_library_that_is_no_loader() {
    let on_pocl = |actions| Run::new(&*ASK).arg(actions).env("POCL_DEVICES", "basic pthread");
    let both = on_pocl("devices").succeeds().stdout;
    let (_, second) = both.trim_end().split_once(", ").unwrap();
    expect(on_pocl("contexts").way(Way::Preload).env("CLSHIM_DEVICES", "1"), &[second]);

    let run = Run::new(&*ASK).arg("names").driver(Driver::Pocl).way(Way::Preload).env("CLSHIM_LIBRARY", mock_driver());
    expect_warning(run.env("CLSHIM_PLATFORMS", "!0"), &[], "leaves no platform");
}

#[test]
fn a_term_that_matches_nothing_gets_one_message() {
    let machine = machine();
    let run = |variable, choice| machine.ask("names names defaults").way(Way::Preload).env(variable, choice);
    let choices = "with \"bleu\"; there are: 0 \"Red\", 1 \"Blue\", 2 \"Soft\"";
    expect_warning(run("CLSHIM_PLATFORMS", "bleu"), &["-32"; 3], choices);
    expect_warning(run("CLSHIM_DEVICES", "accelerator"), &["-32"; 3], "CLSHIM_DEVICES leaves no device");
    expect_warning(run("CLSHIM_DEVICES", "9,soft"), &["Soft", "Soft", "Soft cpu0", "Soft cpu0", "Soft"], "with 9");
}

#[test]
fn a_layer_names_the_settings_that_it_cannot_follow() {
    let machine = Machine::with(&["A"]);
    for (variable, value) in [("CLSHIM_SKIP_DRIVERS", "A.icd"), ("CLSHIM_LIBRARY", "builtin")] {
        let outcome = machine.ask("names").way(Way::Layer).env(variable, value).succeeds();
        outcome.assert_one_message(&format!("{variable} has no effect"));
    }
}
