//! The policies inside the binary. `plugins/rebuild` makes them from `plugins/policies`.

use crate::{Component, LoadError};

macro_rules! embed {
    ($($name:literal),+ $(,)?) => {
        &[$(($name, include_bytes!(concat!("../../components/", $name, ".wasm")))),+]
    };
}

static BUNDLED: &[(&str, &[u8])] = embed![
    "fifo",
    "capacity",
    "fair",
    "binpack",
    "deadline",
    "least-loaded",
    "weighted",
    "priority-order",
    "user-hash",
    "data-locality",
    "size-limits",
    "required-tags",
    "submission-rate",
    "static-groups",
    "os-groups",
    "ldap-groups",
    "http-groups",
];

impl Component {
    pub fn bundled_names() -> impl Iterator<Item = &'static str> {
        BUNDLED.iter().map(|(name, _)| *name)
    }

    pub fn bundled(name: &str) -> Result<Self, LoadError> {
        match BUNDLED.iter().find(|(known, _)| *known == name) {
            Some((_, bytes)) => Self::new(*bytes),
            None => Err(LoadError::NotBundled(name.into())),
        }
    }

    pub(crate) fn is_bundled(&self) -> bool {
        BUNDLED.iter().any(|(_, bytes)| *bytes == self.bytes())
    }
}
