use std::path::Path;
use std::time::UNIX_EPOCH;

use creel_model::{LocalResource, ResourceKind, Visibility};

/// A private file.
pub fn resource_at(url: &str, timestamp: i64) -> LocalResource {
    LocalResource {
        url: url.parse().unwrap(),
        size: None,
        timestamp,
        kind: ResourceKind::File,
        visibility: Visibility::Private,
        pattern: None,
    }
}

/// The same for a local file, which need not exist.
pub fn resource_of(path: &Path) -> LocalResource {
    let modified = path.metadata().and_then(|metadata| metadata.modified()).unwrap_or(UNIX_EPOCH);
    let timestamp = modified.duration_since(UNIX_EPOCH).unwrap().as_millis() as i64;
    resource_at(&format!("file:{}", path.display()), timestamp)
}
