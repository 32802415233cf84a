//! An ApplicationMaster that times one grant after another.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use creel_model::{Ask, Resource};
use tokio::time::sleep;

use crate::app::App;
use crate::site::next_tick;

const SIZE: Resource = Resource::new(1024, 1);
const SHORTEST_POLL: Duration = Duration::from_millis(1);
/// Past the shortest, a poll adds at most this fraction to the wait that it measures.
const POLL_FRACTION: f64 = 0.05;
const LONGEST_WAIT: Duration = Duration::from_mins(2);

pub(crate) struct Probe(pub App);

impl Probe {
    pub async fn time_grants(&mut self, gap: Duration, end: Instant) -> Result<Vec<Duration>> {
        let (mut tick, mut waits) = (Instant::now() + gap.mul_f64(rand::random()), Vec::new());
        while tick < end {
            tokio::time::sleep_until(tick.into()).await;
            waits.push(self.time_grant().await?);
            tick = next_tick(tick, gap);
        }
        Ok(waits)
    }

    /// From sending an ask until holding the container and its token.
    pub async fn time_grant(&mut self) -> Result<Duration> {
        let (asked, mut must_ask) = (Instant::now(), true);
        loop {
            let asks = Vec::from_iter(must_ask.then(|| Ask::anywhere(SIZE, 1)));
            let reply = self.0.allocate(asks, Vec::new()).await?;
            let waited = asked.elapsed();
            must_ask = reply.is_none();
            if let Some(granted) = reply.map(|it| it.granted).filter(|it| !it.is_empty()) {
                ensure!(granted[0].token.is_some(), "{} came without a token", granted[0].id);
                self.0.allocate(Vec::new(), granted.iter().map(|it| it.id).collect()).await?;
                return Ok(waited);
            }
            ensure!(waited < LONGEST_WAIT, "an ask had no grant in {LONGEST_WAIT:?}");
            sleep(waited.mul_f64(POLL_FRACTION).max(SHORTEST_POLL)).await;
        }
    }
}
