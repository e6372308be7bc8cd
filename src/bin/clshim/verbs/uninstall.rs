//! `clshim uninstall`: undoes `clshim install`.

use std::env;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, Command};

use super::install::{Prefix, prefix_flag};
use crate::{Failure, outputs};

const AFTER_HELP: &str = "\
A file that someone has changed since stays, and so does a folder that holds other files.

Examples:
  clshim uninstall                         The installation that this command belongs to
  clshim uninstall --prefix ~/opt/clshim";

pub fn command() -> Command {
    Command::new("uninstall")
        .about("Remove what `clshim install` wrote, and put back what it replaced")
        .after_help(AFTER_HELP)
        .arg(prefix_flag().help("The folder that clshim was installed in; by default, the one above the command's own"))
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let own = || Some(env::current_exe().ok()?.parent()?.parent()?.to_owned());
    let folder = matches.get_one::<PathBuf>("prefix").cloned().or_else(own);
    let folder = folder.ok_or_else(|| "name the installation with --prefix".to_owned())?;
    let prefix = Prefix::open(&folder)?;
    if !prefix.has_clshim() {
        let advice = if matches.contains_id("prefix") { "" } else { "; name the installation with --prefix" };
        return Err(Failure::from(vec![
            format!("`clshim install` has put nothing in {}{advice}", folder.display()),
            "a command that came from `cargo install` goes with `cargo uninstall clshim`".into(),
        ]));
    }
    prefix.uninstall()?;
    outputs::printed(writeln!(io::stdout(), "Removed clshim from {}.", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}
