use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::not_granted;
use crate::bindings::files::Host;
use crate::sandbox::State;

const MAX_FILE_BYTES: usize = 4 << 20;

impl Host for State {
    fn read(&mut self, name: String) -> Result<String, String> {
        let path =
            self.granted.files.get(&name).ok_or_else(|| not_granted("files", &name))?.clone();
        self.wait_for(move || read_text(&path))
    }
}

fn read_text(path: &Path) -> Result<String, String> {
    let read = || {
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        if bytes.len() > MAX_FILE_BYTES {
            return Err(io::Error::other(format!("it is over {} MiB", MAX_FILE_BYTES >> 20)));
        }
        String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))
    };
    read().map_err(|error| format!("cannot read {}: {error}", path.display()))
}

/// Read for each request, so that a secret can be rotated with no new release.
pub(super) fn read_secret(path: &Path) -> Result<String, String> {
    match read_text(path)?.trim_end_matches(['\r', '\n']) {
        "" => Err(format!("{} is empty", path.display())),
        secret => Ok(secret.into()),
    }
}
