//! Nodes and ApplicationMasters that are tasks of a benchmark's own process.

mod master;
mod node;

use std::time::{Duration, Instant};

use creel_model::Resource;
use tokio::runtime::{Builder, Runtime};
use tokio::time::sleep;

pub use self::master::{launch_context, launch_context_for};
pub use self::node::Site;

pub const POLL: Duration = Duration::from_millis(20);

pub fn container_size() -> Resource {
    Resource::new(1024, 1)
}

/// Only one, to leave the daemons as much of the machine as it can.
pub fn own_thread() -> Runtime {
    Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap()
}

pub async fn until(holds: impl AsyncFn() -> bool) {
    let began = Instant::now();
    while !holds().await {
        assert!(began.elapsed() < Duration::from_mins(10), "gave up waiting");
        sleep(POLL).await;
    }
}
