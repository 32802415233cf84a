//! Creel as a user gets it: built from a Git URL, and run far from any checkout.

use std::path::Path;
use std::process::Command;

use nix::sys::signal::Signal;

use crate::harness::{Run, Sandbox, heavy_turn, wait_until};

/// Commits the work tree as it stands to a repository of its own, and gives that one's URL.
fn snapshot(sandbox: &Sandbox) -> String {
    let repository = sandbox.path("creel.git");
    let git = |args: &[&str]| {
        let mut git = sandbox.command("git");
        git.env("GIT_DIR", &repository).env("GIT_WORK_TREE", env!("CARGO_MANIFEST_DIR"));
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(args).run().success();
    };
    git(&["init"]);
    git(&["add", "--all"]);
    git(&["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Snapshot"]);
    format!("file://{}", repository.display())
}

#[test]
fn installed_from_git_it_runs_the_sample_on_both_subclusters() {
    let (sandbox, _turn) = (Sandbox::new(), heavy_turn());
    // The checkout's own folder, profile and features, so that only the program is built again.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut install = Command::new(env!("CARGO"));
    install.args(["install", "--debug", "--locked", "--git", &snapshot(&sandbox)]);
    install.args(["--features", "tokio/test-util"]);
    install.env("CARGO_BUILD_BUILD_DIR", target).arg("--root").arg(sandbox.path("installed"));
    // Or its program would replace the one that other tests run.
    install.arg("--target-dir").arg(sandbox.path("target"));
    // Build scripts watch what Cargo tells a test of its package, and would all run again.
    for (name, _) in std::env::vars() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|told| name.starts_with(told)) {
            install.env_remove(name);
        }
    }
    // The build may outlast the harness's patience.
    let built = install.output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));

    let mut up = sandbox.command(sandbox.path("installed/bin/creel"));
    let mut up = up.env("PATH", "/usr/bin:/bin").args(["up", "--sample", "--port", "0"]).start();
    wait_until("the sample's output", || {
        assert!(!up.has_ended(), "`creel up` has exited");
        let printed = up.output().stdout;
        ["east", "west"].iter().all(|name| printed.contains(&format!("Hello from {name}")))
    });
    up.end(Signal::SIGINT).success();
}
