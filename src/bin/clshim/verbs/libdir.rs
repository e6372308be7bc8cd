//! `clshim libdir`: prints the folder that holds the library.

use std::process::ExitCode;

use clap::{ArgMatches, Command};

use crate::{Failure, outputs, unpack};

const EXAMPLES: &str = r#"Examples:
  LD_LIBRARY_PATH=$(clshim libdir) CLSHIM_LOG=stderr clinfo
  cc app.c -L"$(clshim libdir)" -lOpenCL"#;

pub fn command() -> Command {
    Command::new("libdir").about("Print the folder that holds clshim's OpenCL library").after_help(EXAMPLES)
}

pub fn run(_: &ArgMatches) -> Result<ExitCode, Failure> {
    let line = [unpack::folder()?.as_os_str().as_encoded_bytes(), b"\n"].concat();
    outputs::print(line)?;
    Ok(ExitCode::SUCCESS)
}
