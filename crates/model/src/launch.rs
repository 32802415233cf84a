//! What a node needs to start a container.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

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

impl ResourceUrl {
    /// The URL of something inside this folder.
    #[must_use]
    pub fn join(&self, relative: &str) -> Self {
        Self { path: format!("{}/{relative}", self.path.trim_end_matches('/')), ..self.clone() }
    }
}

impl FromStr for ResourceUrl {
    type Err = String;

    /// As Hadoop reads a path: nothing in it is an escape.
    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (scheme, rest) = text.trim().split_once(":/")?;
            let (authority, path) = match rest.strip_prefix('/') {
                Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
                None => ("", rest),
            };
            let (host, port) = match authority.rsplit_once(':') {
                Some((host, port)) if !port.ends_with(']') => (host, Some(port.parse().ok()?)),
                _ => (authority, None),
            };
            let host = (!host.is_empty()).then(|| host.into());
            let (scheme, path) = (scheme.to_lowercase(), format!("/{path}"));
            Some(Self { scheme, user_info: None, host, port, path })
        };
        parse().ok_or_else(|| {
            format!("{text:?} is not a URL; write one such as hdfs://NAME/logs or file:///logs")
        })
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_read_as_hadoop_writes_them() {
        for (text, shown) in [
            (" HDFS://Prod/a b%20 ", "hdfs://Prod/a b%20"),
            ("hdfs://[::1]:8020", "hdfs://[::1]:8020/"),
            ("hdfs:///a", "hdfs:/a"),
            ("file:/a:b", "file:/a:b"),
        ] {
            assert_eq!(text.parse::<ResourceUrl>().unwrap().to_string(), shown);
        }
        for text in ["", "/tmp/logs", "hdfs:logs", "hdfs://host:port/a"] {
            assert!(text.parse::<ResourceUrl>().is_err(), "{text}");
        }
    }
}
