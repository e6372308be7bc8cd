//! The examples in the manual and in `--help` run, the output in the README and the guide is real, and links lead somewhere.

mod support;

use std::fs;
use std::path::{Path, PathBuf};

use support::{Build, Outcome, Run, command, repository};

/// What the examples ask of a machine, and what this one has.
const STAND_INS: [(&str, &str); 8] = [
    ("--memory-model nvidia", "--memory-model 32,32,32"),
    ("gemm*", "saxpy"),
    ("nvidia", "pocl"),
    ("--device intel", "--device 1"),
    ("--devices gpu", "--devices cpu"),
    ("--before-run NAME", "--before-run earlier"),
    ("mpirun -n 8", "mpirun --oversubscribe -n 2"),
    ("gdb --args ", ""),
];

/// Makes all that the examples take for granted. `$1` is a correct program, and `$2` the checkout.
const SETTING: &str = r#"set -e
for name in app solver server program gpu_only_test; do ln -s "$1" $name; done
for name in a train test heat heat_fast; do echo 'import os; os.execv("./app", ["app"])' >$name.py; done
echo 'add_test(app app)' >CTestTestfile.cmake
echo '#include <CL/cl.h>
int main(void) { return clFinish(0); }' >program.c
ln -s "$2/include" .
cp program.c app.c
touch known.txt
clshim record --run earlier -- ./app
clshim record --stacks -- ./app
clshim capture --run earlier -- ./app
clshim capture --dump-programs kernels -- ./app
for rank in 0 3; do SLURM_PROCID=$rank clshim capture -o ranks --run job -- ./app; done
for name in bug before after good-run bad-run; do cp -r clshim-capture $name; done
clshim pack bug
cp bug.clpack run.clpack
cp bug.clpack from-pocl.clpack
"#;

fn pages() -> Vec<PathBuf> {
    let files = fs::read_dir(repository("docs")).unwrap().map(|file| file.unwrap().path());
    files.filter(|path| path.extension() == Some("md".as_ref())).chain([repository("README.md")]).collect()
}

fn is_example(line: &str) -> bool {
    let is_synopsis = line.contains("[OPTIONS]") || line.contains(" DIR");
    (line.starts_with("clshim ") || line.starts_with("mpirun ") || line.contains("$(clshim libdir)"))
        && !is_synopsis
        && !line.starts_with("sudo ")
}

/// The commands of each block of code.
fn blocks_of(page: &str) -> Vec<Vec<String>> {
    let (mut blocks, mut fence) = (vec![Vec::new()], None);
    for line in page.lines() {
        if let Some(language) = line.strip_prefix("```") {
            fence = fence.xor(Some(language));
        }
        let code = match fence {
            Some("sh") => Some(line),
            Some(_) => line.strip_prefix("$ "),
            None => line.strip_prefix("    "),
        };
        match code {
            Some(code) => blocks.last_mut().unwrap().extend(is_example(code).then(|| code.to_owned())),
            None => blocks.push(Vec::new()),
        }
    }
    blocks.retain(|block| !block.is_empty());
    blocks
}

fn shell(script: &str) -> Run {
    let path = format!("{}:{}", command().parent().unwrap().display(), std::env::var("PATH").unwrap());
    let run = Run::new("sh").args(["-ec", script, "sh"]).env("PATH", path);
    let home = run.folder().path().to_owned();
    // Two devices, for the examples that compare them.
    let mpi_as_root = [("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")];
    run.env("HOME", home).env("POCL_DEVICES", "pthread pthread").envs(&mpi_as_root)
}

fn setting() -> Outcome {
    shell(SETTING).arg(Build::program("demo/steps.c").finish()).arg(repository("")).succeeds()
}

/// Runs the lines in order, in a copy of the setting that lacks whatever they make first.
fn run_example(setting: &Outcome, lines: &[String]) {
    let script = STAND_INS.iter().fold(lines.join("\n"), |script, (asked, given)| script.replace(asked, given));
    let run = if script.contains("--rank") { "ranks" } else { "clshim-capture" };
    let outputs = script.split(" -o ").skip(1).filter_map(|rest| rest.split_whitespace().next());
    let outputs: Vec<_> = outputs.chain(script.contains("pack run").then_some("run.clpack")).collect();
    let prepare = format!(r#"cp -a "$1/." . && cp -r {run} run && rm -rf {} && set -x"#, outputs.join(" "));
    shell(&format!("{prepare}\n{script}")).arg(setting.folder.path()).env("SLURM_PROCID", "0").succeeds();
}

#[test]
fn the_manuals_examples_run() {
    let mut blocks: Vec<_> = pages().iter().flat_map(|page| blocks_of(&fs::read_to_string(page).unwrap())).collect();
    // The guide's transcripts show failures, and have a test of their own.
    let transcripts = guide_transcripts();
    let is_transcript = |block: &Vec<String>| transcripts.iter().any(|(command, _)| block.contains(command));
    blocks.retain(|block| !is_transcript(block));
    assert!(blocks.len() >= 15, "{blocks:?}");
    let setting = setting();
    blocks.iter().for_each(|block| run_example(&setting, block));
}

#[test]
fn every_verb_has_examples_that_run() {
    let (setting, help) = (setting(), Run::clshim(["--help"]).succeeds().stdout);
    let commands = help.split("Commands:\n").nth(1).unwrap().split("\n\n").next().unwrap();
    let verbs = commands.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    assert!(verbs.clone().any(|verb| verb == "trace"), "{help}");
    for verb in verbs.filter(|verb| !["", "help"].contains(verb)) {
        let help = Run::clshim([verb, "--help"]).succeeds().stdout;
        let examples = help.split_once("Example").unwrap_or_else(|| panic!("{verb} has no examples")).1;
        let lines = examples.lines().filter_map(|line| line.strip_prefix("  ")?.split("  ").next());
        let lines: Vec<_> = lines.filter(|line| is_example(line)).collect();
        assert!(!lines.is_empty(), "{help}");
        for line in lines {
            let install = "clshim install --prefix ~/opt/clshim; PATH=~/opt/clshim/bin:$PATH";
            let before = if verb == "uninstall" { install } else { "" };
            run_example(&setting, &[before.to_owned(), line.to_owned()]);
        }
    }
}

#[test]
fn a_closed_pipe_ends_each_verb_quietly() {
    let setting = setting();
    let verbs = ["--help", "libdir", "doctor", "show", "summary", "check bug", "replay", "diff before after"];
    for verb in verbs {
        let (_, closed) = std::io::pipe().unwrap();
        let run = shell(&format!(r#"cd "$1" && exec clshim {verb}"#)).arg(setting.folder.path());
        let outcome = run.with(|command| command.stdout(closed)).succeeds();
        assert!(!["pipe", "panic"].iter().any(|word| outcome.stderr.contains(word)), "{outcome}");
    }
}

#[test]
fn a_newcomers_slips_are_told_what_to_do() {
    for (words, advice) in [
        ("check . word", "give the recording . alone"),
        ("show", "make one with `clshim record`"),
        ("replay", "make one with `clshim capture`"),
        ("profile --timing=no true", "to record without them"),
        ("replay --timing=4", "give --timing no number"),
        ("trace --failures yes -- true", "as in --failures=yes"),
    ] {
        let outcome = Run::clshim(words.split(' ')).finish();
        assert!(outcome.status.code() == Some(2) && outcome.stderr.contains(advice), "{outcome}");
    }
}

#[test]
fn the_readmes_log_is_what_the_demo_gives() {
    let log = Run::clshim(["trace"]).arg(Build::program("demo/saxpy.c").finish()).succeeds().stderr;
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    let shown = readme.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(shown.lines().count() >= 4, "{shown}");
    for line in shown.lines() {
        // Addresses and the device's name vary.
        let start = line.split("0x").next().unwrap().split(" -> ").next().unwrap();
        assert!(log.lines().any(|real| real.starts_with(start)), "{line} is not in\n{log}");
    }
}

#[test]
fn the_readmes_finding_is_what_check_prints() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    for (source, name) in [("demo/solver.c", "solver"), ("demo/saxpy.c", "app")] {
        let program = Build::program(source).flag("-g").flag("-O0").finish();
        let shown = readme.split(&format!("$ clshim check -- ./{name}\n")).nth(1).unwrap().split("```").next().unwrap();
        assert_eq!(Run::clshim(["check"]).arg(program).finish().stderr, shown);
    }
}

/// Each command of the guide's `console` blocks, with the output that is shown for it.
fn guide_transcripts() -> Vec<(String, Vec<String>)> {
    let guide = fs::read_to_string(repository("docs/guide.md")).unwrap();
    let mut transcripts = Vec::<(String, Vec<String>)>::new();
    for line in guide.split("```").filter_map(|block| block.strip_prefix("console\n")).flat_map(str::lines) {
        match line.strip_prefix("$ ") {
            Some(command) => transcripts.push((command.into(), Vec::new())),
            None if line == "..." => {}
            None => transcripts.last_mut().unwrap().1.push(line.into()),
        }
    }
    transcripts
}

/// The words of a line, without what changes between runs: times, sizes, shares and process ids.
fn stable_words(line: &str) -> Vec<&str> {
    let words: Vec<_> = line.split_whitespace().collect();
    let is_unit = |word: &str| ["ns", "us", "ms", "s", "B", "KiB"].contains(&word.trim_end_matches(')'));
    let varies = |at: usize| {
        is_unit(words[at])
            || words[at].ends_with('%')
            || words.get(at + 1).is_some_and(|next| is_unit(next))
            || (at > 0 && words[at - 1] == "process")
    };
    (0..words.len()).filter(|&at| !varies(at)).map(|at| words[at]).collect()
}

#[test]
fn the_guides_output_is_what_its_commands_print() {
    let program = Build::program("demo/bugs.c").flag("-g").flag("-O0").finish();
    let folder = shell(r#"cp "$1" bugs"#).arg(program).succeeds().folder;
    let transcripts = guide_transcripts();
    assert!(transcripts.len() >= 10, "{transcripts:?}");
    for (command, shown) in transcripts {
        let outcome = shell(&format!(r#"cd "$1"; ulimit -c 0; {command} 2>&1"#)).arg(folder.path()).finish();
        assert_ne!(outcome.status.code(), Some(2), "{outcome}");
        let mut printed = outcome.stdout.lines().map(stable_words);
        for line in shown {
            assert!(
                printed.any(|words| words == stable_words(&line)),
                "`{command}` does not print {line:?}\n{outcome}"
            );
        }
    }
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let is_kept = |c: char| c.is_alphanumeric() || " -_".contains(c);
    let anchor_of = |title: &str| title.trim().to_lowercase().replace(|c| !is_kept(c), "").replace(' ', "-");
    let page = fs::read_to_string(page).unwrap();
    page.lines().any(|line| line.starts_with('#') && anchor_of(line.trim_start_matches('#')) == anchor)
}

#[test]
fn links_lead_somewhere_and_the_readme_names_every_page() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    for page in pages() {
        let (name, text) = (page.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&page).unwrap());
        assert!(name == "README.md" || readme.contains(&format!("](docs/{name}) |")), "{name} is not in the table");
        let prose: String = text.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let file = if file.is_empty() { page.clone() } else { page.parent().unwrap().join(file) };
            assert!(file.exists() && (anchor.is_empty() || has_heading(&file, anchor)), "{name} links to {link}");
        }
    }
}
