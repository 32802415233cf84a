//! Where a container is in its life.
//!
//! ```text
//! start ─► Preparing ──────► Running ──────► Ended ─► forgotten
//!              │ stop           │ stop         ▲
//!              ▼                ▼              │
//!          Cancelling        Stopping ─────────┤
//!              └───────────────────────────────┘
//! ```

use creel_model::{ContainerId, ContainerStatus};

use crate::supervisor::Stop;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Phase {
    /// Its files are being localised.
    Preparing,
    /// Stopped while preparing; it will end with this status.
    Cancelling(ContainerStatus),
    Running,
    Stopping(Stop),
    Ended(ContainerStatus),
}

impl Phase {
    pub const NAMES: [&str; 4] = ["preparing", "running", "stopping", "ended"];

    pub fn name(&self) -> &'static str {
        match self {
            Self::Preparing => "preparing",
            Self::Running => "running",
            Self::Cancelling(_) | Self::Stopping(_) => "stopping",
            Self::Ended(_) => "ended",
        }
    }

    /// As in YARN, a container is RUNNING from its start until it is COMPLETE.
    pub fn status(&self, id: ContainerId) -> ContainerStatus {
        match self {
            Self::Ended(status) => status.clone(),
            _ => ContainerStatus::running(id),
        }
    }
}
