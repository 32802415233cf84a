//! Set-up that a process does once.

use std::io::{IsTerminal, stderr};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::recent_log::RecentLog;

/// Logs to stderr. `CREEL_LOG` filters, and `CREEL_LOG_FORMAT=json` writes JSON lines.
pub fn init_logging() {
    let filter = EnvFilter::builder()
        .with_default_directive(LevelFilter::INFO.into())
        .with_env_var("CREEL_LOG")
        .from_env_lossy()
        // A quieter log keeps its audit lines.
        .add_directive("audit=info".parse().expect("it is a directive"))
        // Below this level, it prints tokens.
        .add_directive("hdfs_native=warn".parse().expect("it is a directive"));
    let logs = tracing_subscriber::fmt().with_env_filter(filter).with_writer(stderr);
    // Reporting a failed write would panic, and so a full disk would end the daemon.
    let logs = logs.log_internal_errors(false);
    if std::env::var("CREEL_LOG_FORMAT").is_ok_and(|format| format == "json") {
        logs.json().flatten_event(true).finish().with(RecentLog).init();
    } else {
        logs.with_ansi(stderr().is_terminal()).with_target(false).finish().with(RecentLog).init();
    }
}

/// A token that SIGINT or SIGTERM cancels.
pub fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let stop = CancellationToken::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signal, stop) = (signal(kind)?, stop.clone());
        tokio::spawn(async move {
            signal.recv().await;
            stop.cancel();
        });
    }
    Ok(stop)
}

/// Each node and master holds a connection, and the usual soft limit is only 1,024.
pub fn allow_many_open_files() -> std::io::Result<()> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    Ok(setrlimit(Resource::RLIMIT_NOFILE, most, most)?)
}
