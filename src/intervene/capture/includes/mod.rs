//! Finds the files that a build reads through `#include`. They never cross the API.

pub(super) mod directives;
pub(super) mod probe;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use self::directives::{Directive, Header, directives};

/// No kernel's header is longer, and no program has more.
const MAX_SIZE: u64 = 64 << 20;
const MAX_FILES: usize = 4096;

/// Takes the name of a file in the working folder, and tells whether the driver finds it there with no `-I`.
type Finds<'a> = &'a dyn Fn(&str) -> bool;

/// A program's source, and every header that it would include if all conditions held.
pub struct Tree {
    working_folder: PathBuf,
    /// Those of the `-I` options.
    listed: Vec<PathBuf>,
    /// Whether the driver looks in the working folder for any header. It is asked only if that matters.
    searches_working_folder: Option<bool>,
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
    /// Whether no file has its name. That ends the build, unless the header is one of the driver's own.
    is_missing: bool,
    is_conditional: bool,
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
    pub fn new(source: Vec<Directive>, embedded: Vec<(String, Vec<Directive>)>, options: &str, finds: Finds) -> Self {
        let working_folder = env::current_dir().unwrap_or_default();
        let listed = split_options(options).0.iter().map(|folder| normalize(&working_folder.join(folder))).collect();
        let (names, headers): (Vec<_>, Vec<_>) = embedded.into_iter().unzip();
        let units = [source].into_iter().chain(headers).map(|directives| Unit { directives, file: None }).collect();
        let mut tree = Self { working_folder, listed, searches_working_folder: None, units, includes: Vec::new() };
        let mut from = 0;
        while let Some(directives) = tree.units.get(from).map(|unit| unit.directives.clone()) {
            let mut depth = 0;
            for directive in &directives {
                depth += directive.nesting();
                let (to, warning) = match directive {
                    Directive::Other(_) => continue,
                    Directive::Computed => (None, Some("a macro names a file to include, which is not in the capture")),
                    Directive::Include(header) => match names.iter().position(|name| *name == header.name) {
                        Some(embedded) => (Some(embedded + 1), None),
                        None => tree.find(from, header, finds),
                    },
                };
                let is_missing = to.is_none() && *directive != Directive::Computed;
                tree.includes.push(Include { from, to, is_missing, is_conditional: depth > 0, warning });
            }
            from += 1;
        }
        tree
    }

    /// The folders for a replay to search, in order.
    pub fn folders(&self) -> Vec<PathBuf> {
        let mut folders = self.listed.clone();
        let place = if self.searches_working_folder == Some(true) { 0 } else { folders.len() };
        folders.insert(place, self.working_folder.clone());
        folders
    }

    /// Looks beside the including file, then in the working folder if the driver does, then in the folders of `-I`.
    fn find(&mut self, from: usize, header: &Header, finds: Finds) -> (Option<usize>, Option<&'static str>) {
        let &Header { ref name, is_quoted, is_next } = header;
        let includer = self.units[from].file.as_ref().map(|(path, _)| path.as_path());
        let in_folder = |folder: &Path| {
            let path = folder.join(name);
            path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SIZE).then_some(path)
        };
        let beside = includer.and_then(Path::parent).filter(|_| is_quoted && !is_next).and_then(in_folder);
        // To every driver, the working folder is beside the program's own source.
        let is_sure = from == 0 && is_quoted || Path::new(name).is_absolute();
        let here = in_folder(&self.working_folder).filter(|_| beside.is_none());
        let here = here.filter(|_| is_sure || *self.searches_working_folder.get_or_insert_with(|| finds(name)));
        let mut found: Vec<_> =
            here.clone().into_iter().chain(self.listed.iter().filter_map(|it| in_folder(it))).collect();
        let own = found.iter().rposition(|path| is_next && includer == Some(&normalize(path)));
        found.drain(..own.map_or(0, |at| at + 1));
        let Some(path) = beside.as_ref().or(found.first()) else { return (None, None) };

        let hides_another = || found.get(1).is_some_and(|other| fs::read(other).ok() != fs::read(path).ok());
        let warning = if Path::new(name).is_absolute() {
            Some("a file is included by its absolute path, and replay reads whatever is there then")
        } else if here.as_ref() == Some(path) && hides_another() {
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

    /// Whether only the driver can tell which files the build reads.
    pub fn is_in_doubt(&self) -> bool {
        let (least, most) =
            (self.included(&self.reached_unconditionally()), self.included(&(0..self.includes.len()).collect()));
        let may_end_early = self.includes.iter().any(|include| include.is_missing) && !most.files.is_empty();
        may_end_early || least.files.len() != most.files.len() || least.warnings != most.warnings
    }

    /// The indices of the includes that no condition surrounds, up to the first whose file is missing.
    pub fn reached_unconditionally(&self) -> BTreeSet<usize> {
        let within = |unit| {
            let includes = self.includes.iter().enumerate().rev();
            includes.filter(move |(_, include)| include.from == unit && !include.is_conditional)
        };
        let (mut reached, mut unread) = (BTreeSet::new(), Vec::from_iter(within(0)));
        while let Some((index, include)) = unread.pop().filter(|(_, include)| !include.is_missing) {
            if reached.insert(index) {
                unread.extend(include.to.into_iter().flat_map(within));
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
