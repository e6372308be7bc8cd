//! Imports in `src` point one way: between folders, as `docs/architecture.md` lists them, and between files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::repository;

/// Each may use only those before it.
const LIBRARY: [&str; 10] =
    ["api", "os", "trace", "model", "analysis", "config", "driver", "encode", "intervene", "runtime"];
const COMMAND: [&str; 10] =
    ["display", "symbols", "instrument", "recording", "report", "live", "export", "replay", "diff", "extract"];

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
        ["say", "Failure", "flags", "launcher", "outputs", "private", "reading", "replaying", "unpack", "verbs", "{"];
    let words = [&crates[..], &own.map(|name| format!("crate::{name}"))].concat();
    assert_eq!(COMMAND.map(|folder| uses(folder, &words)).concat(), [""; 0]);
    assert!(!uses("bin", &words).is_empty());
}

/// The paths in a file's code, such as `super::a::B`. It expands `a::{b, c}`, and skips comments and unit tests.
fn paths_in(code: &str) -> Vec<Vec<String>> {
    let lines = code.lines().take_while(|line| *line != "#[cfg(test)]").filter_map(|line| line.split("//").next());
    let code = lines.collect::<Vec<_>>().join(" ");
    let (mut paths, mut groups) = (Vec::new(), Vec::<String>::new());
    for piece in code.split_inclusive(|c: char| !c.is_alphanumeric() && !"_:*".contains(c)) {
        let word = piece.trim_end_matches(|c: char| !c.is_alphanumeric() && !"_:*".contains(c));
        let path = format!("{}{word}", groups.last().map_or("", String::as_str));
        if piece.ends_with("::{") {
            groups.push(path);
        } else if !word.is_empty() && path.contains("::") {
            paths.push(path.split("::").filter(|part| *part != "self").map(String::from).collect());
        }
        groups.pop_if(|_| piece.ends_with('}'));
    }
    paths
}

/// The code of each module of one crate, by its path.
struct Modules(BTreeMap<Vec<String>, String>);

impl Modules {
    fn of(roots: &[(PathBuf, Vec<PathBuf>)]) -> Self {
        let files = roots.iter().flat_map(|(root, files)| files.iter().map(move |file| (root, file)));
        let module = |(root, file): (&PathBuf, &PathBuf)| {
            let path = file.strip_prefix(root).unwrap().with_extension("");
            let parts = path.iter().map(|part| part.to_str().unwrap().to_owned());
            (parts.filter(|part| part != "mod" && part != "main").collect(), fs::read_to_string(file).unwrap())
        };
        Self(files.map(module).collect())
    }

    /// The lines of a module that are `pub use` statements of named items, and its other lines.
    fn exports_and_code(&self, module: &[String]) -> (String, String) {
        let statements = self.0.get(module).into_iter().flat_map(|code| code.split_inclusive(";\n"));
        statements.partition(|it| it.lines().any(|line| line.starts_with("pub use ")) && !it.contains('*'))
    }

    /// The modules that define what `path` names in `module`. `system` stands for each system's file.
    fn resolve(&self, module: &[String], path: &[String]) -> Vec<Vec<String>> {
        let Some((first, rest)) = path.split_first() else { return vec![module.into()] };
        let child = |name: &str| Some([module, &[name.into()]].concat()).filter(|child| self.0.contains_key(child));
        let export = || paths_in(&self.exports_and_code(module).0).into_iter().find(|it| it.last() == Some(first));
        match (first.as_str(), child(first)) {
            ("crate", _) => self.resolve(&[], rest),
            ("super", _) => self.resolve(&module[..module.len().saturating_sub(1)], rest),
            (_, Some(child)) => self.resolve(&child, rest),
            ("system", _) => ["unix", "linux", "macos", "windows"].into_iter().filter_map(child).collect(),
            _ => export().filter(|it| it.len() > 1).map_or(vec![module.into()], |export| self.resolve(module, &export)),
        }
    }

    /// The modules that lie on a circle of imports, or between two circles.
    fn in_circles(&self) -> Vec<String> {
        let imports = |module: &Vec<String>| {
            let paths = paths_in(&self.exports_and_code(module).1);
            let used = paths.iter().flat_map(|path| self.resolve(module, path));
            (module.clone(), used.filter(|used| !module.starts_with(used)).collect())
        };
        let mut left: BTreeMap<_, BTreeSet<_>> = self.0.keys().map(imports).collect();
        while let Some(outside) = left.iter().find_map(|(module, used)| {
            let is_inside = used.iter().any(|it| left.contains_key(it)) && left.values().any(|it| it.contains(module));
            (!is_inside).then(|| module.clone())
        }) {
            left.remove(&outside);
        }
        left.keys().map(|module| module.join("::")).collect()
    }
}

/// A file imports the files that define what it names, also through a `pub use`. What it takes from the `mod.rs` of a
/// folder that it lies in does not count, because that file holds the types that the folder shares.
#[test]
fn no_files_import_each_other_in_a_circle() {
    let (src, bin) = (repository("src"), repository("src/bin/clshim"));
    let files = |folders: &[&str]| (src.clone(), folders.iter().flat_map(|it| sources(&src.join(it))).collect());
    let crates = [vec![files(&LIBRARY)], vec![files(&COMMAND), (bin.clone(), sources(&bin))]];
    assert_eq!(crates.map(|roots| Modules::of(&roots).in_circles()).concat(), [""; 0]);
}

#[test]
fn a_circle_is_found_through_groups_and_exports() {
    let code =
        [("a", "pub use b::{B, Other};\n"), ("a b", "use crate::{c::{self, C}};\n"), ("c", "crate::a::B::new()")];
    let code = code.into_iter().chain([("d", "use super::c::C;\n"), ("a e", "use super::Shared;\n")]);
    let modules =
        Modules(code.map(|(path, code)| (path.split(' ').map(String::from).collect(), code.into())).collect());
    assert_eq!(modules.in_circles(), ["a::b", "c"]);
}
