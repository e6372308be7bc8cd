//! Takes over the terminal, and runs the screen and its keys.

use std::io::{self, Write};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};
use ratatui::crossterm::{cursor, execute, terminal};

use super::Style;
use super::output::Output;
use super::screen::Screen;
use crate::live::Monitor;
use crate::outputs;

/// How long one read may take before the keys are looked at.
const READ_TIME: Duration = Duration::from_millis(50);
/// The first figures, and the progress of reading, come sooner than the interval.
const SHORT_INTERVAL: Duration = Duration::from_millis(200);
/// A shorter wait is not explained, so that the screen of a healthy program keeps still.
const PATIENCE_NS: u64 = 500_000_000;

/// A program that top has started.
pub struct Started<'a> {
    pub has_ended: &'a AtomicBool,
    pub output: &'a Output,
}

#[derive(PartialEq)]
pub enum Closed {
    ByUser,
    WithProgram,
}

static IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Gives the terminal back when it is dropped.
struct Taken(DefaultTerminal);

impl Drop for Taken {
    fn drop(&mut self) {
        give_back(&mut io::stdout());
    }
}

fn give_back(out: &mut impl Write) {
    if IS_TAKEN.swap(false, SeqCst) {
        _ = terminal::disable_raw_mode();
        _ = execute!(out, terminal::LeaveAlternateScreen, cursor::Show);
    }
}

/// Makes a signal that ends the command give the terminal back. Call it before a program is started.
pub fn prepare() {
    outputs::at_interrupt(|| {
        let mut out = io::stdout().lock();
        give_back(&mut out);
        // Nothing more may be drawn.
        std::mem::forget(out);
    });
}

pub fn show(monitor: &mut Monitor, style: Style, program: Option<Started<'_>>) -> Result<Closed, String> {
    prepare();
    IS_TAKEN.store(true, SeqCst);
    // This also restores the terminal before a panic's message is printed.
    let terminal = ratatui::try_init().inspect_err(|_| give_back(&mut io::stdout()));
    let shown = terminal.and_then(|terminal| run(&mut Taken(terminal).0, monitor, style, program));
    shown.map_err(|error| format!("cannot use the terminal: {error}; use --once or --format jsonl"))
}

fn run(
    terminal: &mut DefaultTerminal,
    monitor: &mut Monitor,
    style: Style,
    program: Option<Started<'_>>,
) -> io::Result<Closed> {
    let mut screen = Screen::new(style.order, program.is_some());
    let (mut due, mut size) = (Instant::now(), terminal.size()?);
    while !program.as_ref().is_some_and(|program| program.has_ended.load(SeqCst)) {
        let has_read_all = monitor.update(Instant::now() + READ_TIME);
        // While a program runs, the signal that tells of a new size goes to the program.
        let mut has_changed = std::mem::replace(&mut size, terminal.size()?) != size;
        if !screen.is_paused && Instant::now() >= due {
            screen.snapshot = monitor.snapshot(PATIENCE_NS);
            screen.output = program.as_ref().map(|program| program.output.last_lines()).unwrap_or_default();
            let is_early = !has_read_all || screen.snapshot.window_ns < style.interval.as_nanos() as u64;
            due = Instant::now() + if is_early { SHORT_INTERVAL.min(style.interval) } else { style.interval };
            has_changed = true;
        }
        if has_changed {
            terminal.draw(|frame| screen.draw(frame))?;
        }
        if !event::poll(if has_read_all { monitor.follower.pause() } else { Duration::ZERO })? {
            continue;
        }
        let Event::Key(key) = event::read()? else { continue };
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            _ if key.kind == KeyEventKind::Release => {}
            (KeyCode::Char('q' | 'Q'), _) | (KeyCode::Char('c' | '\\' | '4'), true) => return Ok(Closed::ByUser),
            (KeyCode::Char('l'), true) => terminal.resize(size.into())?,
            (KeyCode::Char('s'), _) => screen.order = screen.order.next(),
            (KeyCode::Char('p' | ' '), _) => (screen.is_paused, due) = (!screen.is_paused, Instant::now()),
            (KeyCode::Tab, _) => screen.enlarge_next(),
            (KeyCode::Esc, _) => screen.enlarged = None,
            _ => {}
        }
        terminal.draw(|frame| screen.draw(frame))?;
    }
    Ok(Closed::WithProgram)
}
