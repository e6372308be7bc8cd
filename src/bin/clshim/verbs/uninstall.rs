//! `clshim uninstall`: undoes `clshim install`.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, Command};

use super::install::{Prefix, prefix_flag};
use crate::{Failure, outputs};

const AFTER_HELP: &str = "\
Files that were changed after the installation are kept, and so are folders that hold other files.

Examples:
  clshim uninstall                         Remove the installation that this command is part of
  clshim uninstall --prefix ~/opt/clshim";

pub fn command() -> Command {
    Command::new("uninstall")
        .about("Remove the files that `clshim install` wrote, and restore those that it replaced")
        .after_help(AFTER_HELP)
        .arg(prefix_flag().help("The folder that clshim was installed in. The default is this command's own prefix"))
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let own = || Some(env::current_exe().ok()?.parent()?.parent()?.to_owned());
    let folder = matches.get_one::<PathBuf>("prefix").cloned().or_else(own);
    let folder = folder.ok_or_else(|| "cannot find the installation; name it with --prefix".to_owned())?;
    let prefix = Prefix::open(&folder)?;
    if !prefix.has_clshim() {
        let advice = if matches.contains_id("prefix") { "" } else { "; name the installation with --prefix" };
        return Err(Failure::from(vec![
            format!("there is no installation by `clshim install` in {}{advice}", folder.display()),
            "if Cargo or pip installed clshim, remove it with `cargo uninstall clshim` or `pip uninstall clshim`"
                .into(),
        ]));
    }
    prefix.uninstall()?;
    outputs::print(format!("Removed clshim from {}.\n", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
