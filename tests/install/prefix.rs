//! What `clshim install` and `clshim uninstall` do to a folder.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Build, Run, Scratch, command, library, repository};
use crate::{assert_traced, install, other_build, uninstall};

const RECEIPT: &str = "share/clshim/installed.json";

/// Everything below a folder: for a link its target, and for a file its bytes.
fn tree(top: &Path) -> BTreeMap<String, Vec<u8>> {
    let mut all = BTreeMap::new();
    for entry in fs::read_dir(top).unwrap().map(Result::unwrap) {
        let (name, kind) = (entry.file_name().into_string().unwrap(), entry.file_type().unwrap());
        if kind.is_symlink() {
            all.insert(name + "@", fs::read_link(entry.path()).unwrap().into_os_string().into_encoded_bytes());
        } else if kind.is_dir() {
            all.extend(tree(&entry.path()).into_iter().map(|(below, bytes)| (format!("{name}/{below}"), bytes)));
            all.insert(name + "/", Vec::new());
        } else {
            all.insert(name, fs::read(entry.path()).unwrap());
        }
    }
    all
}

#[track_caller]
fn assert_unchanged(folder: &Scratch, before: &BTreeMap<String, Vec<u8>>) {
    let now = tree(folder.path());
    assert_eq!(Vec::from_iter(now.keys()), Vec::from_iter(before.keys()));
    assert!(now == *before, "a file's bytes differ");
}

#[track_caller]
fn assert_refused(run: Run, cause: &str) {
    let outcome = run.finish();
    assert!(outcome.status.code() == Some(2) && outcome.stderr.contains(cause), "{outcome}");
}

fn edit_receipt(prefix: &Scratch, edit: impl FnOnce(&mut Vec<Value>)) {
    let mut receipt: Value = serde_json::from_str(&prefix.read(RECEIPT)).unwrap();
    edit(receipt["files"].as_array_mut().unwrap());
    prefix.write(RECEIPT, receipt.to_string());
}

#[test]
fn all_users_can_use_it_whatever_the_umask_and_it_removes_itself_wholly() {
    let home = Scratch::new();
    let script = r#"umask 077 && exec "$0" install --prefix='~/my öpt'"#;
    Run::new("sh").args(["-c", script]).arg(command()).env("HOME", home.path()).succeeds();
    let prefix = home.join("my öpt");

    let files = tree(&prefix);
    assert!(files["lib/libOpenCL.so.1"] == fs::read(library()).unwrap());
    assert_eq!(files["lib/libOpenCL.so@"], b"libOpenCL.so.1");
    assert!(tree(&prefix.join("include")) == tree(&repository("include")));
    for name in files.keys().filter(|name| !name.ends_with('@')) {
        let runs = name.ends_with('/') || name.starts_with("bin/") || name.contains(".so");
        assert_eq!(prefix.join(name).metadata().unwrap().mode() & 0o777, if runs { 0o755 } else { 0o644 }, "{name}");
    }
    assert_traced(Run::new(prefix.join("bin/clshim")).arg("run").arg(Build::program("ways_in/calls.c").finish()));

    assert_eq!(Run::new(prefix.join("bin/clshim")).arg("uninstall").succeeds().stderr, "");
    assert_eq!(home.names(), [""; 0]);
}

#[test]
fn others_files_are_replaced_only_on_request_and_then_come_back() {
    let prefix = Scratch::new();
    prefix.write("lib/libOpenCL.so.1.0.0", "a vendor's loader");
    symlink("libOpenCL.so.1.0.0", prefix.join("lib/libOpenCL.so.1")).unwrap();
    symlink("nowhere", prefix.join("lib/libOpenCL.so")).unwrap();
    prefix.write("include/CL/cl.h", "Khronos's");
    prefix.write("bin/clshim/a folder", "");
    fs::create_dir(prefix.join("share")).unwrap();
    let before = tree(prefix.path());

    let refused = install(prefix.path()).finish();
    for name in ["lib/libOpenCL.so.1 ", "lib/libOpenCL.so ", "include/CL/cl.h ", "bin/clshim ", "--force"] {
        assert!(refused.status.code() == Some(2) && refused.stderr.contains(name), "{refused}");
    }
    assert_unchanged(&prefix, &before);

    install(prefix.path()).arg("--force").succeeds();
    assert!(fs::read(prefix.join("lib/libOpenCL.so")).unwrap() == fs::read(library()).unwrap());
    assert_eq!(prefix.read("lib/libOpenCL.so.1.0.0"), "a vendor's loader");
    install(prefix.path()).succeeds();
    assert_eq!(uninstall(prefix.path()).succeeds().stderr, "");
    assert_unchanged(&prefix, &before);
}

#[test]
fn a_folder_that_serves_every_program_is_taken_only_on_request() {
    let root = Scratch::new();
    root.write("etc/ld.so.conf", "include /etc/ld.so.conf.d/*.conf\n/opt/site/lib/\n");
    root.write("etc/ld.so.conf.d/vendor.conf", "# /opt/clshim/lib\r\n  /opt/vendor/lib  # theirs\r\n");
    fs::create_dir_all(root.join("usr/lib")).unwrap();
    symlink("usr", root.join("link")).unwrap();
    let before = tree(root.path());
    for prefix in ["", "usr", "usr/local/", "link", "new/../usr", "opt/site", "opt/vendor"] {
        assert_refused(install(root.join(prefix)), "every program");
    }
    assert_unchanged(&root, &before);

    install(root.join("opt/clshim")).succeeds();
    assert!(install(root.join("usr")).arg("--force").succeeds().stdout.contains("ldconfig"));
    install(root.join("usr")).succeeds();
}

#[test]
fn an_upgrade_replaces_its_own_files_but_not_under_a_running_program() {
    let prefix = Scratch::new();
    Run::new(other_build()).args(["install", "--prefix"]).arg(prefix.path()).succeeds();
    // The older version had a header that this one has not.
    fs::copy(prefix.join("include/clshim.h"), prefix.join("include/old.h")).unwrap();
    edit_receipt(&prefix, |files| {
        let digest = files.iter().find(|file| file["path"] == "include/clshim.h").unwrap()["digest"].clone();
        files.push(json!({"path": "include/old.h", "digest": digest}));
    });
    let path = prefix.join("lib/libOpenCL.so.1");
    let (older, mut in_use) = (fs::read(&path).unwrap(), File::open(&path).unwrap());

    install(prefix.path()).succeeds();
    let mut seen = Vec::new();
    in_use.read_to_end(&mut seen).unwrap();
    assert!(seen == older && fs::read(&path).unwrap() != older);
    let fresh = Scratch::new();
    install(fresh.path()).succeeds();
    assert_unchanged(&prefix, &tree(fresh.path()));
}

#[test]
fn a_file_that_was_changed_since_is_never_lost() {
    let prefix = Scratch::new();
    prefix.write("include/CL/cl.h", "first");
    install(prefix.path()).arg("--force").succeeds();
    prefix.write("include/CL/cl.h", "second");
    assert_refused(install(prefix.path()), "include/CL/cl.h");
    install(prefix.path()).arg("--force").succeeds();
    prefix.write("include/clshim.h", "third");
    prefix.write("lib/libother.so", "fourth");

    let outcome = uninstall(prefix.path()).succeeds();
    assert!(outcome.stderr.contains("include/clshim.h") && outcome.stderr.contains("clshim/replaced"), "{outcome}");
    let left = tree(prefix.path()).into_values().filter(|bytes| !bytes.is_empty());
    assert_eq!(Vec::from_iter(left), ["second", "third", "fourth", "first"].map(str::as_bytes));
}

#[test]
fn a_command_that_cargo_put_there_stays_cargos() {
    let prefix = Scratch::new();
    Run::new("install").arg("-D").arg(command()).arg(prefix.join("bin/clshim")).succeeds();
    let before = tree(prefix.path());
    let run = || Run::new(prefix.join("bin/clshim"));
    run().args(["install", "--prefix", "."]).with(|it| it.current_dir(prefix.path())).succeeds();
    assert!(prefix.join("include/CL/cl.h").exists());
    run().arg("uninstall").succeeds();
    assert_unchanged(&prefix, &before);
    assert_refused(run().arg("uninstall"), "cargo uninstall");
}

#[test]
fn an_installation_that_fails_midway_can_be_undone_or_finished() {
    let prefix = Scratch::new();
    fs::create_dir(prefix.join("share")).unwrap();
    symlink("unmounted/man", prefix.join("share/man")).unwrap();
    let before = tree(prefix.path());
    assert_refused(install(prefix.path()), "is incomplete");
    assert!(prefix.join("include/CL/cl.h").exists());
    uninstall(prefix.path()).succeeds();
    assert_unchanged(&prefix, &before);

    assert_refused(install(prefix.path()), "share/man");
    fs::remove_file(prefix.join("share/man")).unwrap();
    install(prefix.path()).succeeds();
    assert!(prefix.join("share/man/man1/clshim.1").exists());
}

#[test]
fn a_wrong_prefix_or_receipt_is_refused() {
    let top = Scratch::new();
    top.write("file", "");
    assert_refused(install(top.join("file/below")), "file is not a folder");
    assert_refused(install(""), "--prefix");
    assert_refused(uninstall(top.join("missing")), "no installation by `clshim install` in");

    let escaping = json!({"files": [{"path": "../file", "digest": "xxh64:ef46db3751d8e999"}], "folders": []});
    for (receipt, cause) in [(escaping.to_string(), "../file lies outside"), ("{".into(), "installed.json: EOF")] {
        top.write(&format!("prefix/{RECEIPT}"), receipt);
        let before = tree(top.path());
        assert_refused(uninstall(top.join("prefix")), cause);
        assert_refused(install(top.join("prefix")), cause);
        assert_unchanged(&top, &before);
    }
}

#[test]
fn a_prefix_that_another_command_is_changing_is_left_alone() {
    let folder = Scratch::new();
    let lock = File::open(folder.path()).unwrap();
    lock.lock().unwrap();
    assert_refused(install(folder.path()), "another command is changing");
    assert!(folder.names().is_empty());
}
