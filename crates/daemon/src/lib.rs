//! What every role needs to run as a daemon: a clock, sockets, a data folder, logs and metrics.

mod account;
pub mod backlog;
mod clock;
mod data_dir;
pub mod http;
mod listen;
mod metrics;
mod process;
mod recent_log;
mod scan;
mod secret_file;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use account::{Account, own_account_name};
pub use clock::{now, simulate_time};
pub use data_dir::DataDir;
pub use listen::listen;
pub use metrics::{Count, Line, Metrics, Page, PlaceInLine, Roll};
pub use process::{allow_many_open_files, init_logging, stop_on_signal};
pub use recent_log::recent_log;
pub use scan::scan;
pub use secret_file::read_or_create_secret;

/// A panic in one task does not spread to all that share its lock.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
