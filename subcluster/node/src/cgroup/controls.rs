//! Setting a cgroup's limits and reading its counters.
//!
//! A limit whose controller is missing is left unset, and such a counter reads as `None`.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::time::Duration;

use super::Controller::{Cpu, CpuAccounting, Freezer, Memory, Pids};
use super::{Cgroup, Controller, Version};

/// The kernel's default period for a CPU cap is 100 ms, so this is a thousandth of a core.
const QUOTA_MICROS_PER_MILLICORE: u64 = 100;
const LEAST_QUOTA_MICROS: u64 = 1000;

impl Cgroup {
    /// One vcore weighs as much as an ordinary process.
    pub fn set_cpu_weight(&self, vcores: u64) -> io::Result<()> {
        let (file, each, most) =
            self.pick(("cpu.shares", 1024, 262_144), ("cpu.weight", 100, 10_000));
        self.set(Cpu, file, vcores.saturating_mul(each).clamp(each, most))
    }

    pub fn set_cpu_cap(&self, millicores: Option<u64>) -> io::Result<()> {
        let (file, no_cap) = self.pick(("cpu.cfs_quota_us", "-1"), ("cpu.max", "max"));
        match millicores.map(|cap| (cap * QUOTA_MICROS_PER_MILLICORE).max(LEAST_QUOTA_MICROS)) {
            Some(quota) => self.set(Cpu, file, quota),
            None => self.set_if_known(Cpu, file, no_cap),
        }
    }

    /// Version 1 refuses a limit below what is in use, and version 2 kills to meet it.
    pub fn set_memory_limit(&self, bytes: u64) -> io::Result<()> {
        // Swapping would let a container outgrow its limit, and slow the whole machine.
        self.set_if_known(Memory, self.pick("memory.swappiness", "memory.swap.max"), 0)?;
        if self.version == Version::V2 {
            self.set_if_known(Memory, "memory.oom.group", 1)?;
        }
        self.set(Memory, self.pick("memory.limit_in_bytes", "memory.max"), bytes)
    }

    pub fn set_process_limit(&self, count: u32) -> io::Result<()> {
        self.set(Pids, "pids.max", count)
    }

    /// It fails if there is no freezer.
    pub fn set_frozen(&self, frozen: bool) -> io::Result<()> {
        let (file, [no, yes]) =
            self.pick(("freezer.state", ["THAWED", "FROZEN"]), ("cgroup.freeze", ["0", "1"]));
        self.write(Freezer, file, if frozen { yes } else { no })
    }

    pub fn cpu_time(&self) -> Option<Duration> {
        match self.version {
            Version::V1 => self.number(CpuAccounting, "cpuacct.usage").map(Duration::from_nanos),
            Version::V2 => {
                self.sum(CpuAccounting, "cpu.stat", &["usage_usec"]).map(Duration::from_micros)
            }
        }
    }

    /// Without the file cache, which the kernel takes back when it needs the room.
    pub fn memory_bytes(&self) -> Option<u64> {
        self.sum(Memory, "memory.stat", &self.pick(["total_rss", "total_shmem"], ["anon", "shmem"]))
    }

    /// The most that has ever counted against the limit.
    pub fn peak_charged_bytes(&self) -> Option<u64> {
        self.number(Memory, self.pick("memory.max_usage_in_bytes", "memory.peak"))
    }

    /// Whether the kernel has killed any of its processes for lack of memory.
    pub fn has_lost_a_process_to_memory(&self) -> bool {
        self.sum(Memory, self.pick("memory.oom_control", "memory.events"), &["oom_kill"]) > Some(0)
    }

    fn set(&self, controller: Controller, file: &str, value: impl Display) -> io::Result<()> {
        if self.has(controller) { self.write(controller, file, value) } else { Ok(()) }
    }

    /// For a file that some kernels lack.
    fn set_if_known(
        &self,
        controller: Controller,
        file: &str,
        value: impl Display,
    ) -> io::Result<()> {
        match self.set(controller, file, value) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    fn number(&self, controller: Controller, file: &str) -> Option<u64> {
        self.read(controller, file).ok()?.trim().parse().ok()
    }

    /// Adds up some rows of a file of `key number` lines.
    fn sum(&self, controller: Controller, file: &str, keys: &[&str]) -> Option<u64> {
        let text = self.read(controller, file).ok()?;
        let rows = text.lines().filter_map(|line| line.split_once(' '));
        Some(rows.filter(|(key, _)| keys.contains(key)).flat_map(|(_, n)| n.parse::<u64>()).sum())
    }
}
