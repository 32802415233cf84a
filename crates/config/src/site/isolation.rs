//! A node's limits, accounts and GPUs.

use std::fs;
use std::io::ErrorKind;

use toml::Value;

use super::{Reader, Unit, list};

const EXECUTOR: &str = "yarn.nodemanager.container-executor.class";
const EXECUTOR_FILE: &str = "container-executor.cfg";
const LINUX: &str = "yarn.nodemanager.linux-container-executor";

/// A later one overrides an earlier one.
const LIMITS: [(&str, &str, Unit); 4] = [
    ("pmem-check-enabled", "enforce-memory", Unit::Flag),
    ("resource.percentage-physical-cpu-limit", "cpu-percent", Unit::Count),
    ("resource-monitor.interval-ms", "measure-interval", Unit::Millis),
    ("container-monitor.interval-ms", "measure-interval", Unit::Millis),
];

/// These count only under YARN's Linux executor.
const LINUX_SETTINGS: [(&str, &str, Unit); 3] = [
    ("cgroups.hierarchy", "cgroup-parent", Unit::Text),
    ("cgroups.strict-resource-usage", "cap-cpu", Unit::Flag),
    ("nonsecure-mode.local-user", "shared-account", Unit::Text),
];

impl Reader {
    pub(super) fn isolation(&mut self) {
        for (name, key, unit) in LIMITS {
            self.copy(&format!("yarn.nodemanager.{name}"), &setting(key), unit);
        }
        self.memory_cgroup();
        self.gpus();
        if self.get(EXECUTOR).is_some_and(|class| class.ends_with(".LinuxContainerExecutor")) {
            for (name, key, unit) in LINUX_SETTINGS {
                self.copy(&format!("{LINUX}.{name}"), &setting(key), unit);
            }
            self.accounts();
            self.executor_file();
        }
    }

    /// A site that leaves memory to cgroups usually turns the polling check off.
    fn memory_cgroup(&mut self) {
        const ENABLED: &str = "yarn.nodemanager.resource.memory.enabled";
        let enforced = self.flag("yarn.nodemanager.resource.memory.enforced");
        if self.flag(ENABLED) == Some(true) && enforced != Some(false) {
            self.set(ENABLED, &setting("enforce-memory"), true);
        }
    }

    fn accounts(&mut self) {
        let is_shared = self.flag(&format!("{LINUX}.nonsecure-mode.limit-users")) != Some(false);
        let run_as = if is_shared { "shared-account" } else { "submitter" };
        self.set(EXECUTOR, &setting("run-as"), run_as);
        // YARN's daemon has a setuid helper, so the same file is often used without root.
        self.set(EXECUTOR, &setting("require-accounts"), false);
    }

    fn executor_file(&mut self) {
        let text = match fs::read(self.folder.join(EXECUTOR_FILE)) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => return,
            Err(error) => {
                return self.warn(EXECUTOR, &format!("cannot read {EXECUTOR_FILE}: {error}"));
            }
        };
        let lines = text.trim_start_matches('\u{feff}').lines();
        for (name, text) in lines.filter_map(|line| line.split('#').next()?.split_once('=')) {
            let (key, value): (_, Value) = match (name.trim(), text.trim()) {
                (_, "") => continue,
                ("banned.users", names) => ("banned-users", list(names).into()),
                ("allowed.system.users", names) => ("allowed-system-users", list(names).into()),
                ("min.user.id", number) => match number.parse::<u32>() {
                    Ok(uid) => ("minimum-uid", uid.into()),
                    Err(_) => {
                        let why = format!("{EXECUTOR_FILE}: min.user.id is {number:?}");
                        return self.fail(EXECUTOR, format!("{why}; write a whole number"));
                    }
                },
                _ => continue,
            };
            self.set(EXECUTOR, &setting(key), value);
        }
    }

    fn gpus(&mut self) {
        const DEVICES: &str = "yarn.nodemanager.resource-plugins.gpu.allowed-gpu-devices";
        let Some(devices) = self.get(DEVICES) else { return };
        let index = |device: &String| device.split(':').next()?.trim().parse::<u32>().ok();
        match list(&devices).iter().map(index).collect::<Option<Vec<_>>>() {
            Some(indices) => self.set(DEVICES, "node.gpus", indices),
            None if devices == "auto" => {
                self.warn(DEVICES, "Creel does not look for GPUs; list them, as in 0:0,1:1");
            }
            None => self.fail(DEVICES, format!("{devices:?} is not a list such as 0:0,1:1")),
        }
    }
}

fn setting(key: &str) -> String {
    format!("node.isolation.{key}")
}
