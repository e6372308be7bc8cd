//! Gives frames their function, file and line, and drops those that are not the program's own.

use std::collections::HashMap;

use OpenCL::trace::{Frame, file_name};
use addr2line::Loader;

/// The files of the C++ bindings, and of OpenCL loaders.
const HEADERS: [&str; 3] = ["cl.hpp", "cl2.hpp", "opencl.hpp"];
const LOADERS: [&str; 3] = ["libopencl.", "opencl.dll", "opencl"];

#[derive(Default)]
pub struct Symbols {
    /// `None` for a module that cannot be read.
    modules: HashMap<String, Option<Loader>>,
}

impl Symbols {
    /// An inlined call gets a frame of its own. The stack begins outside the C++ bindings, and ends at `main`.
    pub fn explain(&mut self, raw: impl Iterator<Item = Frame>) -> Vec<Frame> {
        let mut frames: Vec<_> = raw.flat_map(|frame| self.look_up(frame)).collect();
        frames.drain(..frames.iter().position(|frame| !is_binding_or_loader(frame)).unwrap_or(0));
        if let Some(main) = frames.iter().position(|frame| frame.function.as_deref() == Some("main")) {
            frames.truncate(main + 1);
        }
        frames
    }

    fn look_up(&mut self, raw: Frame) -> Vec<Frame> {
        let loader = self.modules.entry(raw.module.clone()).or_insert_with(|| Loader::new(&raw.module).ok());
        let Some(loader) = loader else { return vec![raw] };
        let address = raw.offset.wrapping_add(loader.relative_address_base());
        let mut frames = Vec::new();
        if let Ok(mut inlined) = loader.find_frames(address) {
            while let Ok(Some(frame)) = inlined.next() {
                let function = frame.function.and_then(|name| Some(name.demangle().ok()?.into_owned()));
                let (file, line) = frame.location.map_or((None, None), |at| (at.file.map(str::to_owned), at.line));
                frames.push(Frame { function, file, line, ..raw.clone() });
            }
        }
        if frames.is_empty() {
            frames.push(raw);
        }
        if let Some(outermost) = frames.last_mut().filter(|frame| frame.function.is_none()) {
            // A stripped file has only its exports, and the nearest of those is seldom the function.
            let is_stripped = cfg!(target_os = "linux") && loader.get_section_range(b".symtab").is_none();
            let symbol = loader.find_symbol(address).filter(|_| !is_stripped);
            outermost.function = symbol.map(|name| addr2line::demangle_auto(name.into(), None).into_owned());
        }
        frames
    }
}

fn is_binding_or_loader(frame: &Frame) -> bool {
    let module = file_name(&frame.module).to_ascii_lowercase();
    let is_a_loader = LOADERS.iter().any(|&name| module == name || name.ends_with('.') && module.starts_with(name));
    // A template's name begins with the type that it returns, and the standard library calls the bindings' destructors.
    let name = frame.function.as_deref().and_then(|name| name.split('(').next()).unwrap_or_default();
    let mut depth = 0;
    let outside_brackets = name.chars().filter(|&c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0
    });
    let outside_brackets: String = outside_brackets.collect();
    let own_name =
        outside_brackets.split(" operator").next().and_then(|name| name.rsplit(' ').next()).unwrap_or_default();
    is_a_loader
        || frame
            .file
            .as_deref()
            .is_some_and(|file| HEADERS.contains(&file_name(file)) || file.contains("/include/c++/"))
        || ["cl::", "std::", "__gnu_cxx::"].iter().any(|space| own_name.starts_with(space))
}
