//! glibc's index of installed libraries, as `ldconfig` writes it.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub const PATH: &str = "/etc/ld.so.cache";

const MAGIC: &[u8] = b"glibc-ld.so.cache1.1";
const HEADER_BYTES: usize = 48;
const ENTRY_BYTES: usize = 24;

/// Before glibc 2.32 an index in an older format comes first.
const OLD_MAGIC: &[u8] = b"ld.so-1.7.0\0";
const OLD_HEADER_BYTES: usize = 16;
const OLD_ENTRY_BYTES: usize = 12;

/// The files listed under `name`, for any architecture. A damaged cache lists none.
pub fn lookup(cache: &[u8], name: &[u8]) -> Vec<PathBuf> {
    let Some((index, count)) = index_of(cache).and_then(|index| Some((index, number(index, MAGIC.len())?))) else {
        return Vec::new();
    };
    let text = |entry, at| index.get(number(entry, at)?..);
    let entries = index.get(HEADER_BYTES..).unwrap_or_default().chunks_exact(ENTRY_BYTES).take(count);
    entries
        .filter(|entry| text(entry, 4).and_then(|key| key.strip_prefix(name)?.first()) == Some(&0))
        // A nonzero last field marks a build for special hardware. A generic build always exists too.
        .filter(|entry| entry[16..] == [0; 8])
        .filter_map(|entry| CStr::from_bytes_until_nul(text(entry, 8)?).ok())
        .map(|path| OsStr::from_bytes(path.to_bytes()).into())
        .collect()
}

fn index_of(cache: &[u8]) -> Option<&[u8]> {
    if !cache.starts_with(OLD_MAGIC) {
        return cache.starts_with(MAGIC).then_some(cache);
    }
    let end = number(cache, OLD_MAGIC.len())?.checked_mul(OLD_ENTRY_BYTES)?.checked_add(OLD_HEADER_BYTES)?;
    // Up to one word of padding follows.
    [0, 4].into_iter().filter_map(|padding| cache.get(end..)?.get(padding..)).find(|rest| rest.starts_with(MAGIC))
}

fn number(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache(entries: &[(&str, &str, u64)]) -> Vec<u8> {
        let mut index = [MAGIC, &(entries.len() as u32).to_ne_bytes()].concat();
        index.resize(HEADER_BYTES, 0);
        let mut strings = Vec::new();
        for (name, path, hardware) in entries {
            index.extend([0; 4]);
            for text in [name, path] {
                index.extend(((HEADER_BYTES + entries.len() * ENTRY_BYTES + strings.len()) as u32).to_ne_bytes());
                strings.extend(text.bytes().chain([0]));
            }
            index.extend([0; 4].into_iter().chain(hardware.to_ne_bytes()));
        }
        [index, strings].concat()
    }

    fn sample() -> Vec<u8> {
        cache(&[("a.so.1", "/no", 0), ("a.so", "/special", 1), ("a.so", "/first", 0), ("a.so", "/second", 0)])
    }

    #[test]
    fn lists_the_plain_builds_of_exactly_that_name_in_both_formats() {
        let old = [OLD_MAGIC, &1u32.to_ne_bytes(), &[0; OLD_ENTRY_BYTES + 4], &sample()].concat();
        for cache in [sample(), old] {
            assert_eq!(lookup(&cache, b"a.so"), ["/first", "/second"].map(PathBuf::from));
        }
    }

    #[test]
    fn a_cache_cut_anywhere_never_gives_a_cut_path() {
        let cache = sample();
        for end in 0..cache.len() {
            assert!(lookup(&cache[..end], b"a.so").iter().all(|path| path.as_os_str() == "/first"));
        }
    }

    #[test]
    fn the_machines_own_cache_lists_the_c_library() {
        assert!(lookup(&std::fs::read(PATH).unwrap(), b"libc.so.6").iter().any(|path| path.is_file()));
    }
}
