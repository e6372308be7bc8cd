//! The library that the command unpacks for the programs that it runs.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use crate::support::{Build, Driver, Log, Run, Scratch, another_group, command, library};
use crate::{assert_traced, other_build};

const NOBODY: u32 = 65534;

fn client() -> PathBuf {
    Build::program("ways_in/calls.c").finish()
}

fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn libdir(run: Run) -> PathBuf {
    run.arg("libdir").succeeds().stdout.strip_suffix('\n').unwrap().into()
}

fn with_cache(command: &Path, cache: &Scratch) -> Run {
    Run::new(command).env("XDG_CACHE_HOME", cache.path())
}

fn with_home(command: &Path, home: &Path, temporary: &Path) -> Run {
    Run::new(command).with(|it| it.env_remove("XDG_CACHE_HOME")).env("HOME", home).env("TMPDIR", temporary)
}

#[track_caller]
fn assert_inside(folder: &Path, above: impl AsRef<Path>) {
    assert!(folder.starts_with(above.as_ref().canonicalize().unwrap()), "{}", folder.display());
}

#[track_caller]
fn assert_whole(folder: &Path) {
    let path = folder.join("libOpenCL.so.1");
    assert!(fs::read(&path).unwrap() == fs::read(library()).unwrap(), "it is another library");
    assert_eq!(path.symlink_metadata().unwrap().mode(), libc::S_IFREG | 0o755);
    assert_eq!(fs::read_link(folder.join("libOpenCL.so")).unwrap(), Path::new("libOpenCL.so.1"));
    assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
}

#[test]
fn commands_that_start_at_once_all_trace_their_programs() {
    let cache = Scratch::new();
    let runs = [(); 8].map(|()| with_cache(command(), &cache).arg("trace").arg(client()).driver(Driver::Mock));
    for outcome in runs.map(Run::start).map(|running| running.finish()) {
        assert!(outcome.status.success() && Log::new(&outcome.stderr).count("clCreateBuffer") == 1, "{outcome}");
    }
    assert_eq!(fs::read_dir(cache.join("clshim")).unwrap().count(), 1);
    assert_whole(&libdir(with_cache(command(), &cache)));
}

#[test]
fn a_damaged_copy_is_mended() {
    let cache = Scratch::new();
    let folder = libdir(with_cache(command(), &cache));
    let (file, link) = (folder.join("libOpenCL.so.1"), folder.join("libOpenCL.so"));
    let damages: [&dyn Fn(); 5] = [
        &|| fs::write(&file, "cut short").unwrap(),
        &|| fs::write(&file, vec![0; fs::read(library()).unwrap().len()]).unwrap(),
        &|| set_mode(&file, 0o777),
        &|| fs::remove_file(&file).and_then(|()| symlink(library(), &file)).unwrap(),
        &|| fs::remove_file(&link).and_then(|()| fs::write(&link, "no link")).unwrap(),
    ];
    for damage in damages {
        damage();
        assert_eq!(libdir(with_cache(command(), &cache)), folder);
        assert_whole(&folder);
    }
}

#[test]
fn an_upgrade_leaves_a_running_program_its_library() {
    let cache = Scratch::new();
    let folder = libdir(with_cache(command(), &cache));
    let inode = || folder.join("libOpenCL.so.1").metadata().unwrap().ino();
    let before = inode();

    assert_ne!(libdir(with_cache(other_build(), &cache)), folder);
    for build in [other_build(), command()] {
        assert_traced(with_cache(build, &cache).arg("run").arg(client()));
    }
    assert_eq!(inode(), before);
    assert_whole(&folder);
}

#[test]
fn a_home_that_cannot_be_preloaded_from_is_passed_over() {
    let (homes, temporary) = (Scratch::new(), Scratch::new());
    for name in ["with space", "with:colon", "$ORIGIN"] {
        fs::create_dir(homes.join(name)).unwrap();
    }
    homes.write("file", "");
    symlink("with space", homes.join("link")).unwrap();
    for home in homes.names().iter().map(|name| homes.join(name)) {
        assert_inside(&libdir(with_home(command(), &home, temporary.path())), temporary.path());
        assert_traced(with_home(command(), &home, temporary.path()).arg("run").arg(client()));
        assert!(!home.join(".cache").exists());
    }
}

#[test]
fn a_read_only_home_serves_if_it_has_the_library_and_is_passed_over_if_not() {
    // Root may write anywhere, so it runs the command as another user, in a folder that this one can reach.
    let top = tempfile::tempdir().unwrap();
    let is_root = top.path().metadata().unwrap().uid() == 0;
    let [copy, home, temporary] = ["clshim", "home", "tmp"].map(|name| top.path().join(name));
    Run::new("install").arg(command()).arg(&copy).succeeds();
    set_mode(&top, 0o755);
    for folder in [&home, &temporary] {
        fs::create_dir(folder).unwrap();
        chown(folder, is_root.then_some(NOBODY), None).unwrap();
        set_mode(folder, 0o755);
    }
    let unpack = || {
        let run = with_home(&copy, &home, &temporary).with(|it| it.current_dir("/"));
        libdir(run.with(|it| if is_root { it.uid(NOBODY).gid(NOBODY) } else { it }))
    };
    let chmod = |mode| Run::new("chmod").args(["-R", mode]).arg(&home).succeeds();

    chmod("a-w");
    assert_inside(&unpack(), &temporary);
    assert_whole(&unpack());
    chmod("u+w");
    let in_home = unpack();
    assert_inside(&in_home, &home);
    chmod("a-w");
    assert_eq!(unpack(), in_home);
    chmod("u+w");
}

#[test]
fn a_folder_that_another_user_can_change_is_passed_over_even_if_it_has_the_library() {
    let open_to_all = |path: &Path| set_mode(path, 0o777);
    let open_to_a_group = |path: &Path| {
        let group = another_group(path.metadata().unwrap().gid());
        chown(path, None, Some(group)).expect("this test needs root, or a user in two groups");
        set_mode(path, 0o775);
    };
    // Only root can give a folder away.
    let anothers = |path: &Path| chown(path, Some(NOBODY), None).unwrap_or_else(|_| open_to_a_group(path));
    for expose in [&open_to_all as &dyn Fn(&Path), &open_to_a_group, &anothers] {
        // The build's folder, `clshim`, and the folder that holds that.
        for level in 0..3 {
            let (cache, home) = (Scratch::new(), Scratch::new());
            let unpack = || libdir(with_cache(command(), &cache).env("HOME", home.path()));
            expose(unpack().ancestors().nth(level).unwrap());
            assert_inside(&unpack(), home.path());
        }
    }
}
