//! A kind of record, for code that has only keys and bytes.

use crate::record::{self, Record, Version, Versioned};
use crate::{Result, StoreError};

#[derive(Clone, Copy)]
pub struct Format {
    pub folder: &'static str,
    rewrite: fn(&str, &[u8]) -> Result<Vec<u8>>,
}

impl Format {
    pub const fn of<R: Record>() -> Self {
        Self { folder: R::FOLDER, rewrite: rewrite::<R> }
    }

    /// Reads a record as whichever of `formats` its key names, and gives what this release would
    /// write back.
    pub fn reread(formats: &[Self], key: &str, stored: &[u8]) -> Result<Vec<u8>> {
        let format = formats.iter().find(|format| format.folder == record::split(key).0);
        let unknown = || StoreError::Unusable(format!("this Creel has no records such as {key}"));
        (format.ok_or_else(unknown)?.rewrite)(key, stored)
    }
}

fn rewrite<R: Record>(key: &str, stored: &[u8]) -> Result<Vec<u8>> {
    let stored = Versioned { value: stored.to_vec(), version: Version(0) };
    record::encode(key, &record::decode::<R>(key, &stored)?.value)
}
