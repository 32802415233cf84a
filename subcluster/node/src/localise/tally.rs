//! The limits on one resource, whether it is a file, a folder or an archive.

use std::path::Path;

use anyhow::{Result, ensure};
use creel_model::Mebibytes;

use crate::folders::stays_inside;

const MAX_SIZE: Mebibytes = Mebibytes(64 << 10);
const MAX_ENTRIES: usize = 2_000_000;

#[derive(Default)]
pub(super) struct Tally {
    entries: usize,
    bytes: u64,
}

impl Tally {
    pub fn admit(&mut self, name: &Path, bytes: u64) -> Result<()> {
        ensure!(
            stays_inside(name),
            "its entry {name:?} would land outside its folder; repack it with relative names"
        );
        self.entries += 1;
        self.add(bytes)
    }

    pub fn add(&mut self, bytes: u64) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        ensure!(
            self.entries <= MAX_ENTRIES && self.bytes >> 20 <= MAX_SIZE.0,
            "it holds more than {MAX_ENTRIES} entries or {MAX_SIZE}; split it"
        );
        Ok(())
    }
}
