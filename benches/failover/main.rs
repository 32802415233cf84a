//! How quickly a standby manager takes over, and how quickly a lost subcluster's apps move.
//!
//! Routers, managers and three ZooKeeper servers are real. Nodes and ApplicationMasters are tasks
//! of this process, each with its own connection. `cargo test --bench failover` is a small trial.

#[expect(dead_code, unused_imports, reason = "it serves the tests too")]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
#[expect(dead_code, unused_imports, reason = "it serves another benchmark too")]
#[path = "../simulated/mod.rs"]
mod simulated;

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use creel_api::Api;
use creel_api::member::GetStatus;
use creel_api::up_file::Role;
use creel_api::views::SubclusterState;
use creel_config::Config;
use creel_ensemble::Ensemble;
use creel_model::{Ask, ErrorKind, Submission};
use creel_protocol::calls::{GetNewApplication, GetServiceStatus, ServiceState, SubmitApplication};
use creel_protocol::{Client, Identity, Secret};
use futures_util::{StreamExt, stream};
use tokio::time::sleep;

use self::harness::{Federation, Sandbox};
use self::simulated::{POLL, Site, container_size, launch_context, until};

const CONTAINERS_PER_APP: usize = 10;
const SETTINGS: &str = "
subclusters = { east.nodes = 0, west.nodes = 0 }
limits.active-apps = 20000
store.session-timeout = '20s'
failover = { lease = '60s', mode = 'restart' }
";

fn main() {
    let scale = if std::env::args().any(|argument| argument == "--bench") { 1 } else { 50 };
    let ensemble = Ensemble::for_benchmark();
    let hosts = ensemble.hosts().join(",");
    let start = |settings: &str| {
        let sandbox = Sandbox::new();
        sandbox.write("creel.toml", settings);
        let federation =
            Federation::start_in(sandbox, &["--config=creel.toml", "--zookeeper", &hosts]);
        (federation, tokio::runtime::Runtime::new().unwrap())
    };
    // The longer one goes first, which warms the servers' JVMs as a day's work would.
    let (federation, runtime) = start(SETTINGS);
    runtime.block_on(take_over(&federation, 10_000 / scale));
    drop((runtime, federation));
    let (federation, runtime) = start(&SETTINGS.replace("60s", "10s"));
    runtime.block_on(move_apps(&federation, 1000 / scale));
}

async fn take_over(federation: &Federation, apps: usize) {
    let containers = apps * CONTAINERS_PER_APP;
    let site = Site::start(federation, "east", apps / 20, CONTAINERS_PER_APP - 1).await;
    submit(federation, "east", apps).await;
    until(async || site.containers() == containers).await;
    // Every node has now reported every container.
    sleep(Duration::from_secs(3)).await;

    let mut managers: Vec<_> = federation.roles.subclusters["east"].managers.iter().collect();
    if daemon(managers[0]).call::<GetServiceStatus>(()).await != Ok(ServiceState::Active) {
        managers.reverse();
    }
    let expiry = claim_expiry(managers[0]).await;
    federation.kill(managers[0]);
    site.ask_for_one_more.notify_one();
    expiry.await;
    let (expired, standby) = (Instant::now(), daemon(managers[1]));
    let granting = async {
        until(async || site.containers() > containers).await;
        expired.elapsed()
    };
    let counting = async {
        let counted = async || standby.call::<GetStatus>(()).await.ok().map(|it| it.used.vcores);
        until(async || counted().await.is_some()).await;
        let loaded = expired.elapsed();
        until(async || counted().await >= Some(containers as u64)).await;
        (loaded, expired.elapsed())
    };
    let (granted, (loaded, counted)) = tokio::join!(granting, counting);
    assert_eq!((site.stopped.load(Relaxed), site.launches.load(Relaxed)), (0, apps));
    println!(
        "standby, {apps} apps and {containers} containers, from the session's expiry: serving after \
         {loaded:.2?}, a new grant after {granted:.2?}, every container counted after {counted:.2?}"
    );
}

async fn move_apps(federation: &Federation, apps: usize) {
    let east = Site::start(federation, "east", apps / 20, 0).await;
    let west = Site::start(federation, "west", apps / 20, 0).await;
    submit(federation, "west", apps).await;
    until(async || west.launches.load(Relaxed) == apps).await;
    west.stop.cancel();
    federation.roles.subclusters["west"].managers.iter().for_each(|role| federation.kill(role));

    let api = Api::new(&federation.roles.routers[0].http, None).unwrap();
    let mut decided = Instant::now();
    // The last moment at which the lease is known to have stood.
    loop {
        let asked = Instant::now();
        if api.subclusters().await.unwrap()[1].state == SubclusterState::Lost {
            break;
        }
        decided = asked;
        sleep(POLL).await;
    }
    let manager = &federation.roles.subclusters["east"].managers;
    let managers = [daemon(&manager[0]), daemon(&manager[1])];
    let accepted = async |manager: &Client| {
        let status = manager.call::<GetStatus>(()).await.unwrap_or_default();
        (status.pending_apps + status.running_apps) as usize
    };
    until(async || accepted(&managers[0]).await + accepted(&managers[1]).await == apps).await;
    let resubmitted = decided.elapsed();
    until(async || east.launches.load(Relaxed) == apps).await;
    println!(
        "{apps} apps, from the lease's revocation: resubmitted after {resubmitted:.2?}, every new \
         master launched after {:.2?}",
        decided.elapsed()
    );
}

async fn submit(federation: &Federation, subcluster: &str, apps: usize) {
    let router = &Client::new(&federation.roles.routers[0].rpc, Identity::User("ada".into()));
    let submit_one = &async || {
        let id = router.call::<GetNewApplication>(()).await?.id;
        let submission = Submission {
            tags: [format!("{}={subcluster}", Submission::SUBCLUSTER_TAG)].into(),
            master_asks: vec![Ask::anywhere(container_size(), 1)],
            master_launch: launch_context(),
            ..Submission::new(id)
        };
        loop {
            match router.call::<SubmitApplication>(submission.clone()).await {
                Err(error) if error.kind == ErrorKind::Unavailable => sleep(POLL).await,
                outcome => return outcome,
            }
        }
    };
    // A subcluster that is behind refuses new apps for a while.
    let insist = |_| until(async || submit_one().await.is_ok());
    stream::iter(0..apps).for_each_concurrent(100, insist).await;
}

/// Gives a future for the moment when ZooKeeper removes the first claim to lead east.
async fn claim_expiry(manager: &Role) -> impl Future<Output = ()> {
    let store = Config::load(&manager.config).unwrap().store;
    let password = std::fs::read_to_string(&store.password_file).unwrap();
    let connector = zookeeper_client::Client::connector()
        .with_session_timeout(store.session_timeout)
        .with_auth("digest", format!("creel:{}", password.trim()).as_bytes());
    let client = connector.connect(&store.zookeeper[0]).await.unwrap();
    let post = format!("{}/subclusters/east/posts/manager", store.root);
    let (claims, watcher) = client.list_and_watch_children(&post).await.unwrap();
    assert_eq!(claims.len(), 2, "one leader and one standby");
    async move {
        assert_eq!(watcher.changed().await.path, post);
        drop(client);
    }
}

fn daemon(role: &Role) -> Client {
    let secret =
        creel_daemon::read_or_create_secret(&Config::load(&role.config).unwrap().secret_file);
    Client::new(&role.rpc, Identity::Token(Secret::new(secret.unwrap()).daemon_token()))
}
