//! Adds an item to a list variable such as PATH.

use std::env;
use std::ffi::OsStr;
use std::process::Command;

const SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

pub enum Place {
    #[cfg(unix)]
    First,
    Last,
}

/// Never makes an empty item, which in a search path means the working folder.
pub fn add(program: &mut Command, variable: &str, item: &OsStr, place: Place) {
    let list = env::var_os(variable).unwrap_or_default();
    let longer = match place {
        _ if list.is_empty() => item.to_owned(),
        _ if env::split_paths(&list).any(|present| present.as_os_str() == item) => list,
        #[cfg(unix)]
        Place::First => [item, &list].join(OsStr::new(SEPARATOR)),
        Place::Last => [&list, item].join(OsStr::new(SEPARATOR)),
    };
    program.env(variable, longer);
}
