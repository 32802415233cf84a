//! Tables of settings that are keyed by queue path, and inherited down the tree.

use std::collections::BTreeMap;
use std::iter::successors;

use anyhow::{Result, ensure};

/// The entry of `queue`, or else of its nearest ancestor that has one.
pub fn nearest<'a, T>(table: &'a BTreeMap<String, T>, queue: &str) -> Option<(&'a String, &'a T)> {
    lineage(queue).find_map(|path| table.get_key_value(path))
}

/// `queue`, then its parent, and so on to the root.
pub(crate) fn lineage(queue: &str) -> impl Iterator<Item = &str> {
    successors(Some(queue), |path| Some(path.rsplit_once('.')?.0))
}

pub(crate) fn check_paths<T>(setting: &str, table: &BTreeMap<String, T>) -> Result<()> {
    for path in table.keys() {
        ensure!(
            path == "root" || path.starts_with("root."),
            "`{setting}` takes whole queue paths; write `[{setting}.\"root.{path}\"]`"
        );
    }
    Ok(())
}
