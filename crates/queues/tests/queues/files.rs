//! Short ways to write configurations.

use std::fs;
use std::path::PathBuf;

use creel_queues::{Loaded, Properties, QueueConfig, load_text};
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

/// A property file from `name=value` items, one to a line from line 2. A name that does not
/// start with `yarn.` gets the capacity scheduler's prefix.
pub fn properties(items: &str) -> String {
    let items = items.split(['\n', ';']).map(str::trim_start).filter(|item| !item.is_empty());
    let lines = items.map(|item| {
        let (name, value) = item.split_once('=').unwrap();
        let prefix = if name.starts_with("yarn.") { "" } else { "yarn.scheduler.capacity." };
        format!("<property><name>{prefix}{name}</name><value>{value}</value></property>\n")
    });
    format!("<configuration>\n{}</configuration>", lines.collect::<String>())
}

pub fn allocations(body: &str) -> String {
    format!("<allocations>\n{body}\n</allocations>")
}

pub fn site(items: &str) -> Properties {
    Properties::load(&Folder::new().write("yarn-site.xml", properties(items))).unwrap()
}

#[track_caller]
pub fn load(text: &str) -> Loaded {
    load_text(text, None).unwrap_or_else(|error| panic!("{error}"))
}

/// A configuration that must draw no warning.
#[track_caller]
pub fn clean(text: &str) -> QueueConfig {
    let Loaded { config, warnings } = load(text);
    assert_eq!(warnings, [""; 0]);
    config
}

#[track_caller]
pub fn capacity(items: &str) -> QueueConfig {
    clean(&properties(items))
}

#[track_caller]
pub fn errors(text: &str) -> Vec<String> {
    load_text(text, None).expect_err(text).errors
}

/// There is one finding for each expected fragment, in order.
#[track_caller]
pub fn assert_findings(findings: &[String], expected: &[&str]) {
    let matches = findings.iter().zip(expected).all(|(finding, part)| finding.contains(part));
    assert!(matches && findings.len() == expected.len(), "{findings:#?}\nexpected {expected:#?}");
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.0.path().join(name);
        fs::write(&path, contents).unwrap();
        path
    }
}
