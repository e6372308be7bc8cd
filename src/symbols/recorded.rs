//! Symbolises the stacks of a recording, whose program may have been built again since.

use OpenCL::trace::{Frame, Stack, file_name, file_version};

use super::Symbols;

/// Ends the name of a module whose file is no longer the one that ran.
const CHANGED: &str = " (changed)";

impl Symbols {
    /// Another build would give the wrong lines, so a file that has changed is not read.
    pub fn explain_recorded(&mut self, stack: Stack) -> Vec<Frame> {
        if stack.is_symbolized {
            return stack.frames.into_iter().map(|(frame, _)| frame).collect();
        }
        self.explain(stack.frames.into_iter().map(|(frame, version)| {
            let is_usable = frame.is_script() || version != 0 && version == file_version(frame.module.as_ref());
            if is_usable { frame } else { Frame { module: format!("{}{CHANGED}", frame.module), ..frame } }
        }))
    }

    /// The same stack, in a form that needs none of the program's files.
    pub fn complete(&mut self, stack: Stack) -> Stack {
        let (id, frames) = (stack.id, self.explain_recorded(stack));
        Stack { id, is_symbolized: true, frames: frames.into_iter().map(|frame| (frame, 0)).collect() }
    }
}

/// The name of a frame's module, if that has changed since it was recorded.
pub fn changed_module(frame: &Frame) -> Option<&str> {
    frame.module.strip_suffix(CHANGED).map(file_name)
}
