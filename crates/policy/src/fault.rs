use serde::{Deserialize, Serialize};

/// Why a policy gave no answer.
///
/// After any fault but [`FaultKind::SourceDown`] the policy has forgotten what it knew, and
/// its next call starts afresh.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    /// It used up its time. A stalled machine causes this too, so once proves little.
    Timeout,
    OutOfMemory,
    StackOverflow,
    /// It panicked, or ran an illegal instruction.
    Trap,
    ReplyTooLarge,
    /// NaN, the wrong number of answers, or a name that does not exist.
    InvalidReply,
    /// The policy works, and reports that the file or service it consults does not.
    SourceDown,
}

impl FaultKind {
    pub const ALL: [Self; 7] = [
        Self::Timeout,
        Self::OutOfMemory,
        Self::StackOverflow,
        Self::Trap,
        Self::ReplyTooLarge,
        Self::InvalidReply,
        Self::SourceDown,
    ];

    pub fn because(self, message: impl Into<String>) -> Fault {
        Fault { kind: self, message: message.into() }
    }

    /// A stable name, fit for a metric's label.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Timeout => "timeout",
            Self::OutOfMemory => "out-of-memory",
            Self::StackOverflow => "stack-overflow",
            Self::Trap => "trap",
            Self::ReplyTooLarge => "reply-too-large",
            Self::InvalidReply => "invalid-reply",
            Self::SourceDown => "source-down",
        }
    }
}
