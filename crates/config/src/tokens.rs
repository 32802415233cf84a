//! How long keys and delegation tokens last.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

const DAY: Duration = Duration::from_hours(24);

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct TokenSettings {
    /// How often a manager changes the keys that nodes check tokens by.
    #[serde(with = "humantime_serde")]
    pub roll_interval: Duration,
    /// How long a delegation token lasts from its issue, or its last renewal.
    #[serde(with = "humantime_serde")]
    pub renew_interval: Duration,
    #[serde(with = "humantime_serde")]
    pub max_lifetime: Duration,
    /// From the last use of an ended app's tokens until they are cancelled.
    #[serde(with = "humantime_serde")]
    pub cancel_delay: Duration,
}

impl Default for TokenSettings {
    fn default() -> Self {
        Self {
            roll_interval: DAY,
            renew_interval: DAY,
            max_lifetime: 7 * DAY,
            cancel_delay: Duration::from_mins(10),
        }
    }
}

impl TokenSettings {
    pub(crate) fn validate(&self) -> Result<()> {
        for (key, span) in [
            ("roll-interval", self.roll_interval),
            ("renew-interval", self.renew_interval),
            ("max-lifetime", self.max_lifetime),
            ("cancel-delay", self.cancel_delay),
        ] {
            ensure!(!span.is_zero(), "`tokens.{key}` must be longer than zero");
        }
        Ok(())
    }
}
