//! A bad night, as Prometheus and the pager see it.

use std::fs::{File, OpenOptions};
use std::io::{Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::thread;
use std::time::{Duration, Instant};

use creel_model::{AppId, AppState, ErrorKind, Submission, YarnError};
use creel_protocol::calls::{ForceKillApplication, SubmitApplication};
use creel_protocol::{Client, Identity, Kill};
use futures_util::future::try_join_all;
use nix::fcntl::OFlag;
use nix::sys::stat::Mode;

use super::queries;
use super::servers::Servers;
use crate::harness::{Federation, Job, Run, assert_mentions, block_on, eventually, wait_until};
use crate::releases::fixture;

const CONFIG: &str = "
    failover = { lease = '10s', mode = 'restart' }
    subclusters = { east.nodes = 1, west.nodes = 1, north.nodes = 1 }
    queues.root.default = { capacity = '75%' }
    queues.root.etl = { capacity = '25%', maximum = '25%', max-running-apps = 1 }
";
const APPS_PER_SECOND: f64 = 5.0;
const MOST_APPS_AT_ONCE: u32 = 25;
const GIB: f64 = (1u64 << 30) as f64;
const EAST: (&str, &str) = ("subcluster", "east");
const ETL: &str = r#"subcluster="east", queue="root.etl""#;

/// The slow parts overlap: west and north take a lease to be lost, while east's apps pile up.
#[test]
fn each_incident_shows_its_figures_and_pages_and_every_query_has_data() {
    let faulty_routing = fixture("faulty_routing");
    let federation = Federation::with_config(CONFIG);
    let night = Night { servers: Servers::watch(&federation), federation };
    night.all_is_quiet();
    night.a_plugin_breaks(&faulty_routing);
    let stranded = night.work_starts();

    let stuck_log = night.north_gets_stuck();
    night.federation.kill_subcluster("west");
    let pending = night.apps_pile_up_in_a_blocked_queue();
    night.west_is_lost(stranded);
    night.events_back_up_in_north(stuck_log, || night.the_breaker_trips(pending + 2));

    queries::assert_all_have_had_data(&night.servers, "east");
}

struct Night {
    servers: Servers,
    federation: Federation,
}

/// A manager whose log is a pipe that nobody reads.
struct StuckLog {
    pipe: File,
    _manager: Job,
}

impl Night {
    /// All at once, so that they share their commits.
    fn submit(&self, count: u32, adjust: impl Fn(&mut Submission)) -> Result<(), YarnError> {
        let router =
            Client::new(&self.federation.roles.routers[0].rpc, Identity::User("ada".into()));
        let mut submissions: Vec<_> =
            (0..count).map(|_| self.federation.new_submission()).collect();
        submissions.iter_mut().for_each(adjust);
        let calls = submissions.into_iter().map(|app| router.call::<SubmitApplication>(app));
        block_on(async { try_join_all(calls).await.map(drop) })
    }

    fn submit_to_etl(&self, count: u32) -> Result<(), YarnError> {
        self.submit(count, |app| {
            (app.queue, app.tags) = ("etl".into(), ["creel.subcluster=east".into()].into())
        })
    }

    fn creel(&self, words: &str) -> String {
        self.federation.creel(&[]).args(words.split(' ')).run().success()
    }

    fn all_is_quiet(&self) {
        for (role, daemons) in [("router", 1), ("manager", 3), ("node", 3)] {
            self.servers.shows(&format!(r#"sum(up{{job="creel", role="{role}"}})"#), daemons);
        }
        self.servers.shows("absent(ALERTS)", 1);
    }

    fn a_plugin_breaks(&self, faulty_routing: &str) {
        self.federation.creel(&["plugin", "deploy", faulty_routing]).run().success();
        let release = r#"creel_plugin_info{name="faulty_routing", stage="live", release="1"}"#;
        self.servers.shows(release, 1);
        self.submit(1, |app| app.name = "panic".into()).unwrap();
        self.servers.shows(r#"sum(creel_plugin_faults_total{kind="routing", fault="trap"})"#, 1);
        self.servers.fires("CreelPluginRolledBack", &[("kind", "routing")]);
        self.servers.shows(&format!("absent({release})"), 1);
    }

    /// Gives the app in west. One in east fills `etl`, and wants more.
    fn work_starts(&self) -> AppId {
        self.creel("run --subcluster east -n 2 --file creel.toml -- true");
        let apps = ["east --queue etl -n 3", "west"].map(|place| {
            let id = self.creel(&format!("run --detach --subcluster {place} -- sleep 1000"));
            id.trim().parse().unwrap()
        });
        apps.iter().for_each(|app| drop(self.federation.app_when(*app, AppState::Running)));
        self.servers.shows(&format!("creel_queue_guaranteed_memory_bytes{{{ETL}}}"), 2.0 * GIB);
        self.servers.shows(&format!("creel_queue_pending_memory_bytes{{{ETL}}}"), 2.0 * GIB);
        self.servers.shows(&format!("creel_queue_containers{{{ETL}}}"), 2);
        self.servers.shows(&format!("creel_queue_waiting_apps{{{ETL}}}"), 1);
        apps[1]
    }

    /// Gives how many there are.
    fn apps_pile_up_in_a_blocked_queue(&self) -> u32 {
        let (before_first, mut pending) = (Instant::now(), 1);
        self.submit_to_etl(1).unwrap();
        let after_first = Instant::now();
        let growing = eventually("pending apps to page", || {
            let due = (APPS_PER_SECOND * before_first.elapsed().as_secs_f64()) as u32;
            let more = due.saturating_sub(pending).min(MOST_APPS_AT_ONCE);
            self.submit_to_etl(more).unwrap();
            pending += more;
            self.servers.page("firing", "CreelPendingAppsGrowing", &[EAST])
        });
        assert_mentions!(growing, "piling up in east");
        let blocked = self.servers.fires("CreelQueueBlocked", &[EAST, ("queue", "root.etl")]);
        assert_mentions!(blocked, "Queue root.etl in east launches no app");

        let held_back = format!(r#"{{{ETL}, reason="queue-running-apps"}}"#);
        self.servers.shows(&format!("creel_queue_pending_apps{held_back}"), pending);
        self.servers.shows(r#"creel_subcluster_pending_apps{subcluster="east"}"#, pending);
        let at_least = after_first.elapsed().as_secs_f64();
        let age = format!("creel_queue_pending_app_age_seconds{held_back} >= {at_least}");
        let age = eventually("the oldest app's age", || self.servers.value(&age));
        assert!(age <= before_first.elapsed().as_secs_f64(), "{age}");
        pending
    }

    fn west_is_lost(&self, app: AppId) {
        let lost = self.servers.fires("CreelSubclusterLost", &[("subcluster", "west")]);
        assert_eq!(lost, "Subcluster west is lost: its lease is revoked.");
        for (query, expected) in [
            (r#"up{role="manager", subcluster="west"}"#, 0),
            (r#"up{role="node", subcluster="west"}"#, 0),
            (r#"creel_subcluster_state{subcluster="west", state="LOST"}"#, 1),
            (r#"creel_failover_moves_total{subcluster="west"}"#, 1),
            (r#"creel_subcluster_homed_apps{subcluster="west"}"#, 0),
            (r#"creel_subcluster_spare_memory_bytes{subcluster="east"}"#, 0),
            (r#"creel_running_apps{subcluster="east"}"#, 2),
            (r#"count(ALERTS{alertname=~"CreelManagerDown|CreelNoLeader", subcluster="west"})"#, 2),
        ] {
            self.servers.shows(query, expected);
        }
        assert_eq!(self.federation.app_when(app, AppState::Running).subcluster, "east");
    }

    fn the_breaker_trips(&self, active: u32) {
        let open = r#"creel_breaker_open{subcluster="east", limit="active-apps"}"#;
        self.servers.shows(r#"creel_active_apps{subcluster="east"}"#, active);
        self.servers.shows(open, 0);
        self.creel(&format!("subcluster limit east --active-apps {active}"));
        self.servers.shows(open, 1);
        assert_mentions!(self.submit_to_etl(1).unwrap_err(), "limits.active-apps");
        self.servers
            .shows(r#"creel_breaker_limit{subcluster="east", limit="active-apps"}"#, active);
        self.servers.shows(r#"creel_subcluster_state{subcluster="east", state="FULL"}"#, 1);
        let page = self.servers.fires("CreelBreakerOpen", &[EAST]);
        assert_eq!(page, "Subcluster east refuses new apps, at limits.active-apps.");
    }

    /// Its scheduler stops at its next log line, as it would behind a log collector that hangs.
    fn north_gets_stuck(&self) -> StuckLog {
        let Self { federation, servers } = self;
        let (north, path) =
            (&federation.roles.subclusters["north"], federation.sandbox.path("pipe"));
        self.creel("subcluster drain north");
        nix::unistd::mkfifo(&path, Mode::S_IRWXU).unwrap();
        let mut options = OpenOptions::new();
        options.read(true).write(true).custom_flags(OFlag::O_NONBLOCK.bits());
        let mut pipe = options.open(path).unwrap();

        federation.kill(&north.managers[0]);
        let mut shell = federation.sandbox.command("sh");
        shell.args(["-c", r#"CREEL_LOG=info exec "$0" manager --config "$1" 2>pipe"#]);
        let _manager =
            shell.arg(env!("CARGO_BIN_EXE_creel")).arg(&north.managers[0].config).start();
        let is_back =
            r#"creel_manager_term{subcluster="north"} * creel_usable_nodes * creel_lease_held"#;
        servers.shows(is_back, 2);

        while pipe.write(b".").is_ok() {}
        // The manager will want to log that.
        federation.kill(&north.nodes[0]);
        StuckLog { pipe, _manager }
    }

    fn events_back_up_in_north(&self, mut stuck: StuckLog, meanwhile: impl FnOnce()) {
        const CALLS: u32 = 25;
        let clients = [("subcluster", "north"), ("queue", "clients")];
        let series = r#"{subcluster="north", queue="clients"}"#;
        self.servers.shows(r#"creel_subcluster_state{subcluster="north", state="LOST"}"#, 1);
        let manager = &self.federation.roles.subclusters["north"].managers[0].rpc;
        let kill = |sequence| {
            // Anyone else's call would be answered by the guard, and never reach the core.
            let client = Client::new(manager, Identity::User(creel_api::current_user()));
            let client = client.with_timeout(Duration::from_hours(1));
            let kill = Kill { app: AppId { cluster_timestamp: 1, sequence }, diagnostics: None };
            thread::spawn(move || block_on(client.call::<ForceKillApplication>(kill)))
        };
        let (first_call, calls) = (Instant::now(), (0..CALLS).map(kill).collect::<Vec<_>>());
        meanwhile();

        // These scrapes are answered while the scheduler is stuck.
        self.servers.shows(&format!("creel_event_backlog{series}"), CALLS);
        assert_mentions!(self.servers.fires("CreelEventBacklog", &clients), "the clients queue");
        let age = format!("creel_event_backlog_age_seconds{series}");
        let age = eventually("the backlog's age", || self.servers.value(&age));
        assert!((5.0..=first_call.elapsed().as_secs_f64()).contains(&age), "{age}");

        while stuck.pipe.read(&mut [0; 4096]).is_ok() {}
        for call in calls {
            assert_eq!(call.join().unwrap().unwrap_err().kind, ErrorKind::AppNotFound);
        }
        self.servers.shows(&format!("creel_event_backlog{series}"), 0);
        wait_until("the alert to end", || {
            self.servers.page("resolved", "CreelEventBacklog", &clients).is_some()
        });
    }
}
