//! A node's disk checks and health script.

use super::{Reader, Unit};

const DISKS: [(&str, &str, Unit); 7] = [
    ("enable", "check-disks", Unit::Flag),
    ("interval-ms", "disk-interval", Unit::Millis),
    ("min-healthy-disks", "min-good-disks", Unit::Decimal),
    ("max-disk-utilization-per-disk-percentage", "max-disk-percent", Unit::Decimal),
    ("disk-utilization-watermark-low-per-disk-percentage", "recovery-disk-percent", Unit::Decimal),
    ("min-free-space-per-disk-mb", "min-free-space", Unit::Mebibytes),
    ("min-free-space-per-disk-watermark-high-mb", "recovery-free-space", Unit::Mebibytes),
];

/// A later one overrides an earlier one.
const SCRIPT: [(&str, &str, Unit); 5] = [
    ("interval-ms", "script-interval", Unit::Millis),
    ("timeout-ms", "script-timeout", Unit::Millis),
    ("script.interval-ms", "script-interval", Unit::Millis),
    ("script.timeout-ms", "script-timeout", Unit::Millis),
    ("script.opts", "script-args", Unit::List),
];

impl Reader {
    pub(super) fn health(&mut self) {
        const PATH: &str = "yarn.nodemanager.health-checker.script.path";
        for (group, rows) in [("disk-health-checker", &DISKS[..]), ("health-checker", &SCRIPT)] {
            for (name, key, unit) in rows {
                let name = format!("yarn.nodemanager.{group}.{name}");
                self.copy(&name, &format!("node.health.{key}"), *unit);
            }
        }
        if let Some(script) = self.get(PATH) {
            self.set(PATH, "node.health.script", self.local_path(&script));
        }
    }
}
