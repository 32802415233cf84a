//! What a test that stages its own faults starts from.

use std::sync::Arc;
use std::time::Duration;

use creel_model::{AppId, Submission};
use creel_protocol::Identity;
use tokio::time::sleep;

use crate::client::{self, Routers};
use crate::daemons::Daemons;
use crate::world::World;

pub const SECOND: Duration = Duration::from_secs(1);
pub const EAST: &str = "east-manager-1";

pub fn app(sequence: u32) -> AppId {
    AppId { cluster_timestamp: 1, sequence }
}

pub fn in_east(sequence: u32) -> Submission {
    Submission {
        tags: ["creel.subcluster=east".into()].into(),
        ..client::submission(app(sequence))
    }
}

pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    while !condition().await {
        sleep(SECOND / 100).await;
    }
}

pub async fn start(world: &Arc<World>, settings: &'static str) -> (Daemons, Routers) {
    let daemons = Daemons::start(world, settings);
    sleep(2 * SECOND).await;
    (daemons, Routers::new(Identity::User("ann".into())))
}
