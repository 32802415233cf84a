//! Nodes and ApplicationMasters that are tasks of a benchmark's own process.

mod master;
mod node;

use std::time::{Duration, Instant};

use creel_model::Resource;
use tokio::time::sleep;

pub use self::master::{launch_context, launch_context_for};
pub use self::node::Site;

pub const POLL: Duration = Duration::from_millis(20);

pub fn container_size() -> Resource {
    Resource::new(1024, 1)
}

pub async fn until(holds: impl AsyncFn() -> bool) {
    let began = Instant::now();
    while !holds().await {
        assert!(began.elapsed() < Duration::from_mins(10), "gave up waiting");
        sleep(POLL).await;
    }
}
