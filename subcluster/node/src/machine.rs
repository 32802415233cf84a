//! How busy the whole machine is.

use std::time::{Duration, Instant};

use creel_model::Utilisation;
use procfs::{Current, CurrentSI, KernelStats, Meminfo, ProcResult};

/// Heartbeats may come much faster than the kernel's counters move.
const SHORTEST_WINDOW: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Machine {
    /// When it was last read, and its CPU time then.
    last: Option<(Instant, u64)>,
    used: Utilisation,
}

impl Machine {
    pub fn utilisation(&mut self) -> Utilisation {
        if self.last.is_none_or(|(at, _)| at.elapsed() >= SHORTEST_WINDOW) {
            self.used = self.read().unwrap_or_default();
        }
        self.used
    }

    fn read(&mut self) -> ProcResult<Utilisation> {
        let (memory, cpu) = (Meminfo::current()?, KernelStats::current()?.total);
        let busy_millis = cpu.user_ms() + cpu.nice_ms() + cpu.system_ms();
        let rate = |(at, earlier): (Instant, u64)| {
            (busy_millis.saturating_sub(earlier) as f64 / at.elapsed().as_secs_f64()) as u64
        };
        let free_bytes = memory.mem_available.unwrap_or(memory.mem_free);
        Ok(Utilisation {
            memory_mb: memory.mem_total.saturating_sub(free_bytes) >> 20,
            millicores: self.last.replace((Instant::now(), busy_millis)).map_or(0, rate),
        })
    }
}
