//! What builds need beside their arguments, and why one may fail.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use OpenCL::api::{AllocationKind, Class, CodeForm, Effect, Kind, Returns, cl, id, param};
use OpenCL::intervene::capture::includes;
use OpenCL::model::Code;
use OpenCL::trace::note::Note;

use super::marshal::Arguments;
use super::{Player, Prepared};
use crate::display::printable::plain;
use crate::recording::Data;
use crate::replay::captured_call::CapturedCall;

const MAX_LOG_LINES: usize = 40;

/// Writes the files that a build included below `root`. Gives its options, with the folders there in place of its own.
/// `spelling` is how the options are to name `root`.
pub fn write_includes(
    notes: &[Note],
    data: &Data,
    options: &str,
    root: &Path,
    spelling: &str,
) -> Result<String, String> {
    let mut searched = Vec::new();
    for note in notes {
        let Note::Includes { folders, files } = note else { continue };
        let known: HashSet<_> = folders.iter().flat_map(|folder| parts(folder)).collect();
        // Drivers disagree on how to quote a folder, so these names need no quotes. No part can lead out of the root.
        let sanitize = |part: &str| {
            let is_safe =
                |c: char| if known.contains(part) { c.is_alphanumeric() || "-+.".contains(c) } else { c != ':' };
            part.chars().map(|c| if is_safe(c) { c } else { '_' }).collect::<String>()
        };
        let below = |path: &str| parts(path).map(sanitize).collect::<Vec<_>>().join("/");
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
    pub(super) fn provide_includes(&self, captured: &CapturedCall, arguments: &mut Arguments) -> Result<(), String> {
        if captured.notes.iter().any(|note| matches!(note, Note::Includes { .. })) {
            let options = String::from_utf8_lossy(captured.input(param::options).text().unwrap_or_default());
            // The replay runs in its own folder, whose name may have spaces.
            let name = format!("included-{}", captured.number);
            let options = write_includes(&captured.notes, self.data, &options, &self.folder.join(&name), &name)?;
            let options = arguments.keep(options.as_bytes());
            arguments.set(param::options, options);
        }
        Ok(())
    }

    pub(super) fn uses_binary(&self, captured: &CapturedCall) -> bool {
        let program = captured.call().subject().and_then(|program| self.model.program(program));
        captured.function.effect == Effect::Load(CodeForm::Binary)
            || program.is_some_and(|program| matches!(program.code, Code::Other(CodeForm::Binary)))
    }

    /// The likely cause of a status that differs.
    pub(super) fn explain(&self, captured: &CapturedCall, prepared: &Prepared, result: u64) -> Vec<String> {
        let (arguments, device) = (&prepared.arguments, self.devices.on(prepared.platform));
        let Some(device) = device.filter(|_| !arguments.succeeded(result)) else { return Vec::new() };
        let (title, function) = (device.title(), arguments.function);
        let lacks = |what: &str| vec![format!("  {title} may lack {what}")];
        if self.uses_binary(captured) {
            let captured = &self.devices.captured;
            return vec![
                format!("  the program is a binary for {captured}, and {title} cannot load it"),
                "  to capture its source, turn off the program's kernel cache".into(),
            ];
        }
        match (function.effect, function.returns) {
            (Effect::Build | Effect::Compile | Effect::Link, returns) => {
                let program = if returns == Returns::Status { arguments.get(param::program) } else { result };
                let question = [program, device.handle, cl::CL_PROGRAM_BUILD_LOG.into()];
                let log = (program != 0).then(|| self.client.string(id::clGetProgramBuildInfo, &question)).flatten();
                log.unwrap_or_default().lines().take(MAX_LOG_LINES).map(|line| format!("  | {}", plain(line))).collect()
            }
            (Effect::Load(CodeForm::Il), _) => lacks("support for this intermediate language"),
            (Effect::Allocate(AllocationKind::Svm), _) => lacks("this kind of SVM, or the memory"),
            (_, Returns::Object(Kind::Image | Kind::Sampler)) => lacks("images, or this format or size"),
            (_, Returns::Object(Kind::Queue)) => lacks("queues with these properties"),
            (_, Returns::Object(Kind::Pipe)) => lacks("pipes"),
            _ if arguments.status(result) == cl::CL_INVALID_WORK_GROUP_SIZE => {
                lacks("work-groups of this size for this kernel")
            }
            _ if function.is(Class::Memory) && function.is(Class::Create) => {
                lacks("the memory, or needs another alignment")
            }
            _ => Vec::new(),
        }
    }
}
