//! Changes to a container that has been granted.

use serde::{Deserialize, Serialize};

use crate::{Container, ContainerId, Resource};

/// What may be sent to a container's processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SignalCommand {
    ThreadDump,
    Graceful,
    Forceful,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpdateKind {
    Increase,
    Decrease,
    /// From opportunistic to guaranteed.
    Promote,
    Demote,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UpdateRequest {
    pub container: ContainerId,
    /// The container's version, as far as its master knows.
    pub version: u32,
    pub kind: UpdateKind,
    pub size: Option<Resource>,
}

/// A container at its next version, with a token for that.
#[derive(Clone, Debug, PartialEq)]
pub struct UpdatedContainer {
    pub kind: UpdateKind,
    pub container: Container,
}

#[derive(Clone, Debug, PartialEq)]
pub struct UpdateError {
    pub request: UpdateRequest,
    pub reason: String,
    /// `None` if there is no such container.
    pub current_version: Option<u32>,
}
