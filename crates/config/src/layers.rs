//! Reads a file and its includes into one table.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use creel_queues::{FileKind, Properties};
use toml::{Table, Value};

use crate::site::Site;
use crate::{Config, PluginSettings};

const DEEPEST_INCLUDE: usize = 8;

/// Every setting that holds a path, with its default.
const PATHS: [(&[&str], &str); 7] = [
    (&["store", "password-file"], "data/zookeeper.password"),
    (&["secret-file"], "data/secret"),
    (&["node-secret-file"], "data/node.secret"),
    (&["router", "data-dir"], "data/router"),
    (&["router", "admin-token-file"], "data/admin.token"),
    (&["manager", "data-dir"], "data/manager"),
    (&["node", "data-dir"], "data/node"),
];

/// Every setting that holds a path, or a list of them, and has no default.
const OPTIONAL_PATHS: &[&[&str]] = &[
    &["file-systems", "hadoop-conf"],
    &["node", "local-dirs"],
    &["node", "log-dirs"],
    &["node", "health", "script"],
    &["security", "keytab-file"],
    &["security", "node-keytab-file"],
    &["security", "http-keytab-file"],
    &["store", "tls-ca-file"],
    &["store", "tls-certificate-file"],
    &["store", "tls-key-file"],
    &["yarn-site"],
    &["queues", "file"],
    &["membership", "include-file"],
    &["membership", "exclude-file"],
    &["topology", "table"],
    &["topology", "script"],
    &["tls", "certificate-file"],
    &["tls", "key-file"],
    &["tls", "ca-file"],
];

#[derive(Default)]
pub(crate) struct Layers {
    pub path: PathBuf,
    /// What the files say, those of Hadoop included.
    pub written: Table,
    /// The TOML files, the one that wins last.
    pub texts: Vec<(PathBuf, String)>,
    pub site: Option<Properties>,
    pub plugins: PluginSettings,
    pub warnings: Vec<String>,
}

pub(crate) fn read(path: &Path) -> Result<Layers> {
    let mut layers = Layers { path: path.into(), ..Layers::default() };
    layers.add_file(path, DEEPEST_INCLUDE)?;
    if let Some(file) = layers.written.get("yarn-site").and_then(Value::as_str) {
        let Site { properties, mut settings, warnings } =
            Site::read(file.as_ref(), &layers.written)?;
        merge(&mut settings, layers.written);
        layers = Layers { written: settings, site: Some(properties), warnings, ..layers };
    }
    Ok(layers)
}

impl Layers {
    pub(crate) fn with_defaults(&self) -> Table {
        let mut table = default_paths(&self.path);
        merge(&mut table, self.written.clone());
        table
    }

    fn add_file(&mut self, path: &Path, depth_left: usize) -> Result<()> {
        let key = match FileKind::of(path)? {
            FileKind::Toml(text) => return self.add_toml(path, text, depth_left),
            FileKind::YarnSite => "yarn-site",
            FileKind::Queues => "queues.file",
        };
        merge(&mut self.written, nested(key, path.to_string_lossy().into_owned().into()));
        Ok(())
    }

    fn add_toml(&mut self, path: &Path, text: String, depth_left: usize) -> Result<()> {
        let shown = path.display();
        // Each file is checked alone, while an error can still point at its line.
        let alone: Config = toml::from_str(&text).map_err(|error| anyhow!("{shown}: {error}"))?;
        if let Some(include) = &alone.include {
            ensure!(
                depth_left > 0,
                "{shown}: includes form a loop, or nest over {DEEPEST_INCLUDE} deep"
            );
            self.add_file(&path.with_file_name(include), depth_left - 1)?;
        }
        self.plugins.overlay(alone.plugins, path).map_err(|error| anyhow!("{shown}: {error}"))?;
        let mut table: Table = text.parse()?;
        anchor_paths(&mut table, path);
        merge(&mut self.written, table);
        self.texts.push((path.into(), text));
        Ok(())
    }
}

fn default_paths(file: &Path) -> Table {
    let mut table = Table::new();
    for (keys, default) in PATHS {
        merge(&mut table, nested(&keys.join("."), default.into()));
    }
    anchor_paths(&mut table, file);
    table
}

fn anchor_paths(table: &mut Table, file: &Path) {
    for keys in PATHS.map(|(keys, _)| keys).into_iter().chain(OPTIONAL_PATHS.iter().copied()) {
        let first = table.get_mut(keys[0]);
        let value =
            first.and_then(|first| keys[1..].iter().try_fold(first, |at, key| at.get_mut(key)));
        value.into_iter().for_each(|value| anchor(value, file));
    }
}

fn anchor(value: &mut Value, file: &Path) {
    match value {
        Value::String(path) => *path = file.with_file_name(&*path).to_string_lossy().into_owned(),
        Value::Array(paths) => paths.iter_mut().for_each(|path| anchor(path, file)),
        _ => {}
    }
}

/// A table that holds `value` under a dotted key.
pub(crate) fn nested(key: &str, value: Value) -> Table {
    let (key, value) = match key.split_once('.') {
        Some((first, rest)) => (first, nested(rest, value).into()),
        None => (key, value),
    };
    Table::from_iter([(key.into(), value)])
}

pub(crate) fn merge(under: &mut Table, over: Table) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => merge(under, over),
            (_, value) => drop(under.insert(key, value)),
        }
    }
}
