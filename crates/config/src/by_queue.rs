//! Tables of settings that are keyed by queue path, and inherited down the tree.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use creel_queues::lineage;

/// The entry of `queue`, or else of its nearest ancestor that has one.
pub fn nearest<'a, T>(table: &'a BTreeMap<String, T>, queue: &str) -> Option<(&'a String, &'a T)> {
    lineage(queue).find_map(|path| table.get_key_value(path))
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
