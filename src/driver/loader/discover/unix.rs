//! Drivers and layers that are named by files: `*.icd` and `*.lay`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::{Entry, list};
use crate::config::text;

/// A distribution that keeps these elsewhere sets the variables when it builds clshim.
pub const VENDORS: &str = or(option_env!("OPENCL_DEFAULT_VENDOR_PATH"), "/etc/OpenCL/vendors");
const LAYERS: &str = or(option_env!("OPENCL_DEFAULT_LAYER_PATH"), "/etc/OpenCL/layers");

/// A file names one library, so anything longer is not such a file.
const MOST_BYTES: u64 = 1 << 16;

const fn or(chosen: Option<&'static str>, usual: &'static str) -> &'static str {
    if let Some(chosen) = chosen { chosen } else { usual }
}

pub fn drivers() -> Vec<Entry> {
    let folders = folders("OPENCL_VENDOR_PATH", VENDORS);
    let items = list("OCL_ICD_VENDORS");
    if items.is_empty() {
        return folders.iter().flat_map(|folder| scan(folder, ".icd")).collect();
    }
    let entries = |item: PathBuf| {
        if item.is_dir() {
            scan(&item, ".icd")
        } else if has_suffix(&item, ".icd") {
            let is_bare = !item.as_os_str().as_bytes().contains(&b'/');
            let installed = folders.iter().map(|folder| folder.join(&item)).find(|file| is_bare && file.exists());
            vec![read(installed.unwrap_or(item))]
        } else {
            vec![Entry { source: "OCL_ICD_VENDORS".into(), library: Ok(item.into()) }]
        }
    };
    items.into_iter().flat_map(entries).collect()
}

pub fn drivers_in(folder: &Path) -> Vec<Entry> {
    scan(folder, ".icd")
}

/// The variable that replaces the usual folder, and the drivers there that are not loaded because of it.
pub fn hidden_by_variable() -> Option<(&'static str, Vec<Entry>)> {
    let variable = ["OCL_ICD_VENDORS", "OPENCL_VENDOR_PATH"].into_iter().find(|variable| !list(variable).is_empty())?;
    let (mut usual, used) = (scan(Path::new(VENDORS), ".icd"), super::drivers());
    usual.retain(|entry| entry.library.is_ok() && used.iter().all(|used| used.library != entry.library));
    (!usual.is_empty()).then_some((variable, usual))
}

pub fn layers() -> Vec<Entry> {
    folders("OPENCL_LAYER_PATH", LAYERS).iter().flat_map(|folder| scan(folder, ".lay")).collect()
}

fn folders(variable: &str, usual: &str) -> Vec<PathBuf> {
    Some(list(variable)).filter(|folders| !folders.is_empty()).unwrap_or_else(|| vec![usual.into()])
}

fn has_suffix(file: &Path, suffix: &str) -> bool {
    file.as_os_str().as_bytes().ends_with(suffix.as_bytes())
}

/// Reads a folder's files in order of name. A missing folder counts as empty.
fn scan(folder: &Path, suffix: &str) -> Vec<Entry> {
    let listing = match fs::read_dir(folder) {
        Ok(listing) => listing,
        Err(error) if error.kind() == ErrorKind::NotFound => return Vec::new(),
        Err(error) => return vec![Entry { source: folder.into(), library: Err(format!("cannot be listed: {error}")) }],
    };
    let mut files: Vec<_> = listing.flatten().map(|item| item.path()).filter(|file| has_suffix(file, suffix)).collect();
    files.sort();
    files.into_iter().map(read).collect()
}

fn read(file: PathBuf) -> Entry {
    let library = match content(&file) {
        Ok(bytes) => library_name(&bytes).ok_or_else(|| "names no library".to_owned()),
        Err(_) if file.is_symlink() && !file.exists() => Err("is a link to a file that does not exist".to_owned()),
        Err(error) => Err(format!("cannot be read: {error}")),
    };
    Entry { source: file, library }
}

fn content(file: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would wait for ever.
    if !fs::metadata(file)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::new();
    File::open(file)?.take(MOST_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The first line that is neither blank nor a comment.
fn library_name(content: &[u8]) -> Option<OsString> {
    let text = text::decode(content)?;
    let mut lines = text.split(|byte| b"\n\0".contains(byte)).map(<[u8]>::trim_ascii);
    let name = match without_comment(lines.find(|line| !line.is_empty() && !line.starts_with(b"#"))?) {
        [b'"', name @ .., b'"'] | [b'\'', name @ .., b'\''] | name => name,
    };
    (!name.is_empty()).then(|| OsString::from_vec(name.to_vec()))
}

/// A `#` after a space begins a comment, unless it is part of the name of a file that is there.
fn without_comment(line: &[u8]) -> &[u8] {
    let end = line.windows(2).position(|pair| pair[0].is_ascii_whitespace() && pair[1] == b'#');
    end.filter(|_| !Path::new(OsStr::from_bytes(line)).exists()).map_or(line, |end| line[..end].trim_ascii_end())
}

#[cfg(test)]
mod tests {
    use super::library_name;

    #[test]
    fn a_name_is_read_however_it_was_saved() {
        let utf16 = |unit: fn(u16) -> [u8; 2]| "\u{feff}my lib.so\r\n".encode_utf16().flat_map(unit).collect();
        let plain = [
            "my lib.so",
            "my lib.so \t# note #2",
            "my lib.so\r\n",
            "\u{feff}# note\n\n\t my lib.so \nother.so\n",
            "\"my lib.so\"\r",
        ];
        let saved = plain.map(Vec::from).into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]);
        for content in saved {
            assert_eq!(library_name(&content), Some("my lib.so".into()), "{content:?}");
        }
    }

    #[test]
    fn a_path_that_exists_keeps_what_looks_like_a_comment() {
        let file = tempfile::Builder::new().suffix(" #2.so").tempfile().unwrap();
        assert_eq!(library_name(file.path().as_os_str().as_encoded_bytes()), Some(file.path().into()));
    }

    #[test]
    fn blanks_and_comments_name_nothing() {
        for content in ["", "\u{feff}", " \r\n\n", "# lib.so\n", "\"\""] {
            assert_eq!(library_name(content.as_bytes()), None, "{content:?}");
        }
    }
}
