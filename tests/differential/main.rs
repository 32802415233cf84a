//! Stock Hadoop's ResourceManager and Creel's get the same files and the same calls, and must
//! divide the cluster alike.
//!
//! `CREEL_SEEDS=100..200` tries other workloads.

mod driver;
mod managers;
mod nodes;
mod queue_files;
mod rest;
mod workload;

use std::fmt::Write as _;
use std::io::Write as _;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::driver::{Driver, Holdings, Outcome};
use crate::managers::{Creel, Hadoop, Manager};
use crate::workload::{Scheduler, Workload};

const SEEDS: Range<u64> = 0..4;
/// How long preemption must do nothing to count as over. Fair rounds are half a second apart.
const QUIET: Duration = Duration::from_millis(700);
/// A busy machine can pass for a settled one, so a difference is given this long to go away.
const QUIET_BEFORE_FAILING: Duration = Duration::from_secs(4);

#[tokio::test]
async fn capacity() {
    compare_all(Scheduler::Capacity, false).await;
}

#[tokio::test]
async fn capacity_with_preemption() {
    compare_all(Scheduler::Capacity, true).await;
}

#[tokio::test]
async fn fair() {
    compare_all(Scheduler::Fair, false).await;
}

#[tokio::test]
async fn fair_with_preemption() {
    compare_all(Scheduler::Fair, true).await;
}

async fn compare_all(scheduler: Scheduler, preempts: bool) {
    let seeds = std::env::var("CREEL_SEEDS").map_or(SEEDS, |text| {
        let (from, until) = text.split_once("..").expect("CREEL_SEEDS is a range");
        from.parse().unwrap()..until.parse().unwrap()
    });
    let mut hadoop = Hadoop::launch().await.unwrap();
    let (mut failures, mut preempted) = (Vec::new(), 0);
    for seed in seeds {
        let workload = Workload::new(scheduler, preempts, seed);
        let mut story = String::new();
        match compare(&mut hadoop, &workload, &mut story).await {
            Ok(count) => preempted += count,
            Err(error) => failures.push(format!("seed {seed}: {error:#}\n{workload}{story}")),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(preempted > 0, preempts, "Hadoop preempted {preempted} containers");
}

/// Compares after every step. Gives the number of containers that Hadoop preempted.
async fn compare(hadoop: &mut Hadoop, workload: &Workload, story: &mut String) -> Result<usize> {
    let folder = TempDir::with_prefix("creel-")?;
    for (name, text) in &workload.files {
        std::fs::write(folder.path().join(name), text)?;
    }
    let (creel, started) = tokio::join!(Creel::start(folder.path()), hadoop.start(folder.path()));
    let mut creel = creel?;
    started?;
    let (mut theirs, mut ours) = (Driver::new(hadoop), Driver::new(&mut creel));
    let quiet = if workload.preempts { QUIET } else { Duration::ZERO };
    for step in &workload.steps {
        writeln!(story, "{step}")?;
        theirs.take(step).await.context("Hadoop")?;
        ours.take(step).await.context("Creel")?;
        let mut settled = settle(&mut theirs, &mut ours, quiet).await?;
        if !agree(&settled) {
            settled = settle(&mut theirs, &mut ours, QUIET_BEFORE_FAILING).await?;
        }
        writeln!(story, "  Hadoop {:?}\n  Creel  {:?}", settled.0.holdings, settled.1.holdings)?;
        anyhow::ensure!(!settled.1.circles, "Creel preempts for ever");
        if settled.0.circles {
            let notice = format!(
                "Hadoop preempts for ever after \"{step}\". It has no settled state, so \
                 Creel is compared with the holdings that it keeps returning to."
            );
            announce(workload, &notice)?;
        }
        anyhow::ensure!(agree(&settled), "the holdings differ by more than one container");
    }
    anyhow::ensure!(theirs.granted > 0, "the workload was granted nothing");
    let preempted = theirs.preempted;
    if let count @ 1.. = hadoop.corrections().await? {
        let notice = format!(
            "Hadoop was corrected to count {count} waiting user(s) as active, as Creel does. \
        See countOverlookedUsers in StockManager.java."
        );
        announce(workload, &notice)?;
    }
    Ok(preempted)
}

/// Unlike `eprintln!`, this shows in a run that passes.
fn announce(workload: &Workload, notice: &str) -> Result<()> {
    let test = std::thread::current();
    let test = test.name().unwrap_or_default();
    Ok(writeln!(std::io::stderr(), "{test}, seed {}: {notice}", workload.seed)?)
}

async fn settle(
    theirs: &mut Driver<'_, impl Manager>,
    ours: &mut Driver<'_, impl Manager>,
    quiet: Duration,
) -> Result<(Outcome, Outcome)> {
    let (theirs, ours) = tokio::join!(theirs.settle(quiet), ours.settle(quiet));
    Ok((theirs.context("Hadoop")?, ours.context("Creel")?))
}

fn agree((theirs, ours): &(Outcome, Outcome)) -> bool {
    let (theirs, ours) = (&theirs.holdings, &ours.holdings);
    let count = |holdings: &Holdings, holder| holdings.get(holder).copied().unwrap_or(0);
    theirs
        .keys()
        .chain(ours.keys())
        .all(|holder| count(theirs, holder).abs_diff(count(ours, holder)) <= 1)
}
