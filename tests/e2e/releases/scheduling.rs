use creel_plugin_host::Component;
use creel_protocol::calls::RefreshQueues;
use creel_releases::Kind::Scheduling;
use creel_releases::api::Action;
use creel_releases::member::{OfferRollout, Rollout};
use creel_releases::{Stage, Step};

use super::master::User;
use super::{SMALL, federation};
use crate::harness::{Federation, assert_mentions, eventually, wait_until};

pub const IN_ORDER: [usize; 2] = [4, 0];
pub const EVENLY: [usize; 2] = [2, 2];

const TWO_QUEUES: &str = "[queues.root.batch]\n[queues.root.batch2]\n";

#[test]
fn the_nearest_scope_decides_and_each_change_is_audited() {
    let configured = "[plugins.scheduling]\nuse = 'fair'\nqueue = 'root.batch'";
    let federation = federation(&format!("{TWO_QUEUES}{configured}"));
    let shares = |at| ["batch", "batch2"].map(|queue| federation.contest(at, queue));
    assert_eq!(shares("east"), [EVENLY, IN_ORDER]);

    federation.plugin("deploy fifo --queue root.batch --subcluster east").success();
    assert_mentions!(federation.plugin("deploy fair").success(), "fair is live, as release 2");
    assert_eq!([shares("east"), shares("west")], [[IN_ORDER, EVENLY], [EVENLY, EVENLY]]);

    federation.plugin("rollback scheduling").success();
    federation.plugin("remove scheduling --queue root.batch").success();
    assert_eq!(federation.in_charge("west", Scheduling), ["capacity"]);
    assert_eq!(federation.in_charge("east", Scheduling), ["fifo", "capacity"]);

    let history = federation.history();
    let told: Vec<_> = history.iter().map(|event| (event.action, event.name.as_str())).collect();
    use Action::*;
    assert_eq!(told, [(Deploy, "fifo"), (Deploy, "fair"), (Rollback, "fair"), (Remove, "fair")]);
    assert!(history.iter().all(|event| event.by.is_some() && event.at.0 > 0));
    assert_mentions!(federation.plugin("history").success(), "root.batch in east", "rollback");
}

#[test]
fn the_default_follows_the_queue_file_through_a_refresh() {
    let federation = federation("");
    assert_eq!(federation.in_charge("east", Scheduling), ["capacity"]);
    federation.sandbox.write("creel.toml", format!("{SMALL}queues.scheduler = 'fair'"));
    federation.administer::<RefreshQueues>(None).unwrap();
    assert_eq!(federation.in_charge("east", Scheduling), ["fair"]);
    assert_eq!(federation.contest("east", "default"), EVENLY);
}

/// A bundled component, with a custom section of 2 MiB.
fn larger_than_a_record(name: &str) -> Vec<u8> {
    let (header, padding) = ([0, 0x80, 0x80, 0x80, 1], vec![0; 2 << 20]);
    [Component::bundled(name).unwrap().bytes(), &header, &padding].concat()
}

#[test]
fn a_manager_that_was_down_catches_up_and_keeps_the_release_without_a_router() {
    let federation = federation("");
    let west = federation.roles.subclusters["west"].managers[0].clone();
    federation.kill(&west);
    federation.sandbox.write("fair.wasm", larger_than_a_record("fair"));
    let deployed = federation.plugin("deploy fair.wasm");
    assert_mentions!(deployed.stderr, "west will take this up");
    deployed.success();
    assert_mentions!(federation.plugin("list").success(), "west: subcluster west is not answering");

    let west = federation.restart("manager", &west);
    wait_until("west to catch up", || federation.in_charge("west", Scheduling) == ["fair"]);

    let router = federation.roles.routers[0].clone();
    federation.kill(&router);
    federation.kill(&west);
    federation.restart("manager", &west);
    let secret = std::fs::read_to_string(federation.sandbox.path("federation/secret")).unwrap();
    let daemon = User::daemon(&west.rpc, &secret);
    let report = eventually("west", || daemon.call::<OfferRollout>(Rollout::default()).ok());
    assert_eq!(report.plugins[0].name, "fair");

    federation.restart("router", &router);
    wait_until("the router to find west", || federation.in_charge("west", Scheduling) == ["fair"]);
    federation.plugin("rollback scheduling").success();
    assert_eq!(federation.in_charge("west", Scheduling), ["capacity"]);
    assert_mentions!(federation.plugin("rollback scheduling").failure(), "no such scheduling");
}

#[test]
fn a_shadow_reports_differences_and_changes_nothing_until_it_is_promoted() {
    let federation = federation("");
    federation.plugin("deploy capacity --shadow").success();
    assert_eq!(federation.contest("east", "default"), IN_ORDER);
    let twin = || federation.standings("east", Scheduling).pop().unwrap().tally;
    wait_until("the shadow to be asked", || twin().compared > 0);
    assert_eq!(twin().differed, 0);

    federation.plugin("deploy fair --shadow").success();
    assert_eq!(federation.contest("east", "default"), IN_ORDER);
    let shadow = federation.shadow_that_differed("east", Scheduling);
    assert_mentions!(
        shadow.tally.differences[0],
        "first served in root.default: live application_"
    );
    assert_mentions!(
        federation.plugin("list").success(),
        "east: fair differed on the first served"
    );

    let winner = federation.apps().iter().map(|app| app.id).filter(|id| id.sequence == 5).max();
    let steps = federation.explain(winner.unwrap()).steps;
    let keyed =
        |step: &&Step| step.told.get().contains("used-mb") && step.answered.get().contains("key");
    let asked: Vec<_> = steps.iter().filter(keyed).map(|step| (&*step.name, &step.stage)).collect();
    assert_eq!(asked, [("capacity", &Stage::Live), ("fair", &Stage::Shadow)]);

    federation.plugin("promote scheduling").success();
    assert_eq!(federation.contest("east", "default"), EVENLY);
}

#[test]
fn a_shadow_that_scores_nodes_moves_no_container() {
    let federation = Federation::with_config("subclusters.east.nodes = 2");
    let user = federation.user("ada");
    let spread = || {
        let app = user.submit_tagged(&[]).unwrap();
        let mut master = user.master_of(app);
        master.want(2);
        master.await_containers(2);
        let nodes = master.nodes();
        master.finish();
        (app, nodes)
    };
    federation.plugin("deploy binpack --shadow").success();
    assert_eq!(spread().1, 2);
    let shadow = federation.shadow_that_differed("east", Scheduling);
    assert_mentions!(shadow.tally.differences[0], "(8192 MiB free); shadow", "(7168 MiB free)");

    federation.plugin("promote scheduling").success();
    let (app, nodes) = spread();
    assert_eq!(nodes, 1);
    let explained = federation.plugin(&format!("explain {app}")).success();
    assert_mentions!(explained, "binpack (release 1, live)", "\"free-mb\":7168", "\"scores\"");
}

#[test]
fn a_canary_decides_in_one_subcluster_and_is_rolled_back_when_a_queue_starves() {
    let federation = federation(TWO_QUEUES);
    federation.plugin("deploy fair --canary east").success();
    let shares = || ["east", "west"].map(|at| federation.contest(at, "batch"));
    assert_eq!(shares(), [EVENLY, IN_ORDER]);
    federation.plugin("promote scheduling").success();
    assert_eq!(shares(), [EVENLY, EVENLY]);

    federation.plugin("deploy fifo --canary east --max-wait 1s").success();
    assert_eq!(federation.in_charge("east", Scheduling), ["fifo"]);
    let user = federation.user("ada");
    let [mut greedy, mut starved] = ["batch", "batch2"].map(|queue| {
        let app = user.submit(|app| {
            (app.queue, app.tags) = (queue.into(), ["creel.subcluster=east".into()].into());
        });
        user.master_of(app.unwrap())
    });
    greedy.want(8);
    greedy.await_containers(8);
    starved.want(1);
    assert_mentions!(federation.automatic_rollback("fifo"), "root.batch2 waited longer", "1s");
    assert_eq!(federation.in_charge("east", Scheduling), ["fair"]);
}
