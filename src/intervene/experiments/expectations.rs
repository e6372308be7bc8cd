//! What each experiment has to match, and what to say if it does not.

use std::path::{Path, PathBuf};

use super::programs;
use crate::config::matches::{Key, Target};
use crate::config::{Experiments, Injection};

/// The conditions for one setting to take effect. Only the first that is not met is reported.
pub type Expectation = Vec<Condition>;

pub struct Condition {
    pub key: Key,
    pub message: String,
    /// Whether the run fails without it. Otherwise the message is only a note.
    pub is_required: bool,
}

impl Condition {
    pub fn new(target: Target<'_>, is_required: bool, message: String) -> Self {
        Self { key: target.key(), message, is_required }
    }
}

pub fn of(settings: &Experiments) -> Vec<Expectation> {
    let mut all: Vec<_> = settings.injections.iter().map(injection).collect();
    all.extend(settings.overrides.iter().map(|one| {
        let message = format!("--override {} matched nothing: the program never asked for it", one.name);
        vec![Condition::new(Target::Override(one.name), true, message)]
    }));
    if settings.build_options.is_some() {
        let unbuilt = "--build-options matched nothing: no program was built";
        let uncompiled = "--build-options reached only programs made from binaries, which most options do not change; \
                          turn off the program's kernel cache";
        all.push(vec![
            Condition::new(Target::Build, true, unbuilt.into()),
            Condition::new(Target::Source, false, uncompiled.into()),
        ]);
    }
    if settings.dump_programs.is_some() {
        let message = "--dump-programs wrote nothing: no program was created";
        all.push(vec![Condition::new(Target::Dump, false, message.into())]);
    }
    if let Some(folder) = &settings.replace_programs {
        all.extend(replacements(folder, settings.dump_programs.as_ref() == Some(folder)));
    }
    all
}

/// Warns of each setting that had no effect in this process, unless a clshim command will report on the whole run.
pub fn warn_of_unmet(settings: &Experiments) {
    for expectation in of(settings).iter().filter(|conditions| !conditions[0].key.is_judged_by_a_parent()) {
        if let Some(unmet) = expectation.iter().find(|condition| !condition.key.is_matched_here()) {
            log::warn!("in process {}, {}", std::process::id(), unmet.message);
        }
    }
}

fn injection(injection: &Injection) -> Expectation {
    let (text, is_required) = (&injection.text, !injection.is_by_chance());
    let message = |reason| format!("--inject {text} matched nothing: {reason}");
    let unpicked = if injection.is_by_chance() {
        "the random choice picked none of the calls"
    } else {
        "no process made enough such calls, or an earlier injection failed them first"
    };
    vec![
        Condition::new(Target::InjectionFilter(text), is_required, message("the program made no such call")),
        Condition::new(Target::Injection(text), is_required, message(unpicked)),
    ]
}

fn replacements(folder: &Path, is_dumped_to: bool) -> Vec<Expectation> {
    let (edited, unedited) = programs::edited_and_unedited_files(folder);
    let unused = |paths: Vec<PathBuf>, advice: &'static str| {
        paths.into_iter().map(move |path| {
            let message = format!("--replace-programs did not use {}. {advice}", path.display());
            vec![Condition::new(Target::EditedFile(&path), true, message)]
        })
    };
    let code = unused(edited, "A file must have the name that --dump-programs gives the program's present code");
    let options = unused(programs::edited_options(folder), "Delete it, and give the options with --build-options");
    let binaries = unused(
        programs::written::edited_binaries(folder),
        "A build produced that file; edit the program's source instead",
    );
    let all: Vec<_> = code.chain(options).chain(binaries).collect();
    if !all.is_empty() {
        return all;
    }
    let is_wrong_folder = unedited.is_empty() && !is_dumped_to;
    let lacks = if is_wrong_folder { "no .cl, .spv or .bin file" } else { "no edited file" };
    let mut message = format!("--replace-programs changed nothing: {} has {lacks}", folder.display());
    if let Some(foreign) = programs::foreign_files(folder).iter().min() {
        message += &format!(". {} was ignored, because its name does not end in .cl, .spv or .bin", foreign.display());
    }
    vec![vec![Condition::new(Target::Replacement, is_wrong_folder, message)]]
}
