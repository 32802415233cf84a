//! What processes on this machine use.

use std::time::Instant;

use anyhow::{Context, Result};
use procfs::process::{Process, Stat};

use crate::report::Cost;

/// Readings at the start of a measurement.
pub(crate) struct Meter<'a> {
    servers: &'a [i32],
    began: Instant,
    cpu_seconds: [f64; 2],
}

impl<'a> Meter<'a> {
    pub fn start(servers: &'a [i32]) -> Result<Self> {
        Ok(Self { servers, began: Instant::now(), cpu_seconds: cpu_seconds(servers)? })
    }

    pub fn read(&self) -> Result<Cost> {
        let (seconds, [servers, driver]) =
            (self.began.elapsed().as_secs_f64(), cpu_seconds(self.servers)?);
        let pages: u64 = stats(self.servers)?.iter().map(|stat| stat.rss).sum();
        let if_watched = |figure| (!self.servers.is_empty()).then_some(figure);
        Ok(Cost {
            seconds,
            server_cores: if_watched((servers - self.cpu_seconds[0]) / seconds),
            driver_cores: (driver - self.cpu_seconds[1]) / seconds,
            resident_mb: if_watched((pages * procfs::page_size()) as f64 / f64::from(1 << 20)),
        })
    }
}

/// The servers', and this process's.
fn cpu_seconds(servers: &[i32]) -> Result<[f64; 2]> {
    let sum = |stats: Vec<Stat>| {
        let ticks: u64 = stats.iter().map(|stat| stat.utime + stat.stime).sum();
        ticks as f64 / procfs::ticks_per_second() as f64
    };
    Ok([sum(stats(servers)?), sum(vec![Process::myself()?.stat()?])])
}

fn stats(processes: &[i32]) -> Result<Vec<Stat>> {
    let read = |id: &i32| {
        let stat = Process::new(*id).and_then(|process| process.stat());
        stat.with_context(|| format!("cannot watch the process {id}"))
    };
    processes.iter().map(read).collect()
}
