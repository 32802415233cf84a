//! The finer rules for a stock member, with no JVM. A Creel manager on its own stands in for a
//! ResourceManager: it speaks YARN's client protocol, and tells no router anything.

use std::fs;

use creel_api::views::{SubclusterState, Why};
use creel_model::{AppId, AppState, Submission};
use creel_protocol::calls::{ForceKillApplication, GetApplicationReport, SubmitApplication};
use creel_protocol::{Client, Identity, Kill};

use super::{app_in, subcluster_when, submit_sleeper, wait_for_a_node};
use crate::harness::{
    Federation, Job, Relay, Run, Sandbox, assert_mentions, block_on, eventually, heavy_turn,
    metric, wait_until,
};

const QUEUES: &str = "[queues.root]\ndefault.capacity = '50%'\nbold.capacity = '50%'\n";

/// `old`, which routing prefers and which is reached through `network`, and a Creel member `new`.
struct Mixed {
    federation: Federation,
    network: Relay,
    _daemons: [Job; 2],
    old: Sandbox,
}

impl Mixed {
    fn start(settings: &str) -> Self {
        // An address of its own lets it use the usual ports.
        let [a, b] = rand::random::<[u8; 2]>();
        let (host, old) = (format!("127.{a}.{b}.2"), Sandbox::new());
        let roles = format!(
            "[manager]\nrpc = '{host}:8032'\ntracker = '{host}:8031'\nhttp = '{host}:8088'\n\
             [node]\nrpc = '{host}:8041'\nhttp = '{host}:8042'\nmanagers = ['{host}:8031']\n"
        );
        old.write("creel.toml", roles + QUEUES);
        let _daemons =
            ["manager", "node"].map(|it| old.creel(&[it, "--config=creel.toml"]).start());
        let network = Relay::to(&format!("{host}:8032"));
        let federation = Federation::with_config(&format!(
            "subclusters.new.nodes = 1\n\
             subclusters.old = {{ kind = 'hadoop', managers = ['{}'], user = '{}' }}\n\
             plugins.routing = {{ use = 'priority-order', settings.order = ['old', 'new'] }}\n\
             {settings}\n{QUEUES}",
            network.address,
            creel_api::current_user()
        ));
        wait_for_a_node(&federation, "old");
        Self { federation, network, _daemons, old }
    }

    fn submit(&self, adjust: impl FnOnce(&mut Submission)) -> AppId {
        submit_sleeper(&self.federation, adjust).unwrap()
    }

    fn runs_in_old(&self, id: AppId) -> bool {
        !self.old.processes_of(id).is_empty()
    }
}

#[test]
fn a_stock_member_gets_what_it_can_run_up_to_its_limit() {
    let mixed = Mixed::start("");
    let federation = &mixed.federation;
    let told = federation.sandbox.path("told");
    let tell = format!("echo $USER $CREEL_SCHEDULER_2 >{}; sleep 900", told.display());
    let first = mixed.submit(|app| app.master_launch.commands = vec![tell]);
    app_in(federation, first, "old");
    wait_until("its master to know its user and its scheduler", || {
        fs::read_to_string(&told).is_ok_and(|text| text == "ada 127.0.0.1:8030\n")
    });
    let site = fs::read_to_string(federation.roles.hadoop_conf.join("yarn-site.xml")).unwrap();
    let router = &federation.roles.routers[0];
    assert_mentions!(site, format!("${{env.CREEL_SCHEDULER_1:-{}}}", router.rpc));

    let direct = || Client::new(&mixed.network.address, Identity::User("bob".into()));
    let bobs = Submission { unmanaged: true, ..federation.new_submission() };
    block_on(direct().call::<SubmitApplication>(bobs.clone())).unwrap();
    let same_id = federation.call::<SubmitApplication>(bobs.clone());
    assert_mentions!(same_id.unwrap_err(), "another user's application");
    block_on(direct().call::<ForceKillApplication>(Kill { app: bobs.id, diagnostics: None }))
        .unwrap();

    app_in(federation, mixed.submit(|app| app.unmanaged = true), "new");
    app_in(federation, federation.detach(&["--", "true"]), "new");
    let named = federation.creel(&["run", "--subcluster", "old", "--", "true"]).run().failure();
    assert_mentions!(named, "old is a Hadoop cluster", "needs Creel's nodes");
    let handover = federation.creel(&["subcluster", "handover", "old"]).run().failure();
    assert_mentions!(handover, "yarn rmadmin -failover");

    federation.creel(&["subcluster", "limit", "old", "--active-apps", "1"]).run().success();
    subcluster_when(federation, "old", |it| it.state == SubclusterState::Full);
    app_in(federation, mixed.submit(|_| ()), "new");
    let open = r#"creel_breaker_open{subcluster="old",limit="active-apps"}"#;
    assert_eq!(metric(&router.http, open), 1.0);

    federation.creel(&["kill", &first.to_string()]).run().success();
    federation.app_when(first, AppState::Killed);
    subcluster_when(federation, "old", |it| it.state == SubclusterState::Running);
    wait_until("the outcome to be on record", || {
        metric(&router.http, r#"creel_subcluster_homed_apps{subcluster="old"}"#) == 0.0
    });

    federation.creel(&["subcluster", "leave", "old"]).run().success();
    app_in(federation, mixed.submit(|_| ()), "new");
    let mut join = federation.creel(&["subcluster", "join", "old", "--hadoop", "--manager"]);
    join.args([&mixed.network.address, "--user", &creel_api::current_user()]).run().success();
    wait_for_a_node(federation, "old");
    app_in(federation, mixed.submit(|_| ()), "old");
}

#[test]
fn its_apps_move_only_by_consent_or_by_order_and_their_old_copies_are_stopped() {
    let _turn = heavy_turn();
    let mixed = Mixed::start(
        "[failover]\nlease = '4s'\nmode = 'restart'\n\
         queues.'root.bold' = { mode = 'restart', overlap = true }",
    );
    let federation = &mixed.federation;
    let in_old = |queue: &str| {
        let adjust = |app: &mut Submission| {
            (app.queue, app.tags) = (queue.into(), ["creel.subcluster=old".into()].into());
        };
        eventually("the member to take an app", || submit_sleeper(federation, adjust).ok())
    };
    let (careful, bold) = (in_old("default"), in_old("bold"));
    wait_until("both to start", || mixed.runs_in_old(careful) && mixed.runs_in_old(bold));

    mixed.network.set_cut(true);
    subcluster_when(federation, "old", |it| it.state == SubclusterState::Lost);
    app_in(federation, mixed.submit(|_| ()), "new");
    app_in(federation, bold, "new");
    let why: Why = federation.json(&["why", &careful.to_string()]);
    assert_mentions!(why.explanation.message, "old is lost", "may still be running there");

    mixed.network.set_cut(false);
    wait_until("the copy that was left behind to stop", || !mixed.runs_in_old(bold));
    assert!(mixed.runs_in_old(careful));
    federation.creel(&["subcluster", "evacuate", "old"]).run().success();
    app_in(federation, careful, "new");
    wait_until("its old master to stop", || !mixed.runs_in_old(careful));
    for id in [careful, bold] {
        wait_until("its second attempt", || {
            let report = federation.call::<GetApplicationReport>(id);
            report
                .is_ok_and(|it| (it.state, it.attempt) == (AppState::Accepted, Some(id.attempt(2))))
        });
    }
}
