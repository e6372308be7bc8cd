//! A real terminal for a command, and what it shows.
#![allow(unsafe_code)]

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use crate::support::{Run, Running};

const ENTER: &str = "\x1b[?1049h";
const LEAVE: &str = "\x1b[?1049l";

pub struct Terminal {
    keyboard: File,
    written: Arc<Mutex<Vec<u8>>>,
    size: libc::winsize,
    pub running: Running,
}

impl Terminal {
    /// The command leads a session, whose terminal this is.
    pub fn start(run: Run, columns: u16, rows: u16) -> Self {
        let size = libc::winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: the pointers are valid or may be null, and the new descriptors are ours.
        let [keyboard, terminal] = unsafe {
            assert_eq!(libc::openpty(&raw mut ours, &raw mut theirs, ptr::null_mut(), ptr::null(), &raw const size), 0);
            [ours, theirs].map(|end| File::from_raw_fd(end).try_clone().unwrap())
        };
        let (copy, group) = (|| terminal.try_clone().unwrap(), parent_group());
        let run = run.env("TERM", "xterm").with(|command| {
            // SAFETY: these calls take integers, and are safe after a fork. A group's leader cannot start a session.
            unsafe {
                command.pre_exec(move || {
                    // The tests may run under `nohup`, and a command keeps an ignored signal ignored.
                    libc::signal(libc::SIGHUP, libc::SIG_DFL);
                    Ok(_ = (libc::setpgid(0, group), libc::setsid(), libc::ioctl(0, libc::TIOCSCTTY, 0)))
                })
            };
            command.stdin(copy()).stdout(copy()).stderr(copy())
        });
        let (written, mut screen) = (Arc::<Mutex<Vec<u8>>>::default(), keyboard.try_clone().unwrap());
        let (kept, mut bytes) = (written.clone(), [0; 4096]);
        let running = run.start();
        thread::spawn(move || {
            while let Ok(len @ 1..) = screen.read(&mut bytes) {
                kept.lock().unwrap().extend(&bytes[..len]);
            }
        });
        Self { keyboard, written, size, running }
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
    }

    pub fn resize(&mut self, columns: u16, rows: u16) {
        (self.size.ws_col, self.size.ws_row) = (columns, rows);
        // SAFETY: the request takes this structure.
        assert_eq!(unsafe { libc::ioctl(self.keyboard.as_raw_fd(), libc::TIOCSWINSZ, &raw const self.size) }, 0);
    }

    fn written(&self) -> String {
        String::from_utf8_lossy(&self.written.lock().unwrap()).into_owned()
    }

    /// The alternate screen. A line break on it would have scrolled it.
    fn screen(&self) -> String {
        let (written, mut rows, (mut row, mut column)) = (self.written(), vec![vec![' '; 300]; 100], (0, 0));
        let drawn = written.split_once(ENTER).map_or("", |(_, rest)| rest.split(LEAVE).next().unwrap());
        assert!(!drawn.contains('\n'), "{drawn:?}");
        for part in drawn.split("\x1b[") {
            let Some(end) = part.find(|c: char| c.is_ascii_alphabetic()) else { continue };
            match (&part[end..=end], part[..end].split_once(';')) {
                ("H", Some((y, x))) => [row, column] = [y, x].map(|it| it.parse::<usize>().unwrap() - 1),
                ("J", _) => rows.iter_mut().for_each(|row| row.fill(' ')),
                _ => {}
            }
            for letter in part[end + 1..].chars().filter(|&letter| letter != '\x1b') {
                (rows[row][column], column) = (letter, column + 1);
            }
        }
        let line =
            |row: &Vec<char>| row[..self.size.ws_col.into()].iter().collect::<String>().trim_end().to_owned() + "\n";
        rows[..self.size.ws_row.into()].iter().map(line).collect()
    }

    /// Gives the screen once it is as wanted.
    #[track_caller]
    pub fn await_screen(&self, is_wanted: impl Fn(&str) -> bool) -> String {
        await_text(|| self.screen(), is_wanted)
    }

    /// Waits until the command has ended and has given the terminal back as it was. Gives what it has printed since,
    /// once that ends as wanted.
    #[track_caller]
    pub fn await_restored(&mut self, end: &str) -> String {
        self.running.await_exit();
        // SAFETY: zeros are a valid structure, and the call only fills it.
        let modes = unsafe {
            let mut modes: libc::termios = mem::zeroed();
            assert_eq!(libc::tcgetattr(self.keyboard.as_raw_fd(), &raw mut modes), 0);
            modes.c_lflag
        };
        assert_eq!(!modes & (libc::ECHO | libc::ICANON | libc::ISIG), 0);
        let after = |all: &str| Some(all.split_once(LEAVE)?.1.split_once("\x1b[?25h")?.1.replace('\r', ""));
        after(&await_text(|| self.written(), |all| after(all).is_some_and(|after| after.contains(end)))).unwrap()
    }
}

fn parent_group() -> libc::pid_t {
    // SAFETY: the call has no arguments.
    unsafe { libc::getpgrp() }
}

#[track_caller]
fn await_text(read: impl Fn() -> String, is_wanted: impl Fn(&str) -> bool) -> String {
    let start = Instant::now();
    loop {
        let text = read();
        if is_wanted(&text) {
            return text;
        }
        assert!(start.elapsed() < Duration::from_secs(120), "the terminal shows\n{text}");
        thread::sleep(Duration::from_millis(10));
    }
}
