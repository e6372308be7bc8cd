//! Finds the files that a program's source includes. They never cross the API.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

/// No kernel's header is longer, and no program has more.
const MAX_SIZE: u64 = 64 << 20;
const MAX_FILES: usize = 4096;

#[derive(Debug, PartialEq, Eq)]
pub enum Directive {
    Named(String),
    /// A macro gives the name.
    Computed,
}

#[derive(Default)]
pub struct Included {
    /// Those of the `-I` options, and then the working folder.
    pub folders: Vec<PathBuf>,
    pub files: BTreeMap<PathBuf, Vec<u8>>,
    pub has_computed: bool,
    pub has_absolute: bool,
}

/// Every `#include`, also those that a condition leaves out.
pub fn directives(source: &[u8]) -> Vec<Directive> {
    let directive = |line: &[u8]| {
        let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
        let (before, rest) = line.split_at(line.iter().position(|&byte| byte == b'#')?);
        (before.trim_ascii().is_empty() || before.trim_ascii().ends_with(b"*/")).then_some(())?;
        let rest = rest[1..].trim_ascii_start().strip_prefix(b"include")?;
        let rest = rest.strip_prefix(b"_next").unwrap_or(rest).trim_ascii_start();
        let [b'"' | b'<', name @ ..] = rest else { return Some(Directive::Computed) };
        let end = name.iter().position(|byte| b"\">".contains(byte))?;
        Some(Directive::Named(String::from_utf8_lossy(&name[..end]).into_owned()))
    };
    source.split(|byte| b"\r\n".contains(byte)).filter_map(directive).collect()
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

impl Included {
    /// Drivers differ in where they look first, so every file of the name is taken.
    pub fn find(directives: &[Directive], options: &str) -> Self {
        let here = env::current_dir().unwrap_or_default();
        let folders = split_options(options).0.into_iter().map(|folder| tidy(&here.join(folder)));
        let mut included = Self { folders: folders.chain([here.clone()]).collect(), ..Self::default() };
        let mut unread = included.add(directives, None);
        while let Some(file) = unread.pop() {
            unread.extend(included.add(&self::directives(&included.files[&file]), file.parent()));
        }
        included
    }

    /// Gives the files that are new.
    fn add(&mut self, directives: &[Directive], beside: Option<&Path>) -> Vec<PathBuf> {
        let mut added = Vec::new();
        for directive in directives {
            let Directive::Named(name) = directive else {
                self.has_computed = true;
                continue;
            };
            self.has_absolute |= Path::new(name).is_absolute() && Path::new(name).is_file();
            for folder in beside.into_iter().chain(self.folders.iter().map(PathBuf::as_path)) {
                let (path, is_header) = (folder.join(name), |it: fs::Metadata| it.is_file() && it.len() <= MAX_SIZE);
                let is_new = self.files.len() < MAX_FILES && !self.files.contains_key(&tidy(&path));
                if let Some(Ok(text)) = (is_new && path.metadata().is_ok_and(is_header)).then(|| fs::read(&path)) {
                    self.files.insert(tidy(&path), text);
                    added.push(tidy(&path));
                }
            }
        }
        added
    }
}

fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidied, component| {
        match component {
            Component::ParentDir => _ = tidied.pop(),
            _ => tidied.push(component),
        }
        tidied
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_and_folders_are_found_however_they_are_written() {
        let source = "\u{FEFF}#include \"a.h\"\r\n  #  include<b c.h> // x\n// #include \"no.h\"\n#include NAME";
        let named = |name: &str| Directive::Named(name.into());
        assert_eq!(directives(source.as_bytes()), [named("a.h"), named("b c.h"), Directive::Computed]);
        assert_eq!(directives(b"/* a */ #include <b>\n/*\n c */#include <d>"), [named("b"), named("d")]);
        let (folders, others) = split_options("-I a  -DX=\"1 2\" -I\"b c\"\t-Id -w");
        assert_eq!((folders, others), (vec!["a".into(), "b c".into(), "d".into()], vec!["-DX=\"1 2\"", "-w"]));
    }
}
