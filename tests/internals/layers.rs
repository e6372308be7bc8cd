//! Imports between the folders of `src` point one way, as `docs/architecture.md` lists them.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

/// Each may use only those before it.
const LIBRARY: [&str; 9] = ["api", "os", "trace", "model", "analysis", "config", "driver", "intervene", "runtime"];
const COMMAND: [&str; 7] = ["display", "recording", "report", "export", "replay", "diff", "extract"];

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension() == Some("rs".as_ref())).collect()
}

/// Each file of the folder that holds one of the words, with that word.
fn uses(folder: &str, words: &[String]) -> Vec<String> {
    let files = sources(&repository("src").join(folder));
    assert!(!files.is_empty(), "{folder}");
    let found = files.iter().flat_map(|file| {
        let text = fs::read_to_string(file).unwrap();
        words.iter().filter(move |word| text.contains(*word)).map(move |word| format!("{}: {word}", file.display()))
    });
    found.collect()
}

#[test]
fn no_folder_uses_a_later_one() {
    for layers in [&LIBRARY[..], &COMMAND] {
        for (index, folder) in layers.iter().enumerate() {
            let later: Vec<_> = layers[index + 1..].iter().map(|later| format!("crate::{later}")).collect();
            assert_eq!(uses(folder, &later), [""; 0]);
        }
    }
}

#[test]
fn only_the_command_itself_knows_of_flags_and_terminals() {
    let crates = ["clap::", "indicatif::", "println!", "io::stdout", "io::stderr"].map(String::from);
    let own =
        ["say", "Failure", "flags", "launcher", "outputs", "progress", "reading", "replaying", "unpack", "verbs", "{"];
    let words = [&crates[..], &own.map(|name| format!("crate::{name}"))].concat();
    assert_eq!(COMMAND.map(|folder| uses(folder, &words)).concat(), [""; 0]);
    assert!(!uses("bin", &words).is_empty());
}
