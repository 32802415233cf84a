//! What one plugin may use. `docs/plugin-reference.md` repeats these for plugin authors.

use std::time::Duration;

use creel_policy::FaultKind;
use wasmtime::ResourceLimiter;

use crate::Kind;

/// A Python component is about 18 MiB.
pub const MAX_COMPONENT_BYTES: usize = 64 << 20;

/// All the memories of one instance together.
const MAX_MEMORY_BYTES: usize = 128 << 20;

/// All the tables of one instance together.
const MAX_TABLE_ELEMENTS: usize = 100_000;

/// Core modules, and tables, in one instance.
const MAX_INSTANCES: usize = 256;

/// Each memory reserves gibibytes of address space.
const MAX_MEMORIES: usize = 4;

/// Taken from the calling thread's stack, which must be larger: Rust's threads have 2 MiB.
pub(crate) const MAX_STACK_BYTES: usize = 512 << 10;

/// A reply, or the arguments of one call to a capability.
pub(crate) const MAX_REPLY_BYTES: usize = 1 << 20;

/// A message that a person will read: a panic, a denial, a line of the log.
pub(crate) const MAX_MESSAGE_BYTES: usize = 2048;

/// A queue, tag or group that a plugin names.
pub(crate) const MAX_NAME_BYTES: usize = 1024;

/// The tags that one amendment may add.
pub(crate) const MAX_ADDED_TAGS: usize = 32;

/// Longer lists go to a scheduling plugin in several calls, so that the bounds of one call hold
/// for a cluster of any size.
pub(crate) const MAX_ROWS: usize = 1024;

/// A scheduling plugin cannot have all its keys asked for more often.
pub(crate) const MIN_REKEY_PERIOD: Duration = Duration::from_millis(100);

/// Computing time to instantiate and configure a plugin.
pub(crate) const START_TIME: Duration = Duration::from_secs(2);

/// All that one call may spend waiting on files and services.
pub(crate) const WAITING_TIME: Duration = Duration::from_secs(5);

/// How much fuel stands for a millisecond. A unit is about one instruction.
pub(crate) const FUEL_PER_MILLISECOND: u64 = 2_000_000;

pub(crate) fn reply_too_large() -> String {
    format!("sent more than {} MiB", MAX_REPLY_BYTES >> 20)
}

/// Computing time for one call.
pub(crate) fn call_time(kind: Kind) -> Duration {
    Duration::from_millis(match kind {
        Kind::Scheduling => 100,
        Kind::Routing | Kind::Admission => 250,
        Kind::GroupMapping => 1000,
    })
}

/// Fails a call that grows past the limits, so that the cause is not lost in the guest's allocator.
#[derive(Default)]
pub(crate) struct Growth {
    memory_bytes: usize,
    table_elements: usize,
}

fn grow(total: &mut usize, by: usize, limit: usize) -> wasmtime::Result<bool> {
    *total = total.saturating_add(by);
    if *total > limit {
        let message = format!("asked for more than its {} MiB of memory", MAX_MEMORY_BYTES >> 20);
        return Err(FaultKind::OutOfMemory.because(message).into());
    }
    Ok(true)
}

impl ResourceLimiter for Growth {
    fn memory_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        grow(&mut self.memory_bytes, to - from, MAX_MEMORY_BYTES)
    }

    fn table_growing(
        &mut self,
        from: usize,
        to: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        grow(&mut self.table_elements, to - from, MAX_TABLE_ELEMENTS)
    }

    fn instances(&self) -> usize {
        MAX_INSTANCES
    }

    fn tables(&self) -> usize {
        MAX_INSTANCES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
