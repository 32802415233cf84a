mod doors;
mod example;
mod ipc;
mod messages;
mod raw;
mod round_trips;
mod server;
mod tokens;

use creel_model::{AppId, AttemptId};
use proptest::test_runner::{Config, RngSeed};

const ATTEMPT: AttemptId =
    AttemptId { app: AppId { cluster_timestamp: 17, sequence: 3 }, number: 2 };

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
