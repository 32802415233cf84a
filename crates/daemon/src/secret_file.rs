use std::io::{ErrorKind, Write};
use std::path::Path;
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

const SHORTEST_SECRET: usize = 16;

/// Reads a one-line secret. A missing file is made, with random text and for its owner alone.
pub fn read_or_create_secret(path: &Path) -> Result<String> {
    if !path.exists() {
        create(path).with_context(|| format!("cannot create the secret {}", path.display()))?;
        tracing::info!(file = ?path, "made a new secret; if other hosts have one, copy theirs here");
    }
    let text = fs::read_to_string(path)
        .with_context(|| format!("cannot read the secret {}", path.display()))?;
    let secret = text.trim();
    // Dropping it would lock a site out of what it has signed and stored with it.
    if secret.starts_with('\u{feff}') {
        tracing::warn!(file = ?path, "this secret starts with a byte-order mark, which counts");
    }
    ensure!(
        secret.len() >= SHORTEST_SECRET,
        "the secret in {} is too short; write at least {SHORTEST_SECRET} random characters, \
         or remove the file to have one made",
        path.display()
    );
    Ok(secret.into())
}

/// Daemons that start together race to do this, and all read the winner's.
fn create(path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    writeln!(draft, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => Ok(()),
    }
}
