//! The tools that an installation is for: CMake, pkg-config, man and a shell.

use std::fs;
use std::path::PathBuf;

use crate::support::{Run, Scratch, repository};
use crate::{assert_traced, install};

/// An installation that has been moved since, to a name with a space.
fn moved(top: &Scratch) -> PathBuf {
    install(top.join("first")).succeeds();
    fs::rename(top.join("first"), top.join("pre fix")).unwrap();
    top.join("pre fix")
}

#[test]
fn cmake_finds_it_by_its_own_module_and_as_a_package() {
    let top = Scratch::new();
    let (prefix, build) = (moved(&top), top.join("build"));
    let configure = |find: &str| {
        let run = Run::new("cmake").arg("-S").arg(repository("c-tests/installed")).arg("-B").arg(&build);
        run.arg(format!("-DFIND={find}")).arg(format!("-DCMAKE_PREFIX_PATH={}", prefix.display()))
    };
    for find in ["OpenCL;2.0", "OpenCL;3.0;CONFIG", concat!("clshim;", env!("CARGO_PKG_VERSION"), ";EXACT")] {
        configure(find).succeeds();
        Run::new("cmake").arg("--build").arg(&build).arg("--clean-first").succeeds();
        assert_traced(Run::new(build.join("markers")));
    }
    for find in ["OpenCL;9.0;CONFIG", "OpenCL;1.0...2.0;CONFIG"] {
        let outcome = configure(find).finish();
        assert!(!outcome.status.success() && outcome.stderr.contains("version: 3.1"), "{outcome}");
    }
}

#[test]
fn pkg_config_finds_it_under_both_names() {
    let top = Scratch::new();
    let prefix = moved(&top);
    // As make does, with a shell that reads pkg-config's quoting.
    let script = r#"flags=$(pkg-config --cflags --libs "$0") && eval "cc -I\"\$1\" \"\$1/programs/markers.c\" $flags""#;
    for package in ["OpenCL >= 3.1", concat!("clshim = ", env!("CARGO_PKG_VERSION"))] {
        let run = Run::new("sh").args(["-c", script, package]).arg(repository("c-tests"));
        let built = run.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")).succeeds();
        assert_traced(Run::new(built.folder.join("a.out")).env("LD_LIBRARY_PATH", prefix.join("lib")));
    }
}

#[test]
fn each_verb_has_a_man_page_with_its_flags_and_examples_and_bash_completes_it() {
    let top = Scratch::new();
    let share = moved(&top).join("share");
    let page = |name: &str| {
        let run = Run::new("groff").args(["-man", "-Tascii", "-ww", "-P-cbou", "-rLL=1000n"]);
        let outcome = run.arg(share.join(format!("man/man1/{name}.1"))).succeeds();
        assert_eq!(outcome.stderr, "");
        outcome.stdout
    };
    let complete = |words: &[&str]| {
        let script = r#"source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _clshim_or_program clshim "${@: -1}" "${@: -2:1}"; printf '%s\n' "${COMPREPLY[@]}""#;
        let run = Run::new("bash").args(["-c", script]).arg(share.join("bash-completion/completions/clshim"));
        run.arg("clshim").args(words).succeeds().stdout
    };

    let (overview, verbs) = (page("clshim"), complete(&[""]));
    let verbs: Vec<_> = verbs.lines().filter(|word| !word.starts_with('-') && *word != "help").collect();
    assert!(verbs.contains(&"trace") && verbs.contains(&"uninstall"), "{verbs:?}");
    for verb in verbs {
        assert!(overview.contains(&format!("clshim-{verb}(1)")), "{overview}");
        let (page, help) = (page(&format!("clshim-{verb}")), Run::clshim([verb, "--help"]).succeeds().stdout);
        let flags = complete(&[verb, "--"]);
        assert!(flags.contains("--help"), "{verb}: {flags}");
        for flag in flags.lines() {
            assert!(page.contains(flag) && help.contains(flag), "{verb} {flag}");
        }
        let example = help.lines().skip_while(|line| *line != "Examples:").nth(1).unwrap().trim();
        assert!(page.lines().any(|line| line.trim().starts_with(example)), "{example}\n{page}");
    }
    assert_eq!(complete(&["install", "--p"]), "--prefix\n");
    assert_eq!(complete(&["trace", "--color", "a"]), "auto\nalways\n");
    assert_eq!(complete(&["check", "--ignore", "=", "le"]), "leak\n");
    assert!(complete(&["trace", "--failures", "--", "clinf"]).starts_with("clinfo\n"));
    for left_to_files in [&["show", ""][..], &["trace", "--", "./app", "--fa"]] {
        assert_eq!(complete(left_to_files), "\n");
    }
    let script = |name| std::fs::read_to_string(share.join(name)).unwrap();
    assert!(script("zsh/site-functions/_clshim").contains(":CALLS ACTION:"));
    assert_eq!(script("clshim/completions.ps1").matches("Register-ArgumentCompleter").count(), 1);
}
