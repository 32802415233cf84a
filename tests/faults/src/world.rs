//! What all the simulated parts share, and the course of one run.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::time::{Instant, sleep, timeout};

use crate::daemons::Daemons;
use crate::network::Links;
use crate::process::on_machine;
use crate::promise::Story;
use crate::{client, faults};

/// The last runs only where settings name it.
pub const SUBCLUSTERS: [&str; 3] = ["east", "west", "north"];
pub const ROUTERS: [&str; 2] = ["router-1:1", "router-2:1"];
/// With a third subcluster, an app may move to one that has lent it nothing.
pub const SPANNING: &str = r#"
    federation.span = true
    subclusters.north.managers = ["north-manager-1:1", "north-manager-2:1"]
"#;
const APPS: u32 = 6;
const STORM: Duration = Duration::from_secs(16);
/// Far more than recovery takes. It costs nothing unless something is stuck.
const CALM: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, PartialEq)]
pub enum Fencing {
    On,
    /// Nodes ignore their lease, to show that the simulation notices.
    Removed,
}

pub struct World {
    pub fencing: Fencing,
    started: Instant,
    dice: Mutex<StdRng>,
    links: Mutex<Links>,
    story: Mutex<Story>,
    /// Each machine's clock: its offset in milliseconds, and its rate.
    clocks: Mutex<BTreeMap<String, (u64, f64)>>,
}

impl World {
    /// A storm of faults, as `seed` decides. Apps may span under an odd one.
    pub fn run(seed: u64, fencing: Fencing) -> Story {
        let spanning = if seed % 2 == 1 { SPANNING } else { "" };
        let settings = format!("federation.rebalance-after = '1s'\n{spanning}");
        Self::stage(seed, fencing, async |world| world.play(&settings).await)
    }

    /// Only the faults that `script` brings about. It must end, and break no promise.
    pub fn script(script: impl AsyncFnOnce(&Arc<Self>)) {
        let story = Self::stage(0, Fencing::On, async |world| {
            let ended = timeout(CALM, on_machine(world, "client", script(world))).await;
            assert!(ended.is_ok(), "the script is stuck after:\n{}", world.story());
        });
        assert!(story.breaches.is_empty(), "{story}");
    }

    fn stage(seed: u64, fencing: Fencing, play: impl AsyncFnOnce(&Arc<Self>)) -> Story {
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        runtime.unwrap().block_on(async {
            let world = Arc::new(Self {
                fencing,
                started: Instant::now(),
                dice: Mutex::new(StdRng::seed_from_u64(seed)),
                links: Mutex::default(),
                story: Mutex::default(),
                clocks: Mutex::default(),
            });
            play(&world).await;
            // Handlers hold the daemons, which hold the world.
            *world.links() = Links::default();
            std::mem::take(&mut *world.story())
        })
    }

    async fn play(self: &Arc<Self>, settings: &str) {
        let daemons = Daemons::start(self, settings);
        let clients = join_all((0..APPS).map(|number| client::run_app(self, number)));
        let everything = async {
            tokio::join!(clients, faults::storm(self, &daemons, STORM));
            while daemons.nodes.iter().any(|node| node.holds_processes()) {
                sleep(Duration::from_millis(200)).await;
            }
        };
        if timeout(STORM + CALM, everything).await.is_err() {
            self.story().breaches.push("not everything finished after the faults stopped".into());
        } else if timeout(CALM, on_machine(self, "operator", daemons.become_idle())).await.is_err()
        {
            self.story().breaches.push("a manager still counts an app that has ended".into());
        }
        self.story().rebalanced = daemons.operator().map_or(0, |router| router.rebalanced());
    }

    pub fn links(&self) -> MutexGuard<'_, Links> {
        self.links.lock().unwrap()
    }

    pub fn story(&self) -> MutexGuard<'_, Story> {
        self.story.lock().unwrap()
    }

    pub fn note(&self, event: String) {
        tracing::info!("{event}");
        self.story().events.push((self.started.elapsed(), event));
    }

    pub fn chance(&self, probability: f64) -> bool {
        self.dice.lock().unwrap().random_bool(probability)
    }

    pub fn number(&self, range: Range<u64>) -> u64 {
        self.dice.lock().unwrap().random_range(range)
    }

    pub fn millis(&self, range: Range<u64>) -> Duration {
        Duration::from_millis(self.number(range))
    }

    pub fn pick<'a, T>(&self, choices: &'a [T]) -> &'a T {
        &choices[self.number(0..choices.len() as u64) as usize]
    }

    /// Mostly quick. In the storm, now and then later than a whole lease.
    pub fn latency(&self) -> Duration {
        let stormy = self.links().stormy;
        self.millis(if stormy && self.chance(0.01) { 100..4000 } else { 0..8 })
    }

    /// Any two clocks differ by minutes, and drift apart by almost the 1% that is allowed for.
    pub fn clock(&self, machine: &str) -> creel_model::Time {
        let mut clocks = self.clocks.lock().unwrap();
        if !clocks.contains_key(machine) {
            clocks.insert(
                machine.into(),
                (self.number(0..300_000), *self.pick(&[0.996, 1.0, 1.004])),
            );
        }
        let (offset, rate) = clocks[machine];
        creel_model::Time(1_000_000 + offset) + self.started.elapsed().mul_f64(rate)
    }
}
