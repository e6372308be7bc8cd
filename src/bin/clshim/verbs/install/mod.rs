//! `clshim install`: installs the command, library and headers in the usual layout, where builds and shells find them.

mod completions;
mod layout;
mod manuals;
mod prefix;
mod receipt;
#[cfg(unix)]
mod system_folders;

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::builder::{PathBufValueParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Command};

pub use prefix::Prefix;

use crate::{Failure, outputs};

const ABOUT: &str = "Install the command, the library, headers, build files, man pages and completions";

const AFTER_HELP: &str = "\
Running it again upgrades the installation, and `clshim uninstall` undoes it.

Examples:
  clshim install --prefix ~/opt/clshim
  cmake -S . -B build -DCMAKE_PREFIX_PATH=~/opt/clshim   find_package(OpenCL) now finds clshim";

pub fn command() -> Command {
    let force = Arg::new("force").long("force").action(ArgAction::SetTrue).help(
        "Install even if clshim would become the OpenCL library of the whole system, or would replace other files. \
         Replaced files are backed up, and `clshim uninstall` restores them",
    );
    Command::new("install")
        .about(ABOUT)
        .after_help(AFTER_HELP)
        .arg(prefix_flag().required(true).help("The folder in which to create bin, lib, include and share"))
        .arg(force)
}

pub fn prefix_flag() -> Arg {
    crate::flags::option("prefix", "DIR").value_parser(PathBufValueParser::new().try_map(absolute))
}

fn absolute(path: PathBuf) -> Result<PathBuf, String> {
    Ok(OpenCL::config::absolute(path.as_os_str())?.components().collect())
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let folder: &PathBuf = matches.get_one("prefix").expect("clap requires it");
    let prefix = Prefix::open(folder)?;
    let plan = prefix.plan(layout::files()?)?;

    let mut objections: Vec<_> = plan
        .in_the_way()
        .map(|name| {
            format!("{} exists, and clshim did not install it or it has been changed", prefix.path(name).display())
        })
        .collect();
    let lib = folder.join("lib");
    #[cfg(unix)]
    let is_system_wide = system_folders::contains(&lib);
    // Windows searches its own folders before any `bin`.
    #[cfg(windows)]
    let is_system_wide = false;
    // An upgrade needs no --force, because the first installation had it.
    if is_system_wide && !prefix.has_clshim() {
        objections.push(format!("clshim in {} would become the OpenCL library of every program", lib.display()));
    }
    if !objections.is_empty() && !matches.get_flag("force") {
        objections.push("nothing was changed. Choose a separate folder, such as /opt/clshim, or add --force".into());
        return Err(objections.into());
    }

    let mut lines: Vec<_> =
        plan.in_the_way().map(|name| format!("Backed up {}.", prefix.path(name).display())).collect();
    prefix.install(&plan)?;
    lines.push(format!("Installed clshim {} in {}.", env!("CARGO_PKG_VERSION"), folder.display()));
    let bin = folder.join("bin");
    if !env::var_os("PATH").is_some_and(|list| env::split_paths(&list).any(|listed| listed == bin)) {
        lines.push(format!("Add {} to PATH to use the command and its man pages.", bin.display()));
    }
    lines.push(if is_system_wide && cfg!(target_os = "linux") {
        "Run ldconfig now, and again after `clshim uninstall`.".into()
    } else {
        "To build against it, add that folder to CMAKE_PREFIX_PATH, or its lib/pkgconfig to PKG_CONFIG_PATH.".into()
    });
    outputs::print(lines.join("\n") + "\n")?;
    Ok(ExitCode::SUCCESS)
}
