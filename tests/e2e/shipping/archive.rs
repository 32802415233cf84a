//! The release archive, and what is in it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use nix::sys::signal::Signal;
use walkdir::WalkDir;

use crate::harness::{Run, Sandbox, assert_mentions, wait_until};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

#[test]
fn the_archive_works_with_no_checkout() {
    let sandbox = Sandbox::new();
    let root = unpack(&sandbox);
    let notices = fs::read_to_string(root.join("THIRD-PARTY-NOTICES")).unwrap();
    assert_mentions!(notices, "== tokio 1.", "Tokio Contributors", "== wit-bindgen ");
    check_links(&root);

    sandbox.command(root.join("install")).env("DESTDIR", "host").run().success();
    let creel = sandbox.path("host/usr/local/bin/creel");
    check_units(&sandbox, &creel);
    check_completions(&sandbox);

    let mut up = without_checkout(&sandbox, &root.join("bin/creel"));
    let mut up = up.args(["up", "--sample", "--port", "0"]).start();
    wait_until("the sample's output", || {
        assert!(!up.has_ended(), "`creel up` has exited");
        up.output().stdout.matches("Hello from ").count() >= 2
    });
    up.end(Signal::SIGINT).success();

    // The authoring tests build such a project.
    let mut new = without_checkout(&sandbox, &creel);
    new.args(["plugin", "new", "policy", "--kind", "routing"]).run().success();
    for file in files_in(&sandbox.path("policy")) {
        assert!(!fs::read_to_string(&file).unwrap().contains(CHECKOUT), "{file:?}");
    }
}

fn unpack(sandbox: &Sandbox) -> PathBuf {
    let mut script = sandbox.command(Path::new(CHECKOUT).join("packaging/archive"));
    // A debug build takes long to compress.
    let options = ["--binary", env!("CARGO_BIN_EXE_creel"), "--output", ".", "--suffix", "tar"];
    let printed = script.envs(std::env::vars_os()).args(options).run().success();
    let archive = Path::new(printed.trim_end());
    sandbox
        .command("sha256sum")
        .arg("--check")
        .arg(archive.with_extension("tar.sha256"))
        .run()
        .success();
    sandbox.command("tar").arg("-xf").arg(archive).run().success();
    archive.with_extension("")
}

/// To the program, the checkout is an empty folder.
fn without_checkout(sandbox: &Sandbox, program: &Path) -> Command {
    let mut unshare = sandbox.command("unshare");
    unshare.args((!nix::unistd::geteuid().is_root()).then_some("--map-root-user"));
    unshare.args(["--mount", "sh", "-c", r#"mount -t tmpfs none "$0" && exec "$@""#, CHECKOUT]);
    unshare.arg(program).env("PATH", "/usr/bin:/bin");
    unshare
}

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    WalkDir::new(folder).into_iter().flatten().map(|it| it.into_path()).filter(|it| it.is_file())
}

fn check_links(root: &Path) {
    let link = regex::Regex::new(r"\]\(([\w./-]+)[)#]").unwrap();
    for page in files_in(root).filter(|file| file.extension() == Some("md".as_ref())) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = page.with_file_name(&found[1]);
            assert!(target.exists(), "{page:?} links to {target:?}; add that in packaging/archive");
        }
    }
}

/// systemd only warns of a setting that it does not know, so it must say nothing of Creel's units.
fn check_units(sandbox: &Sandbox, creel: &Path) {
    let folder = sandbox.path("host/usr/local/lib/systemd/system");
    let mut verify = sandbox.command("systemd-analyze");
    verify.args(["verify", "--man=no"]);
    for unit in files_in(&folder) {
        let text = fs::read_to_string(&unit).unwrap();
        fs::write(&unit, text.replace("/usr/local/bin/creel", creel.to_str().unwrap())).unwrap();
        verify.arg(unit);
    }
    assert_eq!(verify.get_args().count(), 2 + 4);
    let verdict = verify.run();
    assert!(verdict.code == Some(0) && !verdict.stderr.contains("creel"), "{verdict}");

    sandbox
        .command("systemd-sysusers")
        .arg("--dry-run")
        .arg("--root")
        .arg(sandbox.path("host"))
        .run()
        .success();
}

fn check_completions(sandbox: &Sandbox) {
    let complete = |line: &str| {
        let script = r#"source host/usr/local/share/bash-completion/completions/creel
            COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            _creel creel "${@: -1}" "${@: -2:1}"
            echo "${COMPREPLY[*]}""#;
        sandbox.command("bash").args(["-c", script, "bash"]).args(line.split(' ')).run().success()
    };
    assert_eq!(complete("creel doc"), "doctor\n");
    assert_eq!(complete("creel subcluster ev"), "evacuate\n");
    assert_eq!(complete("creel init --zoo"), "--zookeeper\n");
    assert_eq!(complete("creel doctor --role m"), "manager\n");
    let all = complete("creel ");
    assert!(all.contains("router") && !all.contains("supervisor") && !all.contains("batch-master"));
}
