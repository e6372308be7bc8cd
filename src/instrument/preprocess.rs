//! Expands a program's own macros and includes, as its driver would, and leaves the language's macros as they are.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use OpenCL::analysis::kernels::options::Options;
use OpenCL::analysis::kernels::protocol::{Answer, MacroQuery, Refusal, Source};
use OpenCL::analysis::kernels::twin::HAS_GENERIC;
use borsh::{BorshDeserialize, BorshSerialize};

use super::cache::{Dependencies, digest_of_file};
use super::clang::Clang;
use super::{macros, tokens};

/// Clang defines these even with `-undef`. They are left for the driver to expand.
const CLANGS_OWN: [&str; 10] = [
    "CL_VERSION_1_0",
    "CL_VERSION_1_1",
    "CL_VERSION_1_2",
    "CL_VERSION_2_0",
    "CL_VERSION_3_0",
    "__ENDIAN_LITTLE__",
    "__FAST_RELAXED_MATH__",
    "__STDC__",
    "__STDC_VERSION__",
    macros::VERSION,
];
const SCALARS: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"];
const STDIN: &str = "<stdin>";

#[derive(Default, BorshSerialize, BorshDeserialize)]
pub struct Preprocessed {
    pub text: Vec<u8>,
    /// For each line of the text: the index of its file's name, and its line there, as `#line` has them.
    pub lines: Vec<(u32, u32)>,
    /// The source itself has an empty name.
    pub names: Vec<String>,
    /// The name and the content of the source, and of each file that it includes.
    pub files: Vec<(String, Vec<u8>)>,
    /// The options that make clang parse the driver's language.
    pub language: Vec<String>,
    pub address_bits: u32,
}

pub fn run(clang: &Clang, source: &Source, dependencies: &mut Dependencies) -> Result<Answer, Refusal> {
    let options = Options::parse(&source.options);
    let mut unit = Preprocessed { address_bits: source.address_bits, ..Preprocessed::default() };
    unit.files.push((String::new(), with_line_feeds(&source.text)));
    if let Some(queries) = unanswered(source, &options, &unit) {
        return Ok(Answer::NeedsMacros(queries));
    }
    unit.language = language(source, &options)?;

    let headers = write_headers(source)?;
    let folders =
        headers.iter().map(|folder| folder.path().into()).chain(options.include_folders.iter().map(PathBuf::from));
    let folders: Vec<_> = folders.chain([".".into()]).collect();
    let adjust = |command: &mut Command| {
        command.args(["-E", "-dD", "-undef", "-cl-no-stdinc", "-nostdinc"]).args(&unit.language);
        command.args(CLANGS_OWN.map(|name| format!("-U{name}"))).args(source.macros.iter().filter_map(definition));
        command.args(reinterpretations()).args(&options.macros);
        folders.iter().for_each(|folder| _ = command.arg("-I").arg(folder));
        options.includes.iter().for_each(|file| _ = command.args(["-include", file]));
        if Path::new(&source.folder).is_dir() {
            command.current_dir(&source.folder);
        }
    };
    let read = |output: &mut dyn std::io::Read| {
        let mut text = Vec::new();
        _ = output.read_to_end(&mut text);
        text
    };
    let run = clang.run(adjust, &source.text, read)?;
    let included = unit.take_output(&run.output);

    let given = headers.as_ref().map(|folder| folder.path());
    let shown =
        |name: &str| given.and_then(|it| Path::new(name).strip_prefix(it).ok()?.to_str()).unwrap_or(name).to_owned();
    for name in &included {
        let path = Path::new(&source.folder).join(name);
        unit.files.push((shown(name), with_line_feeds(&fs::read(&path).unwrap_or_default())));
        if given.is_none_or(|given| !path.starts_with(given)) {
            note_rivals(source, &folders[usize::from(given.is_some())..], name, dependencies)?;
        }
    }
    unit.names = unit.names.iter().map(|name| shown(name)).collect();
    match unanswered(source, &options, &unit) {
        Some(queries) => Ok(Answer::NeedsMacros(queries)),
        None if !run.has_succeeded => Err(rejected(run.messages.replace(STDIN, "source").lines())),
        None => Ok(Answer::Preprocessed(borsh::to_vec(&unit).expect("a vector takes any number of bytes"))),
    }
}

/// Compilers also end a line at a lone carriage return.
fn with_line_feeds(text: &[u8]) -> Vec<u8> {
    let lines = text
        .split(|&byte| byte == b'\n')
        .flat_map(|line| line.strip_suffix(b"\r").unwrap_or(line).split(|&byte| byte == b'\r'));
    lines.collect::<Vec<_>>().join(&b'\n')
}

/// Quotes the first error among clang's messages.
pub fn rejected<'a>(mut messages: impl Iterator<Item = &'a str>) -> Refusal {
    let error = messages.find(|line| line.contains("error: ")).unwrap_or("clang gave no message");
    let remedy = "Change that line so that clang accepts it too, or name a later clang with --clang.";
    Refusal::new("clang rejects its source", format!("{error}\n{remedy}"))
}

/// All macros that the unit's files test, if the request lacks some of them.
fn unanswered(source: &Source, options: &Options, unit: &Preprocessed) -> Option<Vec<MacroQuery>> {
    let given = options.macros.iter().map(|it| it[2..].split_once('=').unwrap_or((&it[2..], "")));
    let definitions: String = given.clone().map(|(name, value)| format!("#define {name} {value}\n")).collect();
    let files: Vec<_> = unit.files.iter().map(|(_, text)| &text[..]).chain([definitions.as_bytes()]).collect();
    let queries = macros::tested_in(&files, &given.filter_map(|(name, _)| name.split('(').next()).collect());
    let answered: BTreeSet<_> = source.macros.iter().map(|(query, _)| (&query.name, query.needs_value)).collect();
    let is_answered =
        |it: &MacroQuery| [true, it.needs_value].iter().any(|&value| answered.contains(&(&it.name, value)));
    (!queries.iter().all(is_answered)).then_some(queries)
}

fn language(source: &Source, options: &Options) -> Result<Vec<String>, Refusal> {
    let value = |name| source.macros.iter().filter(|(query, _)| query.name == name).filter_map(|it| it.1).max();
    if value(macros::CPP).is_some() {
        return Err(Refusal::new("it is written in C++ for OpenCL", "clshim can check only OpenCL C."));
    }
    let has_generic = value(HAS_GENERIC).is_some();
    let version = match value(macros::VERSION) {
        Some(200..300) if has_generic => "2.0",
        Some(200..) => "3.0",
        _ => "1.2",
    };
    let target = if source.address_bits == 32 { "spir" } else { "spir64" };
    let mut language = vec![format!("--target={target}"), format!("-cl-std=CL{version}")];
    if version == "3.0" && !has_generic {
        let features = "-cl-ext=-__opencl_c_generic_address_space,-__opencl_c_pipes,-__opencl_c_device_enqueue";
        language.extend(["-Xclang", features].map(String::from));
    }
    language.extend(options.compiler.iter().find(|option| *option == "-cl-single-precision-constant").cloned());
    Ok(language)
}

/// A macro that stands for itself is defined, is zero in an `#if`, and stays in the text for the driver to expand.
fn definition((MacroQuery { name, .. }, value): &(MacroQuery, Option<i64>)) -> Option<String> {
    Some(match (*value)? {
        0 => format!("-D{name}={name}"),
        value @ 0x8000_0000.. => format!("-D{name}={value:#x}"),
        value @ 1.. => format!("-D{name}={value}"),
        value => format!("-D{name}=({}-1)", value + 1),
    })
}

/// `as_float` and the like are macros with arguments in clang's header, and its tree loses the places inside those.
fn reinterpretations() -> impl Iterator<Item = String> {
    let vectors = SCALARS.iter().flat_map(|name| ["", "2", "3", "4", "8", "16"].map(|width| format!("{name}{width}")));
    let all = vectors.chain(["size_t", "ptrdiff_t", "intptr_t", "uintptr_t"].map(String::from));
    all.map(|name| format!("-Das_{name}(x)=clshim_as((x),{name})"))
}

/// Puts the headers that `clCompileProgram` was given into a folder.
fn write_headers(source: &Source) -> Result<Option<tempfile::TempDir>, Refusal> {
    let write = || {
        let folder = tempfile::tempdir()?;
        // The first header of a name counts.
        for (name, text) in source.headers.iter().rev() {
            if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
                return Err(std::io::Error::other(format!("the name {name:?} leads out of its folder")));
            }
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder.path())).and_then(|()| fs::write(&path, text))?;
        }
        Ok(folder)
    };
    (!source.headers.is_empty()).then(write).transpose().map_err(|error| {
        Refusal::new(format!("its headers cannot be written to a file: {error}"), "Check their names, and TMPDIR.")
    })
}

/// Notes an included file, and each file that could take its place. Drivers search the folders of `-I` in order, but
/// differ in whether the working folder comes before those.
fn note_rivals(source: &Source, folders: &[PathBuf], name: &str, noted: &mut Dependencies) -> Result<(), Refusal> {
    let mut note = |path: &Path| {
        let path = Path::new(&source.folder).join(path);
        noted.push((path.to_string_lossy().into(), digest_of_file(&path)));
        noted.last().and_then(|(_, digest)| *digest)
    };
    note(name.as_ref());
    for relative in folders.iter().filter_map(|folder| Path::new(name).strip_prefix(folder).ok()) {
        let digests: Vec<_> = folders.iter().map(|folder| note(&folder.join(relative))).collect();
        if let Some((Some(here), others)) = digests.split_last()
            && others.iter().flatten().next().is_some_and(|other| other != here)
        {
            let reason = format!("both the working folder and a folder of -I have a header {}", relative.display());
            return Err(Refusal::new(reason, "Drivers differ in which one they read, so rename or remove one."));
        }
    }
    Ok(())
}

/// The line, the name and the flags of a marker such as `# 7 "a.h" 1`, or of a `#line`.
pub fn marker(line: &[u8]) -> Option<(u32, Option<String>, bool)> {
    let line = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
    let tokens = tokens::tokens(line.strip_prefix(b"line").unwrap_or(line));
    let number = str::from_utf8(tokens.first()?.text).ok()?.parse().ok()?;
    let name = tokens.get(1).and_then(|name| name.text.strip_prefix(b"\"")?.strip_suffix(b"\"")).map(unescape);
    Some((number, name, tokens.get(2).is_some_and(|flag| flag.text == b"1")))
}

fn unescape(mut text: &[u8]) -> String {
    let mut bytes = Vec::new();
    while !text.is_empty() {
        let (byte, length) = match *text {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 7) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', byte, ..] => (byte, 2),
            _ => (text[0], 1),
        };
        bytes.push(byte);
        text = &text[length..];
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Preprocessed {
    /// Takes clang's output apart into text and places. Gives the names of the included files.
    fn take_output(&mut self, output: &[u8]) -> BTreeSet<String> {
        let (mut included, mut definitions, mut place) = (BTreeSet::new(), BTreeMap::new(), (0, 0));
        self.names.push(String::new());
        for line in output.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end) {
            if let Some((number, Some(name), is_entered)) = marker(line) {
                included.extend((is_entered && !name.starts_with('<')).then(|| name.clone()));
                let name = if name == STDIN { String::new() } else { name };
                let index = self.names.iter().position(|known| *known == name).unwrap_or(self.names.len());
                self.names.extend((index == self.names.len()).then_some(name));
                place = (index as u32, number);
                continue;
            }
            let words = if line.starts_with(b"#") { tokens::tokens(line) } else { Vec::new() };
            match (words.get(1).map(|word| word.text), words.get(2).map(|word| word.text)) {
                (Some(b"define"), Some(name)) => _ = definitions.insert(name, line),
                (Some(b"undef"), Some(name)) => {
                    definitions.remove(name);
                    // The source may use the name of one of the driver's macros for something else.
                    if !self.names[place.0 as usize].starts_with('<') {
                        self.push(line, place);
                    }
                }
                (Some(b"pragma"), Some(name)) if name != b"OPENCL" => self.push_pragma(line, &definitions, place),
                _ if line.is_empty() => {}
                _ => self.push(line, place),
            }
            place.1 = place.1.saturating_add(1);
        }
        included
    }

    /// Macros in a pragma such as `unroll` are expanded only when it is compiled, so their definitions go around it.
    fn push_pragma(&mut self, pragma: &[u8], definitions: &BTreeMap<&[u8], &[u8]>, place: (u32, u32)) {
        let (mut needed, mut unread) = (BTreeMap::new(), vec![pragma]);
        while let Some(line) = unread.pop() {
            for (&name, &definition) in tokens::tokens(line).iter().filter_map(|it| definitions.get_key_value(it.text))
            {
                unread.extend(needed.insert(name, definition).is_none().then_some(definition));
            }
        }
        needed.values().for_each(|definition| self.push(definition, place));
        self.push(pragma, place);
        needed.keys().for_each(|name| self.push(&[b"#undef ", *name].concat(), place));
    }

    fn push(&mut self, line: &[u8], place: (u32, u32)) {
        self.text.extend(line.iter().chain(b"\n"));
        self.lines.push(place);
    }
}
