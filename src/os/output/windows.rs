//! Output on Windows, where a program cannot close or reuse a handle that it does not know.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::windows::io::AsHandle;
use std::sync::{Mutex, PoisonError};

use super::Destination;

pub struct Output {
    file: Mutex<File>,
    terminal: bool,
}

impl Output {
    pub fn open(destination: &Destination) -> io::Result<Self> {
        let file = match destination {
            Destination::Stderr => io::stderr().as_handle().try_clone_to_owned()?.into(),
            Destination::File(path) => File::options().append(true).create(true).open(path)?,
        };
        Ok(Self { terminal: file.is_terminal(), file: Mutex::new(file) })
    }

    /// Writes one or more whole lines, in one piece.
    pub fn write_line(&self, line: &[u8]) -> io::Result<()> {
        self.file.lock().unwrap_or_else(PoisonError::into_inner).write_all(line)
    }

    pub fn is_terminal(&self) -> bool {
        self.terminal
    }
}
