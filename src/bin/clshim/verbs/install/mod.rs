//! `clshim install`: lays the library out as a system's packages would, for builds and shells to find.

mod completions;
mod layout;
mod manuals;
mod prefix;
mod receipt;
#[cfg(unix)]
mod system_folders;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, path};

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
        "Go on even where the library would serve every program of the system, or other files are in the way. \
         Those are kept, and `clshim uninstall` puts them back",
    );
    Command::new("install")
        .about(ABOUT)
        .after_help(AFTER_HELP)
        .arg(prefix_flag().required(true).help("The folder that gets bin, lib, include and share"))
        .arg(force)
}

pub fn prefix_flag() -> Arg {
    Arg::new("prefix").long("prefix").value_name("DIR").value_parser(PathBufValueParser::new().try_map(absolute))
}

/// Shells leave the tilde of `--prefix=~/opt` as it is.
fn absolute(path: PathBuf) -> io::Result<PathBuf> {
    let in_home = path.strip_prefix("~").ok().zip(env::home_dir()).map(|(rest, home)| home.join(rest));
    Ok(path::absolute(in_home.unwrap_or(path))?.components().collect())
}

pub fn run(matches: &ArgMatches) -> Result<ExitCode, Failure> {
    let folder: &PathBuf = matches.get_one("prefix").expect("clap requires it");
    let prefix = Prefix::open(folder)?;
    let plan = prefix.plan(layout::files()?)?;

    let mut objections: Vec<_> = plan
        .in_the_way()
        .map(|name| format!("{} is not as clshim installed it", prefix.path(name).display()))
        .collect();
    let serves_all = serves_every_program(&folder.join("lib"));
    // An upgrade was asked for once already.
    if serves_all && !prefix.has_clshim() {
        let lib = folder.join("lib");
        objections.push(format!("every program would take clshim in {} for the system's OpenCL", lib.display()));
    }
    if !objections.is_empty() && !matches.get_flag("force") {
        objections.push("nothing was changed. Choose a folder of its own, such as /opt/clshim, or add --force".into());
        return Err(objections.into());
    }

    let mut lines: Vec<_> =
        plan.in_the_way().map(|name| format!("Set {} aside.", prefix.path(name).display())).collect();
    prefix.install(&plan)?;
    lines.push(format!("Installed clshim {} in {}.", env!("CARGO_PKG_VERSION"), folder.display()));
    let bin = folder.join("bin");
    if !env::var_os("PATH").is_some_and(|list| env::split_paths(&list).any(|listed| listed == bin)) {
        lines.push(format!("Add {} to PATH, for the command and its man pages.", bin.display()));
    }
    lines.push(if serves_all && cfg!(target_os = "linux") {
        "Run ldconfig now, and again after `clshim uninstall`.".into()
    } else {
        "CMake finds it with that folder in CMAKE_PREFIX_PATH, and pkg-config with its lib/pkgconfig in \
         PKG_CONFIG_PATH."
            .into()
    });
    outputs::printed(writeln!(io::stdout(), "{}", lines.join("\n")))?;
    Ok(ExitCode::SUCCESS)
}

#[cfg(unix)]
fn serves_every_program(lib: &Path) -> bool {
    system_folders::contains(lib)
}

/// Windows searches its own folders before any `bin`.
#[cfg(windows)]
fn serves_every_program(_: &Path) -> bool {
    false
}
