//! Puts the files that a captured build included where the driver finds them again.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use OpenCL::intervene::capture::includes::split_options;
use OpenCL::trace::note::Note;

use crate::recording::Data;

/// Writes the files in the folder `name` of `within`. Gives the options for a build that runs in `within`.
pub fn write(notes: &[Note], data: &Data, options: &str, within: &Path, name: &str) -> Result<String, String> {
    let Some(Note::Includes { folders, files }) = notes.iter().find(|note| matches!(note, Note::Includes { .. }))
    else {
        return Ok(options.into());
    };
    let known: HashSet<_> = folders.iter().flat_map(|folder| parts(folder)).collect();
    // Drivers disagree on how to quote a folder, so these names need no quotes. No part can lead out of the root.
    let sanitize = |part: &str| {
        let is_safe = |c: char| if known.contains(part) { c.is_alphanumeric() || "-+.".contains(c) } else { c != ':' };
        part.chars().map(|c| if is_safe(c) { c } else { '_' }).collect::<String>()
    };
    let below = |path: &str| format!("{name}/{}", parts(path).map(sanitize).collect::<Vec<_>>().join("/"));
    let failed = |error| format!("cannot write the included files in {}: {error}", within.join(name).display());
    let mut options: Vec<_> = split_options(options).1.into_iter().map(str::to_owned).collect();
    for folder in folders.iter().map(|folder| below(folder)) {
        fs::create_dir_all(within.join(&folder)).map_err(failed)?;
        options.push(format!("-I {folder}"));
    }
    for (path, content) in files {
        let (path, text) = (within.join(below(path)), data.whole(content)?);
        fs::create_dir_all(path.parent().unwrap_or(within)).and_then(|()| fs::write(&path, text)).map_err(failed)?;
    }
    Ok(options.join(" "))
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !part.trim_matches(['.', ' ']).is_empty())
}
