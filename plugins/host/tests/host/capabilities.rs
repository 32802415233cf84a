//! The log, metrics, files and the operating system's groups.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use creel_plugin_host::{Component, Host, Plugin, PluginConfig};
use nix::sys::stat::Mode;
use prometheus::{Registry, TextEncoder};

use crate::guests::fixture;
use crate::{HOST, assert_source_down, bundled, groups};

/// The plugin that uses any capability on command. `service` and `file` are granted as `granted`.
pub fn probe(host: &Host, service: &str, file: &Path) -> Plugin {
    let config = format!(
        "[capabilities]\nlog = true\nmetrics = ['granted']\n\
         files.granted = {file:?}\nhttp.granted.url = {service:?}"
    );
    host.load("probe", &fixture("probe"), &toml::from_str(&config).unwrap()).unwrap()
}

/// For a probe that sends no request.
const UNUSED: &str = "http://127.0.0.1";

#[test]
fn a_logged_line_names_its_plugin_and_stays_one_short_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let plugin = probe(&HOST, UNUSED, file.path());
    let log = tracing_subscriber::fmt().with_ansi(false).with_writer(file.reopen().unwrap());
    tracing::subscriber::with_default(log.finish(), || {
        groups(&plugin, &format!("log one\nERROR two{}", "x".repeat(100_000))).unwrap()
    });
    let written = fs::read_to_string(file).unwrap();
    assert!(written.contains(r#"plugin="probe" text="log one\nERROR two"#), "{written}");
    assert!(written.contains("WARN") && written.lines().count() == 1 && written.len() < 2500);
}

#[test]
fn only_granted_metrics_are_published() {
    let (host, registry) = (Host::new().unwrap(), Registry::new());
    host.register_metrics(&registry).unwrap();
    let plugin = probe(&host, UNUSED, Path::new(""));
    for command in ["count granted", "count granted", "set granted"] {
        groups(&plugin, command).unwrap();
    }
    assert_source_down(groups(&plugin, "count other"), "add it to capabilities.metrics");
    let page = TextEncoder::new().encode_to_string(&registry.gather()).unwrap();
    assert_eq!(
        page.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>(),
        [
            r#"creel_plugin_counted_total{name="granted",plugin="probe"} 4"#,
            r#"creel_plugin_value{name="granted",plugin="probe"} 0.5"#
        ]
    );
}

#[test]
fn a_file_is_read_by_its_granted_name_within_limits() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file");
    let plugin = probe(&HOST, UNUSED, &path);
    assert_source_down(groups(&plugin, "read granted"), "No such file");
    fs::write(&path, "text").unwrap();
    assert_eq!(groups(&plugin, "read granted").unwrap(), ["text"]);
    assert_source_down(groups(&plugin, &format!("read {}", path.display())), "is not granted");
    File::create(&path).unwrap().set_len(1 << 30).unwrap();
    assert_source_down(groups(&plugin, "read granted"), "over 4 MiB");

    fs::remove_file(&path).unwrap();
    nix::unistd::mkfifo(&path, Mode::S_IRWXU).unwrap();
    assert_source_down(groups(&plugin, "read granted"), "no answer came within");
}

#[test]
fn static_groups_follow_their_file() {
    let folder = tempfile::tempdir().unwrap();
    let config: PluginConfig = toml::from_str("capabilities.files.groups = 'groups.toml'").unwrap();
    let component = Component::bundled("static-groups").unwrap();
    let plugin = HOST.load("static", &component, &config.relative_to(folder.path())).unwrap();
    let mut policy = plugin.group_mapping().unwrap();
    let mut alice_given = |text: &str| {
        fs::write(folder.path().join("groups.toml"), text).unwrap();
        policy.groups(&creel_policy::GroupRequest { user: "alice".into(), ..Default::default() })
    };
    assert_eq!(alice_given("alice = ['eng']").unwrap(), ["eng"]);
    assert_source_down(alice_given("bob = []\nalice = eng, ops"), "line 2");
    assert_eq!(alice_given("\u{feff}# Saved on Windows\r\nalice = ['ops']\r\n").unwrap(), ["ops"]);
    let large: String = (0..20_000).map(|user| format!("user{user} = ['eng', 'ops']\n")).collect();
    assert_eq!(alice_given(&(large + "alice = ['last']")).unwrap(), ["last"]);
}

#[test]
fn os_groups_agree_with_id() {
    let plugin = bundled("os-groups", "capabilities.system-groups = true").unwrap();
    let id = Command::new("id").args(["-Gn", "root"]).output().unwrap();
    assert_eq!(
        groups(&plugin, "root").unwrap().join(" "),
        str::from_utf8(&id.stdout).unwrap().trim()
    );
    for unknown in ["no-such-user", "root\0", ""] {
        assert_eq!(groups(&plugin, unknown), Ok(vec![]));
    }
}
