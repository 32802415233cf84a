//! The case runner, and through it the bundled policies.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use creel_plugin_authoring::{Outcome, run_cases};
use creel_plugin_host::{Component, Host};

static HOST: LazyLock<Host> = LazyLock::new(|| Host::new().unwrap());

/// These need a server or a system's users, and are tested with the host's capabilities.
const TESTED_LIVE: [&str; 3] = ["os-groups", "ldap-groups", "http-groups"];

#[test]
fn every_bundled_policy_passes_its_cases() {
    let policies = Path::new(env!("CARGO_MANIFEST_DIR")).join("../policies");
    let failures: Vec<Outcome> = Component::bundled_names()
        .filter(|name| !TESTED_LIVE.contains(name))
        .flat_map(|name| {
            run_cases(&HOST, &Component::bundled(name).unwrap(), &policies.join(name)).unwrap()
        })
        .filter(|outcome| outcome.failure.is_some())
        .collect();
    assert_eq!(failures, []);
}

/// What the runner says of one case, or of a file that it refuses.
fn complaint(plugin: &str, config: &str, cases: &str) -> Option<String> {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("plugin.toml"), config).unwrap();
    fs::write(dir.path().join("cases.toml"), cases).unwrap();
    match run_cases(&HOST, &Component::bundled(plugin).unwrap(), dir.path()) {
        Ok(mut outcomes) => outcomes.remove(0).failure,
        Err(error) => Some(format!("{error:#}")),
    }
}

#[track_caller]
fn assert_complains(plugin: &str, config: &str, case: &str, part: &str) {
    let complaint = complaint(plugin, config, &format!("[[case]]\nname = 'a'\n{case}")).unwrap();
    assert!(complaint.contains(part), "{complaint}");
}

const TWO_APPS: &str = "given.apps = [{ name = 'a' }, { name = 'b' }]\n";
const NO_FILE: &str = "capabilities.files.groups = 'missing'";

#[test]
fn a_wrong_answer_fails_and_is_shown() {
    assert_complains(
        "fifo",
        "",
        &format!("{TWO_APPS}expect.apps = ['b', 'a']"),
        r#"answered ["a", "b"]"#,
    );
    assert_complains("fifo", "", &format!("{TWO_APPS}expect.node = 'n'"), "lack `scores_nodes`");
    assert_complains(
        "user-hash",
        "",
        "given.subclusters = [{ name = 'a' }]\nexpect.first = 'b'",
        r#"answered "a""#,
    );
    assert_complains("user-hash", "", "given = {}\nexpect.first = 'b'", "ranked none");
    let team = "settings.keys = ['team']";
    assert_complains(
        "required-tags",
        team,
        "given = {}\nexpect = 'allow'",
        r#"answered { deny = "the app"#,
    );
    assert_complains("required-tags", team, "given = {}\nexpect.deny = 'other'", "team=VALUE");
    assert_complains(
        "required-tags",
        team,
        "given = {}\nexpect.amend.priority = 1",
        "priority = 1",
    );
    assert_complains("static-groups", NO_FILE, "given = {}\nexpect.groups = []", "No such file");
    assert_complains(
        "static-groups",
        NO_FILE,
        "given = {}\nexpect.error = 'other'",
        "No such file",
    );
}

#[test]
fn a_mistake_in_a_case_is_named() {
    assert_complains("fifo", "", "given.aps = []\nexpect.apps = []", "unknown field `aps`");
    assert_complains("fifo", "", "given.capacity.memory = 8\nexpect.apps = []", "line 3");
    assert_complains("fifo", "", "given = {}\nexpect = {}", "expects nothing");
    assert_complains("fifo", "[setings]", "", "unknown field `setings`");
    assert_complains(
        "deadline",
        "",
        "given.containers = [{ app = 'c' }]\nexpect.victims = []",
        "no app named \"c\"",
    );
    assert!(complaint("fifo", "", "# nothing yet").unwrap().contains("has no [[case]]"));
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let cases =
        "\u{feff}[[case]]\r\nname = 'a'\r\ngiven.user = 'a'\r\nexpect.error = 'No such file'\r\n";
    assert_eq!(complaint("static-groups", &format!("\u{feff}{NO_FILE}\r\n"), cases), None);
}
