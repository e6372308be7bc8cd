//! Keeps a program's output in a file while the screen is shown, and prints it afterwards.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use OpenCL::os::threads;
use ratatui::crossterm::terminal;
use tempfile::NamedTempFile;

use crate::display::printable::plain;
use crate::launcher::streams::{self, DivertedStderr};
use crate::{private, say};

/// The screen shows lines from this many of the last bytes.
const TAIL: usize = 16 << 10;

#[derive(Clone)]
pub struct Output(Arc<Mutex<Held>>);

struct Held {
    /// `None` once the output goes to the terminal again. It has a name, so that it outlasts a killed command.
    file: Option<NamedTempFile>,
    error: Option<io::Error>,
    tail: VecDeque<u8>,
}

/// The command's own end of the stream. Its messages go there too, and so do those of the library.
pub struct Diversion {
    stderr: Option<DivertedStderr>,
    closed: Receiver<()>,
}

impl Output {
    /// Takes those of the program's streams that lead to the terminal.
    pub fn divert(program: &mut Command) -> io::Result<(Self, Diversion)> {
        let file = private::in_temp_dir(|folder| NamedTempFile::with_prefix_in("clshim-output-", folder))?;
        let output = Self(Arc::new(Mutex::new(Held { file: Some(file), error: None, tail: VecDeque::new() })));
        let (reader, writer) = streams::terminal_like(terminal::size()?)?;
        let stderr = io::stderr().is_terminal().then(|| DivertedStderr::to(&writer)).transpose()?;
        if io::stdin().is_terminal() {
            program.stdin(Stdio::null());
        }
        program.stdout(writer);
        let ((sender, closed), copy) = (mpsc::channel(), output.clone());
        threads::spawn_without_signals(move || (copy.copy(reader), drop(sender)));
        Ok((output, Diversion { stderr, closed }))
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn copy(&self, mut reader: File) {
        let mut bytes = [0; TAIL];
        while let Ok(len @ 1..) = reader.read(&mut bytes) {
            let Held { file, error, tail } = &mut *self.held();
            let Some(file) = file else {
                _ = io::stdout().write_all(&bytes[..len]).and_then(|()| io::stdout().flush());
                continue;
            };
            *error = error.take().or(file.write_all(&bytes[..len]).err());
            tail.extend(&bytes[..len]);
            tail.drain(..tail.len().saturating_sub(TAIL));
        }
    }

    /// As a terminal would show them, without colours.
    pub fn last_lines(&self) -> Vec<String> {
        let text = String::from_utf8_lossy(self.held().tail.make_contiguous()).into_owned();
        let shown = |line: &str| {
            let mut parts = line.trim_end().rsplit('\r').next().unwrap_or_default().split("\x1b[");
            let first = parts.next();
            let rest =
                parts.map(|part| part.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, rest)| rest));
            plain(&first.into_iter().chain(rest).collect::<String>().replace('\t', "    "))
        };
        text.lines().map(shown).collect()
    }

    /// Prints what has been kept. Later output is printed as it comes.
    pub fn release(&self) {
        let mut held = self.held();
        let Some(mut file) = held.file.take() else { return };
        let mut out = io::stdout();
        let printed = file.rewind().and_then(|()| io::copy(&mut file, &mut out)).and_then(|_| out.flush());
        if let Some(error) = held.error.take() {
            _ = writeln!(out, "clshim: some of the program's output is lost, because it could not be kept: {error}");
        }
        // The terminal has gone.
        file.disable_cleanup(printed.is_err());
    }
}

impl Diversion {
    /// Waits for the rest of the output, as a pipe would, or else only briefly.
    pub fn end(self, is_patient: bool) {
        drop(self.stderr);
        if self.closed.recv_timeout(Duration::from_secs(1)) == Err(mpsc::RecvTimeoutError::Timeout) && is_patient {
            say("waiting for the output of processes that the program has left running; press Ctrl-C to stop");
            _ = self.closed.recv();
        }
    }
}
