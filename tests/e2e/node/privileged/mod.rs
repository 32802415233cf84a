//! The tests that need root. `tests/run` starts them through `tests/as-root`.

mod accounts;
mod cgroups;

#[track_caller]
fn require_root() {
    assert!(nix::unistd::geteuid().is_root(), "this test needs root; run it through tests/run");
}
