//! Files in the source tree.

use std::path::{Path, PathBuf};

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}
