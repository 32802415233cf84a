//! How many apps a second can be stored, run and ended, and what each costs.

use std::time::{Duration, Instant};

use creel_ensemble::Ensemble;

use crate::offer::Pace;
use crate::rig::{Rig, percentiles};

pub const NODES: usize = 200;
const TARGET: usize = 2000;
const BURST: usize = 9000;
const APPS_AT_ONCE: usize = 500;
/// Long enough to fill the records of ended apps, so that each new one also removes an old one.
const WARM_UP: Duration = Duration::from_secs(8);
const AT_CAPACITY: Duration = Duration::from_secs(8);
const AT_RATE: Duration = Duration::from_secs(10);

pub fn run(zookeeper: Option<&Ensemble>, rate: Option<usize>, divisor: usize) {
    println!("Submissions, on {}", zookeeper.map_or("the embedded store", |_| "ZooKeeper"));
    let rig = Rig::start("", zookeeper, NODES / divisor, 0);
    let capacity = capacity(&rig, divisor);
    sustain(&rig, rate.unwrap_or(TARGET.min(capacity * 3 / 4)), divisor);
    drop(rig);
    burst(&Rig::start("", zookeeper, 1, 0), BURST / divisor);
}

/// Apps are stored and admitted, and then wait for room.
fn burst(rig: &Rig, apps: usize) {
    let (cpu, began) = (rig.cpu(), Instant::now());
    rig.submit_all(apps);
    let rate = apps as f64 / began.elapsed().as_secs_f64();
    println!("  {apps} apps that then wait: {rate:.0} a second; {}", cost(rig, cpu, apps));
}

fn sustain(rig: &Rig, rate: usize, divisor: usize) {
    let before = rig.drain();
    let length = AT_RATE / divisor as u32;
    let tally = rig.outcome_of(rig.offer(Pace::PerSecond(rate), length));
    let (accepted, refused) = (tally.accepted.len(), tally.refused.len());
    let [median, slow] = percentiles(tally.accepted);
    println!(
        "  {rate} a second for {length:?}: {accepted} accepted, in {median:.1?} at the median and \
         {slow:.1?} at the 99th percentile; {refused} refused; {} finished by then",
        tally.finished
    );
    println!("  unfinished, each second: {:?}", tally.backlog);
    assert!(rig.drain() - before >= accepted, "accepted apps were lost");
}

/// Apps finished a second, when each that ends is replaced at once.
pub fn capacity(rig: &Rig, divisor: usize) -> usize {
    let saturate = |length| rig.outcome_of(rig.offer(Pace::AtOnce(APPS_AT_ONCE / divisor), length));
    saturate(WARM_UP / divisor as u32);
    let (earlier, cpu_before, length) = (rig.drain(), rig.cpu(), AT_CAPACITY / divisor as u32);
    let rate = (saturate(length).finished as f64 / length.as_secs_f64()) as usize;
    println!("  capacity: {rate} apps a second; {}", cost(rig, cpu_before, rig.drain() - earlier));
    rate
}

fn cost(rig: &Rig, cpu_before: [Duration; 4], apps: usize) -> String {
    let cpu = rig.cpu();
    let [routers, managers, zookeeper, own] =
        std::array::from_fn(|part| ((cpu[part] - cpu_before[part]) / apps as u32).as_micros());
    format!(
        "µs of CPU for each: routers {routers}, managers {managers}, ZooKeeper {zookeeper}, the \
         simulation {own}"
    )
}
