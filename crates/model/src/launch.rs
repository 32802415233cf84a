//! What a node needs to start a container.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Blob;
use crate::yarn_enum;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LaunchContext {
    /// Keyed by the name of the link in the container's work folder.
    pub resources: BTreeMap<String, LocalResource>,
    /// Tokens and secrets, in Hadoop's credentials format.
    pub credentials: Blob,
    pub service_data: BTreeMap<String, Blob>,
    pub environment: BTreeMap<String, String>,
    /// Words that are joined by spaces and given to a shell.
    pub commands: Vec<String>,
    pub view_acl: Option<String>,
    pub modify_acl: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LocalResource {
    pub url: ResourceUrl,
    pub size: Option<u64>,
    /// The source's modification time in milliseconds, as the submitter saw it.
    pub timestamp: i64,
    pub kind: ResourceKind,
    pub visibility: Visibility,
    pub pattern: Option<String>,
}

/// A URL in the parts that YARN sends. The path is not percent-encoded.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ResourceUrl {
    pub scheme: String,
    pub user_info: Option<String>,
    pub host: Option<String>,
    pub port: Option<u16>,
    pub path: String,
}

impl fmt::Display for ResourceUrl {
    /// Leaves out `user_info`, which may hold a password.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", self.scheme)?;
        if let Some(host) = &self.host {
            write!(f, "//{host}")?;
        }
        if let Some(port) = self.port {
            write!(f, ":{port}")?;
        }
        f.write_str(&self.path)
    }
}

yarn_enum!(ResourceKind { Archive = "ARCHIVE", File = "FILE", Pattern = "PATTERN" });
yarn_enum!(Visibility { Public = "PUBLIC", Private = "PRIVATE", Application = "APPLICATION" });
