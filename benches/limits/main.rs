//! What Creel bears: its router's cost, a flood of submissions or of nodes, overload, and time.
//!
//! Routers, managers and stores are real. Nodes, ApplicationMasters and clients are tasks of this
//! process. `cargo test --bench limits` is a small trial of all but the soak.

#[expect(dead_code, unused_imports, reason = "it serves the tests too")]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
mod offer;
mod overhead;
mod overload;
mod reconnect;
mod rig;
#[expect(dead_code, reason = "it serves other benchmarks too")]
#[path = "../simulated/mod.rs"]
mod simulated;
mod soak;
mod submissions;
mod trend;

use std::time::Duration;

use clap::{Parser, ValueEnum};
use creel_ensemble::Ensemble;

const TRIAL_DIVISOR: usize = 20;

#[derive(Parser)]
struct Options {
    /// By default, all but the soak.
    cases: Vec<Case>,
    /// How long the soak lasts.
    #[arg(long, default_value = "30m", value_parser = humantime::parse_duration)]
    length: Duration,
    /// Submissions a second. By default 3/4 of the capacity, up to 2,000, and for overload twice it.
    #[arg(long)]
    rate: Option<usize>,
    /// Cargo passes this to a benchmark, and not to a trial.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Case {
    Overhead,
    Submissions,
    Zookeeper,
    Reconnect,
    Overload,
    Soak,
}

fn main() {
    use Case::*;
    let Options { mut cases, length, rate, bench } = Options::parse();
    if cases.is_empty() {
        cases = vec![Overhead, Submissions, Zookeeper, Reconnect, Overload];
    }
    let divisor = if bench { 1 } else { TRIAL_DIVISOR };
    for case in cases {
        match case {
            Overhead => overhead::run(divisor),
            Submissions => submissions::run(None, rate, divisor),
            Zookeeper => submissions::run(Some(&Ensemble::for_benchmark()), rate, divisor),
            Reconnect => reconnect::run(divisor),
            Overload => overload::run(rate, divisor),
            Soak => soak::run(length),
        }
    }
}
