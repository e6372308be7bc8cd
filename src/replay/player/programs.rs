//! What builds need beside their arguments, and why one may fail.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use OpenCL::api::{Class, Kind, Returns, cl, id};
use OpenCL::driver::inventory::Request;
use OpenCL::intervene::capture::includes;
use OpenCL::trace::note::Note;

use super::Player;
use super::marshal::Arguments;
use crate::display::printable::plain;
use crate::recording::Data;
use crate::replay::script::Made;

const MAX_LOG_LINES: usize = 40;

/// By parameter, the encoded values that stand in for those in the call's record.
pub fn whole_inputs(made: &Made, data: &Data) -> Result<HashMap<usize, Vec<u8>>, String> {
    let whole = made.notes.iter().filter_map(|note| match note {
        Note::Input { param, value } => Some(data.whole(value).map(|value| (*param as usize, value))),
        _ => None,
    });
    whole.collect()
}

/// Writes the files that a build included below `root`. Gives its options, with the folders there in place of its own.
/// `spelling` is how the options are to name `root`.
pub fn mirror(made: &Made, data: &Data, options: &str, root: &Path, spelling: &str) -> Result<String, String> {
    let mut searched = Vec::new();
    for note in &made.notes {
        let Note::Includes { folders, files } = note else { continue };
        let known: HashSet<_> = folders.iter().flat_map(|folder| parts(folder)).collect();
        // Drivers disagree on how to quote a folder, so these have no need of it. No part can lead out of the root.
        let tame = |part: &str| {
            let is_safe =
                |c: char| if known.contains(part) { c.is_alphanumeric() || "-+.".contains(c) } else { c != ':' };
            part.chars().map(|c| if is_safe(c) { c } else { '_' }).collect::<String>()
        };
        let below = |path: &str| parts(path).map(tame).collect::<Vec<_>>().join("/");
        let failed = |path: &Path, error| format!("cannot write {}: {error}", path.display());
        for folder in folders.iter().map(|folder| below(folder)) {
            fs::create_dir_all(root.join(&folder)).map_err(|error| failed(root, error))?;
            searched.push(format!("-I {spelling}/{folder}"));
        }
        for (path, content) in files {
            let (path, text): (PathBuf, _) = (root.join(below(path)), data.whole(content)?);
            fs::create_dir_all(path.parent().unwrap_or(root))
                .and_then(|()| fs::write(&path, text))
                .map_err(|error| failed(&path, error))?;
        }
    }
    if searched.is_empty() {
        return Ok(options.into());
    }
    Ok(includes::split_options(options).1.into_iter().map(str::to_owned).chain(searched).collect::<Vec<_>>().join(" "))
}

fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split(['/', '\\']).filter(|part| !part.trim_matches(['.', ' ']).is_empty())
}

impl Player<'_> {
    pub(super) fn offer_includes(&self, made: &Made, arguments: &mut Arguments) -> Result<(), String> {
        if made.notes.iter().any(|note| matches!(note, Note::Includes { .. })) {
            let options = String::from_utf8_lossy(self.memory.string(arguments.args[3]).unwrap_or_default());
            // The replay runs in its own folder, whose name may have spaces.
            let name = format!("included-{}", made.number);
            let options = mirror(made, self.data, &options, &self.folder.join(&name), &name)?;
            arguments.args[3] = arguments.keep(options.as_bytes());
        }
        Ok(())
    }

    pub(super) fn is_foreign_binary(&self, made: &Made) -> bool {
        let program = made.call().inputs.at(0).object().filter(|first| first.kind == Kind::Program);
        made.function.id == id::clCreateProgramWithBinary
            || program.is_some_and(|program| self.binaries.contains(&program))
    }

    /// What may be behind a status that differs.
    pub(super) fn explain(&self, made: &Made, request: &Request<'_>, result: u64, platform: u64) -> Vec<String> {
        let Some(device) = self.devices.on(platform).filter(|_| !request.succeeded(result)) else { return Vec::new() };
        let (title, function) = (device.title(), request.function);
        let lacks = |what: &str| vec![format!("  {title} may lack {what}")];
        if self.is_foreign_binary(made) {
            let captured = &self.devices.captured;
            return vec![
                format!("  the program is a binary for {captured}, and {title} does not take it"),
                "  to capture its source, turn off the program's cache of binaries".into(),
            ];
        }
        match (function.id, function.returns) {
            (id::clBuildProgram | id::clCompileProgram | id::clLinkProgram, returns) => {
                let program = if returns == Returns::Status { request.args[0] } else { result };
                let question = [program, device.handle, cl::CL_PROGRAM_BUILD_LOG.into()];
                let log = (program != 0).then(|| self.asker.string(id::clGetProgramBuildInfo, &question)).flatten();
                log.unwrap_or_default().lines().take(MAX_LOG_LINES).map(|line| format!("  | {}", plain(line))).collect()
            }
            (id::clCreateProgramWithIL | id::clCreateProgramWithILKHR, _) => {
                lacks("support for this intermediate language")
            }
            (id::clSVMAlloc, _) => lacks("this kind of SVM, or the memory"),
            (_, Returns::Object(Kind::Image | Kind::Sampler)) => lacks("images, or this format or size"),
            (_, Returns::Object(Kind::Queue)) => lacks("queues with these properties"),
            (_, Returns::Object(Kind::Pipe)) => lacks("pipes"),
            _ if request.status(result) == cl::CL_INVALID_WORK_GROUP_SIZE => {
                lacks("work-groups of this size for this kernel")
            }
            _ if function.classes.contains(&Class::Memory) && function.classes.contains(&Class::Create) => {
                lacks("the memory, or needs another alignment")
            }
            _ => Vec::new(),
        }
    }
}
