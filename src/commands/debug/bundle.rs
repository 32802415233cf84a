//! The archive, and its account of what could not be had.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::SystemTime;

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Serialize;
use serde_json::json;

/// Rises when a file moves or changes its meaning.
const FORMAT: u32 = 1;

#[derive(Default)]
pub struct Bundle {
    files: BTreeMap<String, String>,
    missing: BTreeMap<String, String>,
}

impl Bundle {
    /// A part that cannot be had does not stop the rest: bundles are made when things are broken.
    pub fn add(&mut self, name: &str, text: Result<String>) {
        match text {
            Ok(text) => self.files.insert(name.into(), text),
            Err(error) => self.missing.insert(name.into(), error.root_cause().to_string()),
        };
    }

    pub fn add_json(&mut self, name: &str, value: Result<impl Serialize>) {
        self.add(name, value.and_then(|value| Ok(serde_json::to_string_pretty(&value)? + "\n")));
    }

    /// Each part, with the reason.
    pub fn missing(&self) -> &BTreeMap<String, String> {
        &self.missing
    }

    /// Unpacks to `folder`. It never replaces a file, which may be the only record of an incident.
    pub fn write(mut self, path: &Path, folder: &str, taken: SystemTime) -> Result<()> {
        let manifest = json!({
            "format": FORMAT,
            "version": env!("CARGO_PKG_VERSION"),
            "taken": humantime::format_rfc3339_seconds(taken).to_string(),
            "missing": self.missing,
        });
        self.add_json("manifest.json", Ok(manifest));

        let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
        let mut archive = tar::Builder::new(GzEncoder::new(file, Compression::default()));
        for (name, text) in self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            header.set_mtime(taken.duration_since(SystemTime::UNIX_EPOCH)?.as_secs());
            archive.append_data(&mut header, format!("{folder}/{name}"), text.as_bytes())?;
        }
        Ok(archive.into_inner()?.finish()?.sync_all()?)
    }
}
