//! The text of an input file, and errors that point into it.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

/// Room for about three million containers in SLS JSON.
const MAX_FILE_BYTES: u64 = 512 << 20;

pub(crate) fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {}", path.display()))?;
    let (name, limit) = (path.display(), MAX_FILE_BYTES >> 20);
    ensure!(bytes.len() as u64 <= MAX_FILE_BYTES, "{name} is larger than {limit} MiB; split it");
    Ok(bytes)
}

pub(crate) struct Source {
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

impl Source {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = read_bytes(path)?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let source = Self { path: path.into(), text: text.into_owned() };
        match source.text.find([char::REPLACEMENT_CHARACTER, '\0']) {
            Some(offset) if malformed || source.text[offset..].starts_with('\0') => {
                Err(source
                    .error_at(offset, "this is not UTF-8 text; unpack it, or save it as UTF-8"))
            }
            _ => Ok(source),
        }
    }

    pub(crate) fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub(crate) fn toml<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error: toml::de::Error| {
            self.error_at(error.span().map_or(0, |span| span.start), error.message())
        })
    }

    pub(crate) fn error_at(&self, offset: usize, problem: impl Display) -> Error {
        let line_ends = self.text.bytes().take(offset).filter(|byte| *byte == b'\n');
        self.error_on(line_ends.count() + 1, problem)
    }

    pub(crate) fn error_on(&self, line: usize, problem: impl Display) -> Error {
        anyhow!("{}:{line}: {problem}", self.path.display())
    }
}
