//! A file or a folder for each verb.

mod capture;
mod check;
mod diff;
mod doctor;
mod export;
mod extract;
mod install;
mod libdir;
mod pack;
mod profile;
mod record;
mod replay;
mod run;
mod show;
mod summary;
mod top;
mod trace;
mod trigger;
mod uninstall;

use std::process::ExitCode;

use clap::{ArgMatches, Command};

use crate::Failure;

/// A verb's definition for clap, and the function that runs it.
pub type Verb = (fn() -> Command, fn(&ArgMatches) -> Result<ExitCode, Failure>);

pub const VERBS: &[Verb] = &[
    (trace::command, trace::run),
    (profile::command, profile::run),
    (record::command, record::run),
    (top::command, top::run),
    (show::command, show::run),
    (summary::command, summary::run),
    (export::command, export::run),
    (check::command, check::run),
    (pack::command, pack::run),
    (capture::command, capture::run),
    (trigger::command, trigger::run),
    (replay::command, replay::run),
    (diff::command, diff::run),
    (extract::command, extract::run),
    (run::command, run::run),
    (doctor::command, doctor::run),
    (libdir::command, libdir::run),
    (install::command, install::run),
    (uninstall::command, uninstall::run),
];
