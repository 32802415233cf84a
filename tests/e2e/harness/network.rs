//! Hadoop's and Spark's servers listen on every address, and some on fixed ports.

use std::process::Command;

use super::{assert_mentions, heavy_turn};

const INSIDE: &str = "CREEL_TEST_OWN_NETWORK";
const SET_UP: &str = r#"PATH=$PATH:/usr/sbin ip link set lo up && hostname localhost && exec "$@""#;

/// Runs a test again, on a network that has only loopback. `body` must be the test's own closure.
pub fn on_its_own_network(body: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return body();
    }
    let closure = std::any::type_name_of_val(&body);
    let test = closure.trim_start_matches("e2e::").trim_end_matches("::{{closure}}");
    let mut unshare = Command::new("unshare");
    unshare.args((!nix::unistd::geteuid().is_root()).then_some("--map-root-user"));
    unshare
        .args(["--net", "--uts", "sh", "-c", SET_UP, "sh"])
        .arg(std::env::current_exe().unwrap());
    let _turn = heavy_turn();
    // Every wait inside has its own limit, and shows more than one here could.
    let output = unshare.args(["--exact", test]).env(INSIDE, "1").output().expect("`unshare`");
    let printed = [output.stdout, output.stderr].concat();
    assert_mentions!(String::from_utf8_lossy(&printed), "test result: ok. 1 passed");
}
