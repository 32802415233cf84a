//! Reads a file and its includes into one table.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use toml::{Table, Value};

use crate::Config;

const DEEPEST_INCLUDE: usize = 8;

/// Every setting that holds a path, with its default.
const PATHS: [(&[&str], &str); 5] = [
    (&["secret-file"], "data/secret"),
    (&["router", "data-dir"], "data/router"),
    (&["router", "admin-token-file"], "data/admin.token"),
    (&["manager", "data-dir"], "data/manager"),
    (&["node", "data-dir"], "data/node"),
];

#[derive(Default)]
pub(crate) struct Layers {
    pub merged: Table,
}

pub(crate) fn read(path: &Path) -> Result<Layers> {
    let mut layers = Layers { merged: default_paths(path) };
    layers.add_file(path, DEEPEST_INCLUDE)?;
    Ok(layers)
}

impl Layers {
    fn add_file(&mut self, path: &Path, depth_left: usize) -> Result<()> {
        let shown = path.display();
        let text = fs::read_to_string(path).with_context(|| format!("cannot read {shown}"))?;
        // Each file is checked alone, while an error can still point at its line.
        let alone: Config = toml::from_str(&text).map_err(|error| anyhow!("{shown}: {error}"))?;
        if let Some(include) = &alone.include {
            ensure!(
                depth_left > 0,
                "{shown}: includes form a loop, or nest over {DEEPEST_INCLUDE} deep"
            );
            self.add_file(&path.with_file_name(include), depth_left - 1)?;
        }
        let mut table: Table = text.parse()?;
        anchor_paths(&mut table, path);
        merge(&mut self.merged, table);
        Ok(())
    }
}

fn default_paths(file: &Path) -> Table {
    let mut table = Table::new();
    for (keys, default) in PATHS {
        let setting = format!("{} = {default:?}", keys.join("."));
        merge(&mut table, setting.parse().expect("defaults are valid TOML"));
    }
    anchor_paths(&mut table, file);
    table
}

fn anchor_paths(table: &mut Table, file: &Path) {
    for (keys, _) in PATHS {
        let first = table.get_mut(keys[0]);
        let value =
            first.and_then(|first| keys[1..].iter().try_fold(first, |at, key| at.get_mut(key)));
        if let Some(Value::String(path)) = value {
            *path = file.with_file_name(&*path).to_string_lossy().into_owned();
        }
    }
}

fn merge(under: &mut Table, over: Table) {
    for (key, value) in over {
        match (under.get_mut(&key), value) {
            (Some(Value::Table(under)), Value::Table(over)) => merge(under, over),
            (_, value) => drop(under.insert(key, value)),
        }
    }
}
