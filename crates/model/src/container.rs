//! Containers: asked for, granted and ended.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::yarn_enum;
use crate::{Blob, ContainerId, NodeId, Resource};

/// One row of a request. A wish for a host comes as three rows: host, rack and anywhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ask {
    /// Smaller numbers are served first.
    pub priority: i32,
    pub request_id: i64,
    pub location: Location,
    pub size: Resource,
    /// How many are still wanted in all, not a change.
    pub count: u32,
    pub relax_locality: bool,
    pub label: Option<String>,
}

impl Ask {
    pub fn anywhere(size: Resource, count: u32) -> Self {
        let location = Location::Any;
        Self {
            priority: 0,
            request_id: 0,
            location,
            size,
            count,
            relax_locality: true,
            label: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Location {
    Any,
    Rack(String),
    Host(String),
}

impl Location {
    /// Reads YARN's resource name: `*`, `/rack` or `host`.
    pub fn named(name: String) -> Self {
        match name.as_str() {
            "*" => Self::Any,
            rack if rack.starts_with('/') => Self::Rack(name),
            _ => Self::Host(name),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Any => "*",
            Self::Rack(name) | Self::Host(name) => name,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    pub identifier: Blob,
    pub password: Blob,
    pub kind: String,
    pub service: String,
}

/// A grant, as an ApplicationMaster receives it.
#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    pub id: ContainerId,
    pub node: NodeId,
    /// `host:port`.
    pub node_http: String,
    pub size: Resource,
    pub priority: i32,
    pub request_id: i64,
    /// Rises with each change of size.
    pub version: u32,
    pub token: Option<Token>,
}

yarn_enum!(ContainerState { New = "NEW", Running = "RUNNING", Complete = "COMPLETE" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ContainerStatus {
    pub id: ContainerId,
    pub state: ContainerState,
    pub exit: ExitStatus,
    pub diagnostics: String,
}

impl ContainerStatus {
    pub fn running(id: ContainerId) -> Self {
        let (state, exit) = (ContainerState::Running, ExitStatus::UNKNOWN);
        Self { id, state, exit, diagnostics: String::new() }
    }

    pub fn complete(id: ContainerId, exit: ExitStatus, diagnostics: impl Into<String>) -> Self {
        Self { id, state: ContainerState::Complete, exit, diagnostics: diagnostics.into() }
    }
}

/// A process's exit code, or one of YARN's negative reasons for ending it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExitStatus(pub i32);

impl ExitStatus {
    pub const SUCCESS: Self = Self(0);
    pub const UNKNOWN: Self = Self(-1000);
    /// Creel's own: it never ran, since a file system that it needs did not answer.
    pub const FILES_UNREACHABLE: Self = Self(-1001);
    /// Released, expired, or lost with its node.
    pub const ABORTED: Self = Self(-100);
    pub const DISKS_FAILED: Self = Self(-101);
    pub const PREEMPTED: Self = Self(-102);
    pub const OVER_MEMORY: Self = Self(-104);
    pub const KILLED_BY_MASTER: Self = Self(-105);
    pub const KILLED_BY_MANAGER: Self = Self(-106);
    pub const KILLED_AFTER_APP_ENDED: Self = Self(-107);
    /// YARN gives it for too many logs, its only limit on a container's use of disk.
    pub const OVER_DISK: Self = Self(-109);

    /// The cluster ended the container, so an attempt that dies this way is not counted.
    pub fn is_blameless(self) -> bool {
        matches!(
            self,
            Self::ABORTED | Self::DISKS_FAILED | Self::PREEMPTED | Self::KILLED_BY_MANAGER
        )
    }
}

impl fmt::Display for ExitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
