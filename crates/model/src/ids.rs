//! Identifiers, which print and parse as YARN's do.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::text::serde_as_text;

/// Without its padding, each of a manager's million container ids is a quarter smaller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(Rust, packed(4))]
pub struct AppId {
    pub cluster_timestamp: u64,
    pub sequence: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttemptId {
    pub app: AppId,
    /// Starts at 1.
    pub number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ContainerId {
    pub attempt: AttemptId,
    /// The manager's epoch in the top 24 bits, and a sequence number below.
    pub id: u64,
}

/// The address of a node's container management port.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId {
    pub host: Arc<str>,
    pub port: u16,
}

const SEQUENCE_BITS: u32 = 40;

impl AppId {
    pub fn attempt(self, number: u32) -> AttemptId {
        AttemptId { app: self, number }
    }
}

impl AttemptId {
    pub fn container(self, epoch: u32, sequence: u64) -> ContainerId {
        ContainerId { attempt: self, id: u64::from(epoch) << SEQUENCE_BITS | sequence }
    }
}

impl ContainerId {
    pub fn app(self) -> AppId {
        self.attempt.app
    }

    pub fn epoch(self) -> u32 {
        (self.id >> SEQUENCE_BITS) as u32
    }

    pub fn sequence(self) -> u64 {
        self.id & ((1 << SEQUENCE_BITS) - 1)
    }
}

impl fmt::Display for AppId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { cluster_timestamp, sequence } = *self;
        write!(f, "application_{cluster_timestamp}_{sequence:04}")
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let AppId { cluster_timestamp, sequence } = self.app;
        write!(f, "appattempt_{cluster_timestamp}_{sequence:04}_{:06}", self.number)
    }
}

impl fmt::Display for ContainerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("container_")?;
        if self.epoch() > 0 {
            write!(f, "e{:02}_", self.epoch())?;
        }
        let AttemptId { app: AppId { cluster_timestamp, sequence }, number } = self.attempt;
        write!(f, "{cluster_timestamp}_{sequence:04}_{number:02}_{:06}", self.sequence())
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not an id of the form {example}")]
pub struct ParseIdError {
    text: String,
    example: &'static str,
}

fn parse_id<T>(
    text: &str,
    example: &'static str,
    read: impl FnOnce(&[&str]) -> Option<T>,
) -> Result<T, ParseIdError> {
    let parts: Vec<&str> = text.split('_').collect();
    read(&parts).ok_or_else(|| ParseIdError { text: text.into(), example })
}

fn app_id(timestamp: &str, sequence: &str) -> Option<AppId> {
    Some(AppId { cluster_timestamp: timestamp.parse().ok()?, sequence: sequence.parse().ok()? })
}

impl FromStr for AppId {
    type Err = ParseIdError;

    fn from_str(text: &str) -> Result<Self, ParseIdError> {
        parse_id(text, "application_1700000000000_0001", |parts| match parts {
            ["application", timestamp, sequence] => app_id(timestamp, sequence),
            _ => None,
        })
    }
}

impl FromStr for AttemptId {
    type Err = ParseIdError;

    fn from_str(text: &str) -> Result<Self, ParseIdError> {
        parse_id(text, "appattempt_1700000000000_0001_000001", |parts| match parts {
            ["appattempt", timestamp, sequence, number] => {
                Some(app_id(timestamp, sequence)?.attempt(number.parse().ok()?))
            }
            _ => None,
        })
    }
}

impl FromStr for ContainerId {
    type Err = ParseIdError;

    fn from_str(text: &str) -> Result<Self, ParseIdError> {
        parse_id(text, "container_e01_1700000000000_0001_01_000001", |parts| {
            let ["container", epoch @ .., timestamp, app, attempt, sequence] = parts else {
                return None;
            };
            let epoch: u32 = match epoch {
                [] => 0,
                [epoch] => epoch.strip_prefix('e')?.parse().ok()?,
                _ => return None,
            };
            let sequence: u64 = sequence.parse().ok()?;
            let id =
                app_id(timestamp, app)?.attempt(attempt.parse().ok()?).container(epoch, sequence);
            (id.epoch() == epoch && id.sequence() == sequence).then_some(id)
        })
    }
}

impl FromStr for NodeId {
    type Err = ParseIdError;

    fn from_str(text: &str) -> Result<Self, ParseIdError> {
        text.rsplit_once(':')
            .and_then(|(host, port)| Some(NodeId { host: host.into(), port: port.parse().ok()? }))
            .ok_or_else(|| ParseIdError { text: text.into(), example: "host:8041" })
    }
}

serde_as_text!(AppId, AttemptId, ContainerId, NodeId);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn ids_print_as_yarn_prints_them() {
        let attempt = AppId { cluster_timestamp: 17, sequence: 3 }.attempt(2);
        assert_eq!(attempt.app.to_string(), "application_17_0003");
        assert_eq!(attempt.to_string(), "appattempt_17_0003_000002");
        assert_eq!(attempt.container(0, 5).to_string(), "container_17_0003_02_000005");
        assert_eq!(attempt.container(4, 5).to_string(), "container_e04_17_0003_02_000005");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn ids_parse_back(cluster_timestamp: u64, sequence: u32, number: u32, id: u64) {
            let attempt = AppId { cluster_timestamp, sequence }.attempt(number);
            let container = ContainerId { attempt, id };
            prop_assert_eq!(attempt.app.to_string().parse::<AppId>()?, attempt.app);
            prop_assert_eq!(attempt.to_string().parse::<AttemptId>()?, attempt);
            prop_assert_eq!(container.to_string().parse::<ContainerId>()?, container);
        }
    }
}
