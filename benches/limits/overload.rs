//! Twice as many submissions as can be run, from clients that never slow down.

use std::sync::atomic::Ordering::Relaxed;
use std::thread::sleep;
use std::time::Duration;

use crate::harness::private_mib;
use crate::offer::Pace;
use crate::rig::{Rig, percentiles};
use crate::submissions::{NODES, capacity};

/// Long enough to reach the limits on active and ended apps, and then show that memory levels off.
const LENGTH: Duration = Duration::from_secs(120);
const SAMPLES: u32 = 15;
/// Far shorter than the default, or no node could expire in the time.
const SETTINGS: &str = "manager.node-expiry = '5s'";
/// What a refusal says if it is a symptom, and not a decision.
const UNCLEAN: [&str; 3] = ["did not answer", "not answering", "no progress"];

pub fn run(rate: Option<usize>, divisor: usize) {
    println!("Overload");
    let (nodes, length) = (NODES / divisor, LENGTH / divisor as u32);
    let rig = Rig::start(SETTINGS, None, nodes, 0);
    let rate = rate.unwrap_or_else(|| 2 * capacity(&rig, divisor));
    let (before, daemons) = (rig.drain(), [rig.router().pid, rig.manager().pid]);

    let offer = rig.offer(Pace::PerSecond(rate), length);
    let sample = |_| {
        sleep(length / SAMPLES);
        daemons.map(private_mib).into()
    };
    let (router, manager): (Vec<u64>, Vec<u64>) = (0..SAMPLES).map(sample).unzip();
    let tally = rig.outcome_of(offer);

    let (accepted, finished) = (tally.accepted.len(), tally.finished as f64 / length.as_secs_f64());
    println!("  {rate} a second for {length:?}: {finished:.0} a second finished");
    for (answer, times) in [("accepted", tally.accepted), ("refused", tally.refused)] {
        let (count, [median, slow]) = (times.len(), percentiles(times));
        println!("  {count} {answer}: median {median:.1?}, 99th percentile {slow:.1?}");
    }
    tally.causes.iter().for_each(|(cause, count)| println!("    {count}: {cause}"));
    println!("  MiB of the router: {router:?}\n  MiB of the manager: {manager:?}");
    println!("  slowest heartbeat: {} ms", rig.site.slowest_heartbeat_ms.load(Relaxed));

    assert!(rig.drain() - before >= accepted, "accepted apps were lost");
    let registrations = rig.site.registrations.load(Relaxed);
    assert_eq!((registrations, rig.of_east("nodes")), (nodes, nodes), "nodes expired");
    let is_unclean = |cause: &&String| UNCLEAN.iter().any(|words| cause.contains(words));
    assert_eq!(tally.causes.keys().find(is_unclean), None);
    println!("  every accepted app finished, and no node expired");
}
