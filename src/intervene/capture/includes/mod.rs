//! Finds the files that a build reads through `#include`. They never cross the API.

mod directives;
mod probe;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

pub use self::directives::{Directive, directives};
pub use self::probe::Probe;

/// No kernel's header is longer, and no program has more.
const MAX_SIZE: u64 = 64 << 20;
const MAX_FILES: usize = 4096;

/// A program's source, and every header that it would include if all conditions held.
pub struct Tree {
    /// Those of the `-I` options, and then the working folder.
    pub folders: Vec<PathBuf>,
    /// The program's source is the first.
    units: Vec<Unit>,
    /// In the order of the units, and of their directives.
    includes: Vec<Include>,
}

struct Unit {
    directives: Vec<Directive>,
    /// `None` for what the program gave through the API.
    file: Option<(PathBuf, Vec<u8>)>,
}

/// One `#include`.
struct Include {
    from: usize,
    /// `None` if there is no such file, or a macro names it.
    to: Option<usize>,
    /// How many conditions surround it, and whether the outermost is its file's include guard.
    depth: usize,
    is_guarded: bool,
    /// Why a replay may read something else here.
    warning: Option<&'static str>,
}

#[derive(Default)]
pub struct Included<'a> {
    pub files: BTreeMap<&'a Path, &'a [u8]>,
    pub warnings: BTreeSet<&'static str>,
}

impl Tree {
    /// `embedded` are the headers that `clCompileProgram` was given, by name.
    pub fn new(source: Vec<Directive>, embedded: Vec<(String, Vec<Directive>)>, options: &str) -> Self {
        let here = env::current_dir().unwrap_or_default();
        let folders = split_options(options).0.into_iter().map(|folder| normalize(&here.join(folder)));
        let (names, headers): (Vec<_>, Vec<_>) = embedded.into_iter().unzip();
        let units = [source].into_iter().chain(headers).map(|directives| Unit { directives, file: None });
        let mut tree =
            Self { folders: folders.chain([here.clone()]).collect(), units: units.collect(), includes: Vec::new() };
        let mut from = 0;
        while let Some(directives) = tree.units.get(from).map(|unit| unit.directives.clone()) {
            let (mut depth, is_guarded) = (0usize, directives::have_guard(&directives));
            for directive in &directives {
                depth = depth.saturating_add_signed(directive.nesting());
                let (to, warning) = match directive {
                    Directive::Other(_) => continue,
                    Directive::Computed => (None, Some("a macro names a file to include, which is not in the capture")),
                    Directive::Include { name, .. } if names.contains(name) => {
                        (names.iter().position(|it| it == name).map(|at| at + 1), None)
                    }
                    Directive::Include { name, is_quoted, is_next } => tree.find(from, name, *is_quoted, *is_next),
                };
                tree.includes.push(Include { from, to, depth, is_guarded, warning });
            }
            from += 1;
        }
        tree
    }

    /// Looks beside the including file, then in the working folder, then in those of `-I`, as PoCL does.
    fn find(
        &mut self,
        from: usize,
        name: &str,
        is_quoted: bool,
        is_next: bool,
    ) -> (Option<usize>, Option<&'static str>) {
        let includer = self.units[from].file.as_ref().map(|(path, _)| path.as_path());
        let (here, listed) = self.folders.split_last().expect("the working folder is always there");
        let in_folder = |folder: &Path| {
            let path = folder.join(name);
            path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SIZE).then_some(path)
        };
        let beside = includer.and_then(Path::parent).filter(|_| is_quoted && !is_next).and_then(in_folder);
        let mut found: Vec<_> = [here].into_iter().chain(listed).filter_map(|folder| in_folder(folder)).collect();
        let own = found.iter().rposition(|path| is_next && includer == Some(&normalize(path)));
        found.drain(..own.map_or(0, |at| at + 1));
        let Some(path) = beside.as_ref().or(found.first()) else { return (None, None) };

        let hides_another = || found.get(1).is_some_and(|other| fs::read(other).ok() != fs::read(path).ok());
        let warning = if Path::new(name).is_absolute() {
            Some("a file is included by its absolute path, and replay reads whatever is there then")
        } else if beside.is_none() && in_folder(here).as_ref() == Some(path) && hides_another() {
            Some("a header in the working folder hides one in a folder of -I, and some drivers read the other")
        } else {
            None
        };
        let is_it = |unit: &Unit| unit.file.as_ref().is_some_and(|(known, _)| *known == normalize(path));
        let unit = self.units.iter().position(is_it).or_else(|| {
            let text = (self.units.len() < MAX_FILES).then(|| fs::read(path))?.ok()?;
            self.units.push(Unit { directives: directives(&text), file: Some((normalize(path), text)) });
            Some(self.units.len() - 1)
        });
        (unit, warning)
    }

    /// The includes that the compiler comes to, by index. `None` if conditions decide what it reads.
    pub fn reached_by_every_build(&self) -> Option<BTreeSet<usize>> {
        let (sure, possible) = (self.reached(|include| include.depth == 0), self.reached(|_| true));
        let (least, most) = (self.included(&sure), self.included(&possible));
        (least.files.len() == most.files.len() && least.warnings == most.warnings).then_some(sure)
    }

    /// Those under no condition other than an include guard.
    pub fn reached_unconditionally(&self) -> BTreeSet<usize> {
        self.reached(|include| include.depth <= usize::from(include.is_guarded))
    }

    fn reached(&self, is_taken: impl Fn(&Include) -> bool) -> BTreeSet<usize> {
        let (mut reached, mut unread) = (BTreeSet::new(), vec![0]);
        while let Some(unit) = unread.pop() {
            for (index, include) in self.includes.iter().enumerate() {
                if include.from == unit && is_taken(include) && reached.insert(index) {
                    unread.extend(include.to);
                }
            }
        }
        reached
    }

    pub fn included(&self, reached: &BTreeSet<usize>) -> Included<'_> {
        let mut included = Included::default();
        for include in reached.iter().filter_map(|&index| self.includes.get(index)) {
            let file = include.to.and_then(|unit| self.units[unit].file.as_ref());
            included.files.extend(file.map(|(path, text)| (path.as_path(), &text[..])));
            included.warnings.extend(include.warning);
        }
        included
    }
}

/// The folders of the `-I` options among build options, and the other options as they were written.
pub fn split_options(options: &str) -> (Vec<String>, Vec<&str>) {
    let mut quoted = false;
    let is_break = |c: char| {
        quoted ^= c == '"';
        c.is_whitespace() && !quoted
    };
    let mut words = options.split(is_break).filter(|word| !word.is_empty());
    let (mut folders, mut others) = (Vec::new(), Vec::new());
    while let Some(word) = words.next() {
        match word.strip_prefix("-I") {
            Some("") => folders.extend(words.next().map(|folder| folder.replace('"', ""))),
            Some(folder) => folders.push(folder.replace('"', "")),
            None => others.push(word),
        }
    }
    (folders, others)
}

fn normalize(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normalized, component| {
        match component {
            Component::ParentDir => _ = normalized.pop(),
            _ => normalized.push(component),
        }
        normalized
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_are_found_however_they_are_written() {
        let (folders, others) = split_options("-I a  -DX=\"1 2\" -I\"b c\"\t-Id -w");
        assert_eq!((folders, others), (vec!["a".into(), "b c".into(), "d".into()], vec!["-DX=\"1 2\"", "-w"]));
    }
}
