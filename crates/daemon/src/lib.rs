//! What every role needs to run as a daemon: a clock, sockets, a data folder, logs and metrics.

pub mod backlog;
mod clock;
mod data_dir;
pub mod http;
mod listen;
mod metrics;
mod process;
mod secret_file;

pub use clock::{now, simulate_time};
pub use data_dir::DataDir;
pub use listen::listen;
pub use metrics::Metrics;
pub use process::{init_logging, stop_on_signal};
pub use secret_file::read_or_create_secret;
