//! One container's limits and measurements: through its cgroup, or else by polling its processes.

use std::io;

use creel_model::{ContainerId, ContainerStatus, ExitStatus, Resource};

use super::clock::since_boot;
use super::limits::Limits;
use super::meter::{Meter, Reading, Sample, mebibytes};
use crate::cgroup::Cgroup;

/// A JVM that starts a program seems twice its size for an instant, so one sample proves nothing.
const SAMPLES_OVER_BEFORE_KILL: u32 = 2;

pub(super) struct Enclosure {
    id: ContainerId,
    size: Resource,
    limits: Limits,
    pub cgroup: Option<Cgroup>,
    /// The cgroup has yet to take `size`.
    is_resizing: bool,
    samples_over: u32,
    meter: Meter,
}

impl Enclosure {
    /// Whether or not [`Self::build`] succeeds, [`Self::dismantle`] must follow.
    pub fn new(id: ContainerId, size: Resource, limits: Limits) -> Self {
        let cgroup = limits.cgroup.as_ref().map(|node| node.child(id));
        let meter = Meter::new(since_boot(), limits.measure_interval);
        Self { id, size, limits, cgroup, is_resizing: false, samples_over: 0, meter }
    }

    pub fn build(&self) -> io::Result<()> {
        let (Some(node), Some(own)) = (&self.limits.cgroup, &self.cgroup) else { return Ok(()) };
        node.create()?;
        node.set_cpu_weight(self.limits.node_vcores)?;
        // Version 1 refuses a cap below that of a container from before the setting changed.
        node.set_cpu_cap(self.limits.node_cap_millicores).ok();
        own.create()?;
        own.set_process_limit(self.limits.max_processes)?;
        self.apply_size()
    }

    pub fn resize(&mut self, size: Resource) {
        if std::mem::replace(&mut self.size, size) != self.size {
            self.is_resizing = self.apply_size().is_err();
        }
    }

    fn apply_size(&self) -> io::Result<()> {
        let Some(cgroup) = &self.cgroup else { return Ok(()) };
        cgroup.set_cpu_weight(self.size.vcores)?;
        cgroup.set_cpu_cap(self.limits.cap_millicores(self.size.vcores))?;
        self.memory_limit_bytes().into_iter().try_for_each(|bytes| cgroup.set_memory_limit(bytes))
    }

    fn memory_limit_bytes(&self) -> Option<u64> {
        let bytes = self.size.memory_mb.saturating_mul(1 << 20);
        (self.limits.enforce_memory && bytes > 0).then_some(bytes)
    }

    /// Takes a sample, with `poll` for what the cgroup cannot tell. Returns a verdict if the
    /// container must be killed.
    pub fn measure(&mut self, poll: impl FnOnce() -> Sample) -> Option<ContainerStatus> {
        let cgroup = self.cgroup.as_ref();
        let sample =
            match (cgroup.and_then(Cgroup::memory_bytes), cgroup.and_then(Cgroup::cpu_time)) {
                (Some(memory_bytes), Some(cpu_time)) => Sample { memory_bytes, cpu_time },
                (memory_bytes, cpu_time) => {
                    let polled = poll();
                    Sample {
                        memory_bytes: memory_bytes.unwrap_or(polled.memory_bytes),
                        cpu_time: cpu_time.unwrap_or(polled.cpu_time),
                    }
                }
            };
        self.meter.record(sample, since_boot());
        self.is_resizing = self.is_resizing && self.apply_size().is_err();
        let is_over = sample.memory_bytes > self.memory_limit_bytes()?;
        self.samples_over = if is_over { self.samples_over + 1 } else { 0 };
        let is_proven = self.samples_over >= SAMPLES_OVER_BEFORE_KILL;
        is_proven.then(|| self.over_memory(sample.memory_bytes)).or_else(|| self.kernel_verdict())
    }

    /// What to report if the kernel has killed a process to keep the container within its limit.
    pub fn kernel_verdict(&self) -> Option<ContainerStatus> {
        let cgroup = self.cgroup.as_ref().filter(|it| it.has_lost_a_process_to_memory())?;
        let limit = self.memory_limit_bytes()?;
        let used = cgroup.peak_charged_bytes().unwrap_or(limit);
        // Otherwise it was the machine that ran out.
        (used >= limit - limit / 10).then(|| self.over_memory(used))
    }

    /// Spark looks for the words from the first number to `used`.
    fn over_memory(&self, used_bytes: u64) -> ContainerStatus {
        let why = format!(
            "The container was killed for needing more memory than its limit: {} MB of {} MB \
             physical memory used. Ask for a larger container, or leave more of it outside the \
             JVM's heap.",
            mebibytes(used_bytes),
            self.size.memory_mb
        );
        ContainerStatus::complete(self.id, ExitStatus::OVER_MEMORY, why)
    }

    pub fn reading(&self) -> Reading {
        self.meter.reading
    }

    /// `reaped` is what the kernel counted for the container's keeper and all below it.
    pub fn last_reading(&self, reaped: Sample) -> Reading {
        let cpu_time = self.cgroup.as_ref().and_then(Cgroup::cpu_time).unwrap_or(reaped.cpu_time);
        self.meter.clone().close(Sample { cpu_time, ..reaped }, since_boot())
    }

    /// Returns false if processes have yet to go, and it must be called again.
    pub fn dismantle(&self) -> bool {
        let is_gone = self.cgroup.as_ref().is_none_or(Cgroup::destroy);
        self.limits.cgroup.iter().for_each(Cgroup::remove_if_unused);
        is_gone
    }
}
