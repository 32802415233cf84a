//! A steady load, with plugin swaps and faults, under which nothing may grow and no app be lost.
//!
//! A restart would hide a leak, so only `west` is ever killed. The router, east's manager and the
//! one real node, which is in `north`, are only paused and cut off.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use creel_api::up_file::Role;
use creel_api::views::{Subcluster, SubclusterState};
use creel_config::Config;
use creel_model::{AppId, ErrorKind, FinalStatus};
use creel_protocol::Client;
use creel_protocol::calls::GetApplicationReport;
use creel_store::EMBEDDED_FILE;
use nix::sys::signal::Signal;
use procfs::process::Process;
use tokio_util::task::TaskTracker;

use crate::harness::{Run, metric, signal, wait_until};
use crate::offer::submit;
use crate::rig::Rig;
use crate::simulated::{Site, launch_context_for};
use crate::trend::Trend;

const SETTINGS: &str = "
subclusters.west.nodes = 0
subclusters.north.nodes = 1
queues.root.default.capacity = '1w'
queues.root.real.capacity = '1w'
federation.queues.'root.default'.never.subcluster = 'north'
federation.queues.'root.real'.only.subcluster = 'north'
failover = { lease = '6s', mode = 'restart' }
limits.ended-apps = 300
node.log-retention = '10s'
";
const NODES: usize = 10;
const WORKERS: usize = 4;
const BETWEEN_APPS: Duration = Duration::from_millis(100);
const LIFETIME: Duration = Duration::from_secs(2);
/// An app that takes longer counts as lost.
const PATIENCE: Duration = Duration::from_mins(2);
const BETWEEN_LOOKS: Duration = Duration::from_secs(3);
const SAMPLES: u32 = 360;

const PLUGINS: [&str; 3] = ["fifo", "fair", "capacity"];
const SWAPS_PER_FAULT: usize = 9;
const BETWEEN_SWAPS: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
enum Fault {
    RestartWest,
    PauseRouter,
    CutNodesOff,
    /// For longer than its lease, so that its apps move.
    LoseWest,
    PauseEast,
}

#[derive(Default)]
struct Apps {
    succeeded: AtomicUsize,
    refused: AtomicUsize,
    lost: AtomicUsize,
}

pub fn run(length: Duration) {
    println!("A soak of {}", humantime::format_duration(length));
    let rig = Rig::start(SETTINGS, None, NODES, WORKERS);
    rig.runtime.block_on(Site::start(&rig.federation, "west", NODES, WORKERS));
    let (trends, end) = (trends(&rig), Instant::now() + length);
    let apps = rig.runtime.spawn(run_apps(rig.user(0), end));
    let faults = thread::scope(|scope| {
        scope.spawn(|| {
            while Instant::now() < end {
                trends.iter().for_each(Trend::sample);
                sleep(length / SAMPLES);
            }
        });
        disturb(&rig, end)
    });

    let apps = rig.runtime.block_on(apps).unwrap();
    let [succeeded, refused, lost] =
        [&apps.succeeded, &apps.refused, &apps.lost].map(|count| count.load(Relaxed));
    let moves = metric(&rig.router().http, "creel_failover_moves_total{subcluster=\"west\"}");
    println!(
        "  {faults} faults, {} swaps, {faults} real jobs and {moves} moves; {succeeded} apps \
         succeeded, {refused} were refused and {lost} were lost",
        faults * SWAPS_PER_FAULT
    );
    println!("  {:<34} {:>7} {:>7}  in each tenth of the run", "", "level", "rise");
    let growing = trends.iter().filter(|trend| !trend.is_flat()).count();
    assert_eq!(lost, 0, "apps were lost");
    // A panic would bury the table under the daemons' logs.
    drop(rig);
    assert_eq!(growing, 0, "figures are growing");
}

fn trends(rig: &Rig) -> Vec<Trend<'static>> {
    const MIB: f64 = (1 << 20) as f64;
    let subclusters = &rig.federation.roles.subclusters;
    let (router, east, node) = (rig.router(), rig.manager(), &subclusters["north"].nodes[0]);
    let mut trends = Vec::new();
    for (name, role) in [("router", router), ("manager", east), ("node", node)] {
        let [one, other] = [(); 2].map(|()| Process::new(role.pid as i32).unwrap());
        let memory = move || one.status().unwrap().rssanon.unwrap() as f64 / 1024.0;
        let files = move || other.fd_count().unwrap() as f64;
        trends.push(Trend::new(format!("{name}: memory, MiB"), 1.0, memory));
        trends.push(Trend::new(format!("{name}: open files"), 3.0, files));
    }
    let settings = |role: &Role| Config::load(&role.config).unwrap();
    for (name, folder) in [
        ("router", settings(router).router.data_dir),
        ("manager", settings(east).manager.data_dir),
        ("killed manager", settings(&subclusters["west"].managers[0]).manager.data_dir),
    ] {
        let size = move || folder.join(EMBEDDED_FILE).metadata().unwrap().len() as f64 / MIB;
        trends.push(Trend::new(format!("{name}: store, MiB"), 0.5, size));
    }
    trends
}

/// Swaps plugins, runs a real job and causes a fault, over and over. Gives the number of rounds.
fn disturb(rig: &Rig, end: Instant) -> usize {
    use Fault::*;
    let creel = |arguments: &[&str]| rig.federation.creel(arguments).run().success();
    let mut west = rig.federation.roles.subclusters["west"].managers[0].clone();
    let faults = [RestartWest, PauseRouter, CutNodesOff, LoseWest, PauseEast].into_iter().cycle();
    let rounds = faults.take_while(|_| Instant::now() < end).map(|fault| {
        for plugin in PLUGINS.into_iter().cycle().take(SWAPS_PER_FAULT) {
            sleep(BETWEEN_SWAPS);
            creel(&["plugin", "deploy", plugin]);
        }
        creel(&["run", "--queue=real", "-n4", "--", "echo", "soaking"]);
        cause(rig, fault, &mut west);
    });
    rounds.fold(0, |count, ()| count + 1)
}

fn cause(rig: &Rig, fault: Fault, west: &mut Role) {
    let pause = |role: &Role| {
        signal(role.pid, Signal::SIGSTOP);
        sleep(PAUSE);
        signal(role.pid, Signal::SIGCONT);
    };
    let is_lost = |subclusters: Vec<Subcluster>| {
        subclusters.iter().any(|subcluster| subcluster.state == SubclusterState::Lost)
    };
    match fault {
        Fault::PauseRouter => pause(rig.router()),
        Fault::PauseEast => pause(rig.manager()),
        Fault::CutNodesOff => rig.site.reconnect.notify_waiters(),
        Fault::RestartWest | Fault::LoseWest => {
            rig.federation.kill(west);
            if matches!(fault, Fault::LoseWest) {
                wait_until("west to be lost", || is_lost(rig.federation.json(&["subclusters"])));
                sleep(PAUSE);
            }
            *west = rig.federation.restart("manager", west);
            sleep(PAUSE);
        }
    }
}

async fn run_apps(user: Client, end: Instant) -> Arc<Apps> {
    let (apps, clients) = (Arc::<Apps>::default(), TaskTracker::new());
    // The router shuns a subcluster that keeps being lost, so some apps must ask for it.
    let homes = [None, None, Some("west")].into_iter().cycle();
    for home in homes.take_while(|_| Instant::now() < end) {
        let (user, apps) = (user.clone(), apps.clone());
        clients.spawn(async move {
            let count = match submit(&user, home, launch_context_for(LIFETIME)).await {
                Err(_) => &apps.refused,
                Ok(id) => match follow(&user, id).await {
                    Ok(()) => &apps.succeeded,
                    Err(fate) => {
                        println!("  {id} was lost: {fate}");
                        &apps.lost
                    }
                },
            };
            count.fetch_add(1, Relaxed);
        });
        tokio::time::sleep(BETWEEN_APPS).await;
    }
    clients.close();
    clients.wait().await;
    apps
}

/// Waits for an app to succeed, or says what became of it.
async fn follow(user: &Client, id: AppId) -> Result<(), String> {
    let began = Instant::now();
    loop {
        tokio::time::sleep(BETWEEN_LOOKS).await;
        let is_late = began.elapsed() > PATIENCE;
        match user.call::<GetApplicationReport>(id).await {
            Ok(report) if report.final_status == FinalStatus::Succeeded => return Ok(()),
            Ok(report) if report.state.is_final() || is_late => {
                return Err(format!("it is {}. {}", report.state, report.diagnostics));
            }
            Err(error) if error.kind != ErrorKind::Unavailable || is_late => {
                return Err(error.message);
            }
            _ => {}
        }
    }
}
