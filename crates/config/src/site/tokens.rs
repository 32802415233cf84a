//! The lifetimes of keys and delegation tokens.

use super::{Reader, Unit};

/// A later one overrides an earlier one.
const LIFETIMES: [(&str, &str, Unit); 4] = [
    ("nm-tokens.master-key-rolling-interval-secs", "roll-interval", Unit::Seconds),
    ("container-tokens.master-key-rolling-interval-secs", "roll-interval", Unit::Seconds),
    ("delegation.token.renew-interval", "renew-interval", Unit::Millis),
    ("delegation.token.max-lifetime", "max-lifetime", Unit::Millis),
];

impl Reader {
    pub(super) fn tokens(&mut self) {
        for (name, key, unit) in LIFETIMES {
            self.copy(&format!("yarn.resourcemanager.{name}"), &format!("tokens.{key}"), unit);
        }
    }
}
