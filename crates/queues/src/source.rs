//! The text of a file, and the lines within it.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::LoadError;
use crate::findings::Origin;

/// Room for about 20,000 queues of ten properties each.
pub(crate) const MAX_FILE_BYTES: usize = 32 << 20;

pub(crate) const NOT_UTF8: &str = "its text is not UTF-8; save the file as UTF-8";

pub(crate) struct Source {
    pub(crate) text: String,
    /// The file as a whole.
    pub(crate) origin: Origin,
    line_ends: Vec<usize>,
}

impl Source {
    pub(crate) fn new(path: Option<&Path>, text: String) -> Self {
        let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
        Self { text, origin: Origin { file: path.map(Into::into), ..Origin::default() }, line_ends }
    }

    pub(crate) fn read(path: &Path) -> Result<Self, LoadError> {
        let origin = Origin { file: Some(path.into()), ..Origin::default() };
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| origin.refuses(format!("cannot be read: {error}")))?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(origin.refuses(format!("is larger than {} MiB", MAX_FILE_BYTES >> 20)));
        }
        Ok(Self::new(Some(path), encoding_rs::UTF_8.decode(&bytes).0.into_owned()))
    }

    pub(crate) fn is_xml(&self) -> bool {
        let named_so =
            self.origin.file.as_ref().is_some_and(|it| it.extension() == Some("xml".as_ref()));
        // An empty file is valid TOML, but under this name it is a mishap.
        self.text.trim_start().chars().next().map_or(named_so, |first| first == '<')
    }

    /// TOML must be Unicode throughout, where XML may have other text in its comments.
    pub(crate) fn into_toml(self) -> Result<String, LoadError> {
        match self.text.find(char::REPLACEMENT_CHARACTER) {
            Some(offset) => Err(self.origin_at(offset).refuses(NOT_UTF8)),
            None => Ok(self.text),
        }
    }

    /// The line that holds the byte at `offset`.
    pub(crate) fn origin_at(&self, offset: usize) -> Origin {
        let line = self.line_ends.partition_point(|end| *end < offset) + 1;
        Origin { line: Some(line), ..self.origin.clone() }
    }
}
