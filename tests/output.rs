//! The log's file, in a process that treats its descriptors, signals and limits as its own.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;
use std::{env, mem, panic, ptr, thread};

use OpenCL::os::output::{Destination, Output};

/// Starts `body` in a forked process, and returns a function that waits for it to succeed.
fn fork(body: impl FnOnce()) -> impl FnOnce() {
    // SAFETY: the child runs only `body`, which takes no lock that the C library does not reset.
    let pid = unsafe { libc::fork() };
    if pid == 0 {
        let failed = panic::catch_unwind(panic::AssertUnwindSafe(body)).is_err();
        // SAFETY: the child must not return into the test harness.
        unsafe { libc::_exit(failed.into()) };
    }
    move || {
        let mut status = -1;
        // SAFETY: the pointer is valid.
        unsafe { libc::waitpid(pid, &raw mut status, 0) };
        assert_eq!(status, 0, "the forked process's wait status");
    }
}

/// Runs `body` in a process and an empty folder of its own, where SIGPIPE kills, as it does a C program.
fn alone(body: impl FnOnce()) {
    let folder = tempfile::tempdir().unwrap();
    fork(|| {
        // The harness would capture a message in this process's memory, where nobody reads it.
        panic::set_hook(Box::new(|panic| {
            drop(writeln!(File::options().append(true).open("/dev/stdout").unwrap(), "{panic}"))
        }));
        env::set_current_dir(&folder).unwrap();
        // SAFETY: both take integers. The alarm ends a deadlock.
        unsafe { (libc::signal(libc::SIGPIPE, libc::SIG_DFL), libc::alarm(180)) };
        body();
    })();
}

fn open(name: &str) -> Output {
    Output::open(&Destination::File(std::path::absolute(name).unwrap())).unwrap()
}

fn open_pipe() -> (io::PipeReader, Output) {
    let (reader, writer) = io::pipe().unwrap();
    (reader, open(&format!("/dev/fd/{}", writer.as_raw_fd())))
}

fn read(name: impl AsRef<Path>) -> String {
    fs::read_to_string(name).unwrap()
}

/// Puts the file `data` at each of these numbers.
fn take_over(descriptors: impl IntoIterator<Item = RawFd>) {
    let data = File::options().append(true).create(true).open("data").unwrap();
    for fd in descriptors {
        // SAFETY: it takes integers.
        unsafe { libc::dup2(data.as_raw_fd(), fd) };
    }
}

fn high_descriptors() -> Vec<RawFd> {
    let names = fs::read_dir("/dev/fd").unwrap().map(|entry| entry.unwrap().file_name());
    names.map(|name| name.to_str().unwrap().parse().unwrap()).filter(|&fd| fd > 500).collect()
}

#[test]
fn the_log_appends_and_leaves_the_low_descriptors_free() {
    alone(|| {
        fs::write("log", "old\n").unwrap();
        let next_descriptor = || File::open("log").unwrap().as_raw_fd();
        let before = next_descriptor();
        let log = open("log");
        log.write_line(b"new\n").unwrap();
        assert_eq!((read("log").as_str(), next_descriptor()), ("old\nnew\n", before));
        // SAFETY: this command takes no argument.
        assert_eq!(unsafe { libc::fcntl(high_descriptors()[0], libc::F_GETFD) }, libc::FD_CLOEXEC);
    });
}

#[test]
fn the_log_outlives_its_descriptor_and_the_working_folder() {
    alone(|| {
        let (log, home) = (open("log"), env::current_dir().unwrap());
        take_over(high_descriptors());
        env::set_current_dir("/").unwrap();
        log.write_line(b"reused\n").unwrap();
        for fd in high_descriptors() {
            // SAFETY: it takes an integer.
            unsafe { libc::close(fd) };
        }
        let errno = File::create("/").unwrap_err().raw_os_error();
        log.write_line(b"closed\n").unwrap();
        assert_eq!(io::Error::last_os_error().raw_os_error(), errno);
        assert_eq!([read(home.join("log")), read(home.join("data"))], ["reused\nclosed\n", ""]);
    });
}

#[test]
fn a_path_that_names_a_descriptor_never_leads_into_the_programs_file() {
    alone(|| {
        let (_reader, writer) = io::pipe().unwrap();
        let log = open(&format!("/dev/fd/{}", writer.as_raw_fd()));
        take_over(high_descriptors().into_iter().chain([writer.as_raw_fd()]));
        log.write_line(b"lost\n").unwrap_err();
        assert_eq!(read("data"), "");
    });
}

#[test]
fn stderr_is_never_a_file_that_took_its_number() {
    alone(|| {
        take_over([2]);
        fs::rename("data", "stderr").unwrap();
        OpenCL::diagnostics::start(false);
        let log = Output::open(&Destination::Stderr).unwrap();
        log::warn!("shown");
        log::info!("hidden");
        take_over([2]);
        log::warn!("has nowhere to go");
        log.write_line(b"one\n").unwrap();
        take_over(high_descriptors());
        log.write_line(b"two\n").unwrap();
        assert_eq!([read("stderr"), read("data")], ["clshim: shown\none\ntwo\n", ""]);
    });
}

#[test]
fn a_pipe_with_no_reader_raises_no_signal_and_keeps_the_programs_own() {
    alone(|| {
        let (_, log) = open_pipe();
        assert_eq!(log.write_line(b"x\n").unwrap_err().kind(), ErrorKind::BrokenPipe);
        // SAFETY: zeros are the empty set, and the pointers are valid.
        unsafe {
            let mut set = mem::zeroed();
            libc::sigaddset(&raw mut set, libc::SIGPIPE);
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const set, ptr::null_mut());
            libc::raise(libc::SIGPIPE);
            log.write_line(b"x\n").unwrap_err();
            libc::sigpending(&raw mut set);
            assert_eq!(libc::sigismember(&raw const set, libc::SIGPIPE), 1);
        }
    });
}

#[test]
fn a_file_size_limit_raises_no_signal_and_cuts_no_line() {
    alone(|| {
        let log = open("log");
        // SAFETY: the limit is valid.
        unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 10, rlim_max: 10 }) };
        log.write_line(b"fits\n").unwrap();
        assert_eq!(log.write_line(b"does not\n").unwrap_err().kind(), ErrorKind::FileTooLarge);
        assert_eq!(read("log"), "fits\n");
    });
}

const LINES: usize = 40;
/// Each writer repeats one letter. The long lines are more than a pipe holds.
const WRITERS: [(u8, usize); 6] = [(b'a', 9), (b'b', 70_000), (b'c', 70_000), (b'D', 9), (b'E', 70_000), (b'F', 5000)];

/// Small letters are threads. Capitals are processes, forked while those threads write.
fn write_at_once(log: &Output) {
    let write = |letter, length| {
        let line = [vec![letter; length], vec![b'\n']].concat();
        (0..LINES).for_each(|_| log.write_line(&line).unwrap());
    };
    thread::scope(|scope| {
        for (letter, length) in WRITERS {
            scope.spawn(move || match letter.is_ascii_lowercase() {
                true => write(letter, length),
                false => fork(|| write(letter, length))(),
            });
        }
    });
}

fn assert_whole(text: &str) {
    for (letter, length) in WRITERS {
        let line = vec![letter; length];
        assert_eq!(text.lines().filter(|found| found.as_bytes() == line).count(), LINES, "{}", letter as char);
    }
}

#[test]
fn lines_stay_whole_in_a_file() {
    alone(|| {
        write_at_once(&open("log"));
        assert_whole(&read("log"));
    });
}

#[test]
fn lines_stay_whole_in_a_pipe() {
    alone(|| {
        let (mut reader, log) = open_pipe();
        let writers = fork(move || write_at_once(&log));
        let mut text = String::new();
        reader.read_to_string(&mut text).unwrap();
        writers();
        assert_whole(&text);
    });
}

#[cfg(target_os = "linux")]
mod through_a_ring {
    use super::*;

    fn open_with_ring() -> Output {
        let mut log = open("log");
        log.create_ring().unwrap();
        log
    }

    /// Lines that all differ, and are more than the ring holds.
    fn numbered() -> String {
        (0..6000).map(|number| format!("{number:1000}\n")).collect()
    }

    fn write_each(log: &Output, text: &str) {
        text.split_inclusive('\n').for_each(|line| log.write_line(line.as_bytes()).unwrap());
    }

    /// Runs `writers` in another process, while this one drains the ring. It closes the ring at `close_at` bytes.
    fn drain_beside(log: &Output, close_at: u64, writers: impl FnOnce()) {
        let wait = fork(|| {
            writers();
            fs::write("done", "").unwrap();
        });
        while !fs::exists("done").unwrap() && fs::metadata("log").unwrap().len() < close_at {
            log.drain_ring().unwrap();
            thread::sleep(std::time::Duration::from_millis(1));
        }
        log.close_ring().unwrap();
        wait();
    }

    #[test]
    fn lines_of_threads_and_processes_stay_whole() {
        alone(|| {
            let log = open_with_ring();
            drain_beside(&log, u64::MAX, || write_at_once(&log));
            assert_whole(&read("log"));
        });
    }

    #[test]
    fn order_holds_around_a_line_that_is_too_long_and_when_the_ring_closes() {
        for close_at in [1, 5_000_000, u64::MAX] {
            alone(|| {
                let (log, text) = (open_with_ring(), [numbered(), "x".repeat(5 << 20), numbered()].concat());
                drain_beside(&log, close_at, || write_each(&log, &text));
                assert!(read("log") == text);
            });
        }
    }

    #[test]
    fn nothing_is_lost_without_a_writer() {
        alone(|| {
            let log = open_with_ring();
            log.write_line(b"first\n").unwrap();
            assert_eq!(read("log"), "");
            write_each(&log, &numbered());
            assert!(read("log") == format!("first\n{}", numbered()));
        });
    }

    #[test]
    fn a_process_that_crashes_within_a_line_leaves_none_of_it_and_blocks_no_other() {
        alone(|| {
            let log = open_with_ring();
            log.write_line(b"before\n").unwrap();
            extern "C" fn end(_: libc::c_int) {
                // SAFETY: it takes an integer.
                unsafe { libc::_exit(0) }
            }
            fork(|| {
                let file = tempfile::tempfile().unwrap();
                file.set_len(8192).unwrap();
                // SAFETY: the mapping is longer than the file on purpose. The SIGBUS from that ends this process.
                let line = unsafe {
                    libc::signal(libc::SIGBUS, end as *const () as libc::sighandler_t);
                    memmap2::MmapOptions::new().len(1 << 20).map(&file).unwrap()
                };
                _ = log.write_line(&line);
                panic!("the line was readable");
            })();
            log.write_line(b"after\n").unwrap();
            assert_eq!(read("log"), "before\nafter\n");
        });
    }

    #[test]
    fn a_failed_write_keeps_the_lines_that_fit_and_leaves_no_gap() {
        alone(|| {
            let log = open_with_ring();
            // SAFETY: the limit is valid.
            unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 10, rlim_max: 10 }) };
            write_each(&log, "fits\ndoes not\n");
            assert_eq!(log.drain_ring().unwrap_err().kind(), ErrorKind::FileTooLarge);
            write_each(&log, "x\n");
            log.close_ring().unwrap();
            write_each(&log, "y\n");
            assert_eq!(read("log"), "fits\n");
        });
    }
}
