//! What it costs a scheduler to keep saying why 10,000 apps are pending, and what a scrape then takes.
//!
//! The router and the manager are real. Nodes and ApplicationMasters are tasks of this process.
//! `cargo test --bench pending` is a small trial.

#[expect(dead_code, unused_imports, reason = "it serves the tests too")]
#[path = "../tests/e2e/harness/mod.rs"]
mod harness;
#[expect(dead_code, unused_imports, reason = "it serves other benchmarks too")]
mod simulated;

use std::fs;
use std::time::{Duration, Instant};

use creel_api::up_file::Role;
use creel_model::{Ask, Submission};
use creel_protocol::calls::{GetNewApplication, SubmitApplication};
use creel_protocol::{Client, Identity};
use futures_util::{StreamExt, stream};

use self::harness::{Federation, get, metric, wait_until};
use self::simulated::{Site, container_size};

const PENDING_APPS: usize = 10_000;
const QUEUES: usize = 1000;
/// Each holds a part of the one busy queue, so each answer has to find the largest of them all.
const USERS: usize = 1100;
/// They have room for one master of each user.
const NODES: usize = 5;
const SUBMISSIONS_AT_ONCE: usize = 200;
const SETTINGS: &str = "
subclusters.east.nodes = 0
limits.active-apps = 20000
failover.lease = '5m'
queues.root.default = { capacity = '100%' }
";

fn main() {
    let divisor = if std::env::args().any(|argument| argument == "--bench") { 1 } else { 100 };
    let spell = Duration::from_secs(20) / divisor as u32;
    let idle = (2..QUEUES).map(|it| format!("queues.root.idle{it} = {{ capacity = '0%' }}\n"));
    let federation = Federation::with_config(&(SETTINGS.to_owned() + &idle.collect::<String>()));
    let (router, manager) =
        (&federation.roles.routers[0], &federation.roles.subclusters["east"].managers[0]);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let _site = runtime.block_on(Site::start(&federation, "east", NODES, 0));

    let (running, pending) = (USERS / divisor, PENDING_APPS / divisor);
    runtime.block_on(submit(router, running));
    wait_until("masters to run", || metric(&manager.http, "creel_running_apps") == running as f64);
    println!("{running} apps running: the scheduler is {:.1}% busy", busy(manager, spell));
    runtime.block_on(submit(router, pending));
    println!("and {pending} more: {:.1}% busy", busy(manager, spell));

    let (mut times, mut page) = (Vec::new(), String::new());
    for _ in 0..25 / divisor + 1 {
        let began = Instant::now();
        page = get(&format!("{}/metrics", manager.http)).body;
        times.push(began.elapsed());
    }
    times.sort();
    let (median, slowest) = (times[times.len() / 2], times[times.len() - 1]);
    println!(
        "a scrape of {} lines: {median:.1?} median, {slowest:.1?} slowest",
        page.lines().count()
    );
    let reasons = page.lines().filter(|line| line.starts_with("creel_queue_pending_apps"));
    reasons.filter(|line| !line.ends_with(" 0")).for_each(|line| println!("{line}"));
}

async fn submit(router: &Role, apps: usize) {
    let one = async |number: usize| {
        let user = Client::new(&router.rpc, Identity::User(format!("user-{}", number % USERS)));
        let id = user.call::<GetNewApplication>(()).await.unwrap().id;
        let master_asks = vec![Ask::anywhere(container_size(), 1)];
        let mut submission = Submission { master_asks, ..Submission::new(id) };
        submission.master_launch.commands.push("java".into());
        user.call::<SubmitApplication>(submission).await.unwrap();
    };
    stream::iter(0..apps).for_each_concurrent(SUBMISSIONS_AT_ONCE, one).await;
}

/// The percentage of a core that the manager's main thread, which runs the scheduler, takes.
fn busy(manager: &Role, spell: Duration) -> f64 {
    let nanoseconds = || {
        let figures = fs::read_to_string(format!("/proc/{}/schedstat", manager.pid)).unwrap();
        figures.split(' ').next().unwrap().parse::<f64>().unwrap()
    };
    let before = nanoseconds();
    std::thread::sleep(spell);
    100.0 * (nanoseconds() - before) / spell.as_nanos() as f64
}
