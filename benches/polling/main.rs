//! How quickly a large federation answers those who watch it, and what they cost its scheduler.
//!
//! The router and the manager are real, and one subcluster holds everything. Nodes and
//! ApplicationMasters are tasks of this process. `cargo test --bench polling` is a small trial.

#[expect(dead_code, unused_imports, reason = "it serves the tests too")]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
#[expect(dead_code, unused_imports, reason = "it serves another benchmark too")]
#[path = "../simulated/mod.rs"]
mod simulated;
mod workload;

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use creel_api::listings::{AppPage, NodePage};
use futures_util::future::join_all;
use tokio::time::sleep;

use self::harness::Federation;
use self::simulated::{Site, until};

const APPS: usize = 100_000;
const LIVE_APPS: usize = 10_000;
const NODES: usize = 10_000;
const QUEUES: usize = 1000;
/// Masters that keep the scheduler busy.
const CHURNERS: usize = 20;
const SETTINGS: &str = "
subclusters.east.nodes = 0
limits = { active-apps = 20000, ended-apps = 100000 }
failover.lease = '5m'
manager.master-expiry = '1h'
";

struct Scale {
    divisor: usize,
    samples: usize,
    /// Spells with polling alternate with spells without, so that drift affects both alike.
    spells: usize,
    spell: Duration,
}

fn main() {
    let scale = match std::env::args().any(|argument| argument == "--bench") {
        true => Scale { divisor: 1, samples: 25, spells: 12, spell: Duration::from_secs(3) },
        false => Scale { divisor: 200, samples: 1, spells: 1, spell: Duration::from_millis(300) },
    };
    let queues =
        (0..QUEUES / scale.divisor).map(|it| format!("queues.root.q{it}.capacity = '1w'\n"));
    let federation = Federation::with_config(&(SETTINGS.to_owned() + &String::from_iter(queues)));
    tokio::runtime::Runtime::new().unwrap().block_on(measure(&federation, &scale));
}

async fn measure(federation: &Federation, scale: &Scale) {
    let [apps, live, nodes, queues] =
        [APPS, LIVE_APPS, NODES, QUEUES].map(|count| count / scale.divisor);
    let (router, manager) =
        (&federation.roles.routers[0], &federation.roles.subclusters["east"].managers[0]);
    let http = &creel_api::http_client().unwrap();
    let fetch = async |url: &str| http.get(url).send().await.unwrap().error_for_status().unwrap();
    let at_router = |path: &str| format!("{}{path}", router.http);

    workload::submit(router, apps, live, queues).await;
    let _site = Site::without_ports(federation, "east", nodes);
    until(async || {
        let found: NodePage = fetch(&at_router("/api/v1/search/nodes")).await.json().await.unwrap();
        let listed: AppPage = fetch(&at_router("/api/v1/search/apps")).await.json().await.unwrap();
        (found.counts.values().sum(), listed.counts.values().sum()) == (nodes as u64, apps as u64)
    })
    .await;
    println!("{apps} apps, of which {live} are live, {nodes} nodes and {queues} queues");

    let polled = [
        at_router("/api/v1/search/apps"),
        at_router("/api/v1/search/nodes"),
        at_router("/metrics"),
        format!("{}/metrics", manager.http),
        at_router("/jmx"),
        at_router("/ws/v1/cluster/metrics"),
    ];
    let others = [
        "/api/v1/search/apps?text=no-such-name",
        "/api/v1/search/apps?text=_99999",
        "/api/v1/search/apps?state=KILLED&user=user-7&limit=1000",
        "/ws/v1/cluster/apps?states=ACCEPTED&limit=50",
        "/api/v1/top",
        "/api/v1/usage",
        "/ws/v1/cluster/scheduler",
    ];
    let time = async |url: &String| {
        let began = Instant::now();
        fetch(url).await.bytes().await.unwrap();
        began.elapsed()
    };
    for url in polled.iter().chain(&others.map(at_router)) {
        let mut times = Vec::new();
        for _ in 0..scale.samples {
            times.push(time(url).await);
        }
        times.sort();
        println!(
            "{:>9.1?} median, {:>9.1?} slowest: {url}",
            times[times.len() / 2],
            times[times.len() - 1]
        );
    }

    let granted = Arc::new(AtomicU64::new(0));
    for number in 0..CHURNERS {
        tokio::spawn(workload::churn(router.rpc.clone(), number % queues, granted.clone()));
    }
    sleep(scale.spell).await;
    let rate = async |urls: &[String]| {
        let (before, began) = (granted.load(Relaxed), Instant::now());
        tokio::join!(join_all(urls.iter().map(time)), sleep(scale.spell));
        (granted.load(Relaxed) - before) as f64 / began.elapsed().as_secs_f64()
    };
    let mut pairs = Vec::new();
    for _ in 0..scale.spells {
        pairs.push((rate(&[]).await, rate(&polled).await));
    }
    report(&pairs, scale.spell);
}

/// Each pair is a rate of grants without polling, and the next with it.
fn report(pairs: &[(f64, f64)], spell: Duration) {
    let count = pairs.len() as f64;
    let quiet = pairs.iter().map(|(quiet, _)| quiet).sum::<f64>() / count;
    let costs = || pairs.iter().map(|(without, with)| 100.0 * (without - with) / quiet);
    let cost = costs().sum::<f64>() / count;
    let variance = costs().map(|one| (one - cost).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
    println!(
        "{quiet:.0} grants a second; polling the first six every {spell:?} costs {cost:.1}% of that, \
         with a standard error of {:.1}",
        (variance / count).sqrt()
    );
}
