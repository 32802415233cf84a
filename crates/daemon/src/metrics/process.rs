//! What every daemon says of its own process.

use procfs::process::Process;

use super::Page;

pub(super) fn describe(page: &mut Page) {
    let version = [([env!("CARGO_PKG_VERSION")], 1.0)];
    page.gauges("creel_build_info", "1, with the version of Creel.", ["version"], version);
    if let Err(error) = describe_use(page) {
        tracing::debug!(%error, "cannot read this process's figures");
    }
}

fn describe_use(page: &mut Page) -> procfs::ProcResult<()> {
    let process = Process::myself()?;
    let stat = process.stat()?;
    let seconds = |ticks: u64| ticks as f64 / procfs::ticks_per_second() as f64;
    page.counters(
        "creel_process_cpu_seconds_total",
        "Processor time used.",
        [],
        [([""; 0], seconds(stat.utime + stat.stime))],
    );
    page.gauge(
        "creel_process_resident_memory_bytes",
        "Memory in use.",
        (stat.rss * procfs::page_size()) as f64,
    );
    page.gauge(
        "creel_process_start_time_seconds",
        "When the process started, since the Unix epoch.",
        procfs::boot_time_secs()? as f64 + seconds(stat.starttime),
    );
    page.gauge("creel_process_open_fds", "Open files and sockets.", process.fd_count()? as f64);
    Ok(())
}
