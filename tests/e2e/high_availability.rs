//! Two routers and two managers for each subcluster, on three ZooKeeper servers.

use std::fs;

use creel_api::up_file::Role;
use creel_api::views::{Subcluster, SubclusterState};
use creel_ensemble::Ensemble;
use creel_model::{AppId, AppState, ErrorKind, FinalStatus, NodeId};
use creel_protocol::calls::{
    GetContainers, GetDelegationToken, GetNewApplication, UnRegisterNodeManager,
};
use creel_protocol::{Client, Identity};
use nix::sys::signal::Signal;

use crate::harness::{
    Federation, Run, Sandbox, assert_mentions, block_on, eventually, get, heavy_turn, metric,
    signal, wait_until,
};
use crate::restarts::held_app;
use crate::shipping::doctor;
use crate::spark::{HeldJob, logs};
use crate::upgrading::restart_every_role;

const ONE_NODE_EACH: &str = "subclusters = { east.nodes = 1, west.nodes = 1 }\n";

fn start(ensemble: &Ensemble, settings: &str) -> Federation {
    let sandbox = Sandbox::new();
    sandbox.write("creel.toml", format!("{ONE_NODE_EACH}{settings}"));
    let hosts = ensemble.hosts().join(",");
    Federation::start_in(sandbox, &["--config", "creel.toml", "--zookeeper", &hosts])
}

pub fn leads(manager: &Role) -> bool {
    metric(&manager.http, "creel_manager_active") == 1.0
}

/// The active manager, and the standby.
fn managers(federation: &Federation, subcluster: &str) -> [Role; 2] {
    let [first, second] = &federation.roles.subclusters[subcluster].managers[..] else {
        panic!("a subcluster has two managers");
    };
    eventually("one manager to lead", || match [leads(first), leads(second)] {
        [true, false] => Some([first.clone(), second.clone()]),
        [false, true] => Some([second.clone(), first.clone()]),
        _ => None,
    })
}

fn assert_succeeds_first_time(federation: &Federation, app: AppId, home: &str) {
    let ended = federation.app_when(app, AppState::Finished);
    assert_eq!((ended.final_status, ended.attempt), (FinalStatus::Succeeded, Some(1)));
    assert_eq!(ended.subcluster, home);
}

#[test]
fn spark_runs_on_through_a_rolling_restart_and_the_loss_of_each_role_and_a_zookeeper_server() {
    let mut ensemble = Ensemble::start();
    let federation = start(&ensemble, "");
    let clients = federation.clients();
    let states = clients.yarn(&["rmadmin", "-getAllServiceState"]).run().success();
    assert_eq!(states.matches("active").count(), 2, "{states}");
    let [_, standby] = managers(&federation, "east");
    let as_second = format!("-Dyarn.resourcemanager.admin.address.rm2={}", standby.rpc);
    let state = clients.yarn(&["rmadmin", &as_second, "-getServiceState", "rm2"]).run().success();
    assert_eq!(state.trim(), "standby");

    drop(clients);
    doctor::check_on_zookeeper(&federation);
    let mut job = HeldJob::submit(&federation, "cluster");
    let (executor, home) = (job.next_executor(), job.home());

    let token = federation.call::<GetDelegationToken>(String::new()).unwrap();

    let roles = restart_every_role(&federation);
    let held = || federation.call::<GetContainers>(executor.attempt).unwrap_or_default();
    wait_until("both containers to be counted", || held().len() == 2);
    assert!(held().iter().any(|container| container.id == executor), "its executor was lost");

    // The first router is the one that Spark's master and client talk to.
    federation.kill(&roles.routers[0]);
    let leader = || roles.subclusters[&home].managers.iter().find(|manager| leads(manager));
    federation.kill(eventually("a leader", leader));
    let router = Client::new(&federation.roles.routers[1].rpc, Identity::User("ada".into()));
    wait_until("the other router to take its token", || {
        block_on(router.with_identity(Identity::Token(token.clone())).call::<GetNewApplication>(()))
            .is_ok()
    });
    wait_until("the standby to count both containers", || {
        block_on(router.call::<GetContainers>(executor.attempt)).is_ok_and(|held| held.len() == 2)
    });
    let node = &roles.subclusters[&home].nodes[0];
    federation.kill(node);
    federation.restart("node", node);
    ensemble.kill_leader();

    job.finishes_in(executor);
    assert_succeeds_first_time(&federation, executor.app(), &home);
    let arrivals = fs::read_to_string(federation.sandbox.path("arrivals")).unwrap();
    assert_eq!(arrivals.lines().count(), 1, "its task ran again");
}

/// An app on east whose one task appends a line to the file `name`, ten times a second.
fn ticker(federation: &Federation, name: &str, mode: &str) -> AppId {
    let script = "until [ -e \"$0/release\" ]; do echo $CONTAINER_ID >>\"$0/$1\"; sleep 0.1; done";
    let folder = federation.sandbox.path("").display().to_string();
    let tag = format!("--tag=creel.failover={mode}");
    federation.detach(&["--subcluster=east", &tag, "--", "sh", "-c", script, &folder, name])
}

fn ticks(federation: &Federation, name: &str) -> usize {
    fs::read_to_string(federation.sandbox.path(name)).unwrap_or_default().lines().count()
}

#[test]
fn without_a_quorum_for_several_leases_nothing_restarts_or_moves() {
    const TICKS_PER_LEASE: usize = 60;
    let _turn = heavy_turn();
    let mut ensemble = Ensemble::start();
    let federation = start(&ensemble, "failover.lease = '6s'\nstore.session-timeout = '4s'\n");
    let modes = [("plain", "pending-only"), ("fenced", "restart")];
    let apps = modes.map(|(name, mode)| ticker(&federation, name, mode));
    wait_until("both to run", || modes.iter().all(|(name, _)| ticks(&federation, name) > 0));

    // The plain app is the clock, so the test goes no further if it pauses.
    let pass_leases = |leases: usize| {
        let until = ticks(&federation, "plain") + leases * TICKS_PER_LEASE;
        wait_until("the plain app to run on", || ticks(&federation, "plain") >= until);
    };
    ensemble.lose_quorum();
    pass_leases(2);
    let frozen_at = ticks(&federation, "fenced");
    pass_leases(1);
    assert_eq!(ticks(&federation, "fenced"), frozen_at);
    assert!(!federation.roles.subclusters["east"].managers.iter().any(leads));

    ensemble.revive();
    wait_until("the fenced app to thaw", || ticks(&federation, "fenced") > frozen_at);
    federation.sandbox.write("release", "");
    for (app, (name, _)) in apps.into_iter().zip(modes) {
        assert_succeeds_first_time(&federation, app, "east");
        let written = fs::read_to_string(federation.sandbox.path(name)).unwrap();
        assert!(written.lines().all(|line| written.starts_with(line)), "{name} ran twice");
    }
}

#[test]
fn a_folder_moves_to_zookeeper_and_its_managers_take_turns() {
    let _turn = heavy_turn();
    let mut federation =
        Federation::with_config(&format!("{ONE_NODE_EACH}store.session-timeout = '6s'\n"));
    let earlier = federation.detach(&["--subcluster=west", "--", "echo", "remember me"]);
    federation.app_when(earlier, AppState::Finished);
    let refusal = federation.creel(&["subcluster", "handover", "east"]).run().failure();
    assert_mentions!(refusal, "no standby manager");
    assert_mentions!(federation.creel(&["store", "backup", "saved"]).run().failure(), "stop that");
    federation.stop();

    let ensemble = Ensemble::start();
    let zookeeper = format!("--zookeeper={}", ensemble.hosts().join(","));
    assert_mentions!(federation.creel(&["up", &zookeeper]).run().failure(), "creel store backup");
    federation.creel(&["store", "backup", "saved"]).run().success();
    federation.creel(&["store", "restore", "saved", &zookeeper]).run().success();
    let again = federation.creel(&["store", "restore", "saved"]).run().failure();
    assert_mentions!(again, "already holds records");
    federation.resume();
    assert_succeeds_first_time(&federation, earlier, "west");
    assert_mentions!(logs(&federation, earlier), "remember me");

    let app = held_app(&federation);
    federation.creel(&["store", "backup", "live"]).run().success();
    assert_mentions!(fs::read_to_string(federation.sandbox.path("live")).unwrap(), app);
    a_standby_refuses_calls(&federation);
    wait_until("each router to list the other, and the standbys", || {
        federation.roles.routers.iter().all(|it| federation.targets(it) == federation.all_targets())
    });
    only_the_administrator_hands_over(&federation);
    a_paused_leader_is_replaced(&federation);
    federation.sandbox.write("release", "");
    assert_succeeds_first_time(&federation, app, "east");
}

fn a_standby_refuses_calls(federation: &Federation) {
    let [_, standby] = managers(federation, "east");
    let tracker = creel_config::Config::load(&standby.config).unwrap().manager.tracker;
    let client = |address: &str| Client::new(address, Identity::User("ada".into()));
    let node = NodeId { host: "127.0.0.1".into(), port: 1 };
    let refusals = [
        block_on(client(&standby.rpc).call::<GetNewApplication>(())).unwrap_err(),
        block_on(client(&tracker).call::<UnRegisterNodeManager>(node)).unwrap_err(),
    ];
    for refusal in refusals {
        assert_eq!(refusal.kind, ErrorKind::Unavailable);
        assert_mentions!(refusal, "standby");
    }
    let rest = |path: &str| get(&format!("{}/ws/v1/cluster/{path}", standby.http));
    assert_mentions!(rest("info").body, r#""haState":"STANDBY""#);
    assert_eq!(rest("apps").status, 503);
}

fn only_the_administrator_hands_over(federation: &Federation) {
    let [active, standby] = managers(federation, "east");
    let handover = || federation.creel(&["subcluster", "handover", "east"]);
    let refusal = handover().args(["--url", &federation.roles.routers[0].http]).run().failure();
    assert_mentions!(refusal, "admin token");
    handover().run().success();
    assert!(leads(&standby) && !leads(&active));
    federation.timeline_tells(&["handed-over"]);
}

fn a_paused_leader_is_replaced(federation: &Federation) {
    let [active, standby] = managers(federation, "east");
    signal(active.pid, Signal::SIGSTOP);
    wait_until("the standby to lead", || leads(&standby));
    wait_until("the router and the node to find it", || {
        let east = federation.json::<Vec<Subcluster>>(&["subclusters"]).remove(0);
        east.state == SubclusterState::Running && metric(&standby.http, "creel_containers") == 3.0
    });
    signal(active.pid, Signal::SIGCONT);
    wait_until("the old leader to stand by", || !leads(&active));
}
