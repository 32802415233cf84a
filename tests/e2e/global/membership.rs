//! Subclusters come and go, and apps go only where their queues' rules allow.

use creel_api::views::{Evacuation, Subcluster, SubclusterState};
use creel_model::{AppId, AppState, Ask, Resource};
use creel_protocol::calls::{MoveApplicationAcrossQueues, SubmitApplication};
use creel_protocol::{Client, Identity};

use super::{order, why_when};
use crate::harness::{Federation, Run, assert_mentions, block_on, eventually, metric, wait_until};

const SETTINGS: &str = r#"
    [subclusters]
    east = { nodes = 1, labels.region = "eu" }
    west.nodes = 1

    [federation]
    rebalance-after = "1s"
    queues."root.eu".only.region = "eu"

    [queues]
    root = { default = {}, eu = {} }
"#;

/// Starts an app whose master takes the whole of a subcluster's one node.
fn fill(federation: &Federation, subcluster: &str) -> AppId {
    let mut hog = federation.new_submission();
    hog.master_asks = vec![Ask::anywhere(Resource::new(8192, 1), 1)];
    hog.master_launch.commands = vec!["sleep 600".into()];
    hog.tags.insert(format!("creel.subcluster={subcluster}"));
    let id = hog.id;
    federation.call::<SubmitApplication>(hog).unwrap();
    wait_until("the subcluster to fill", || !federation.sandbox.processes_of(id).is_empty());
    id
}

fn wait_for_running(federation: &Federation, names: &[&str]) -> Vec<Subcluster> {
    eventually(&format!("the members to be {names:?}"), || {
        let all: Vec<Subcluster> = federation.json(&["subclusters"]);
        let are_running = all.iter().all(|it| it.state == SubclusterState::Running);
        (are_running && all.iter().map(|it| &it.name).eq(names)).then_some(all)
    })
}

#[test]
fn apps_follow_room_and_rules_while_members_change() {
    let federation = Federation::with_config(SETTINGS);
    let refusal = |args: &[&str]| federation.creel(args).run().failure();
    let finishes_in = |app| {
        let app = federation.app_when(app, AppState::Finished);
        assert_eq!(app.attempt, Some(1));
        app.subcluster
    };
    let elsewhere = refusal(&["run", "--queue=eu", "--subcluster=west", "--", "true"]);
    assert_mentions!(elsewhere, "root.eu may not run in subcluster west", "federation.queues");

    order(&federation, &["leave", "west"]);
    let hog = fill(&federation, "east");
    let [ruled, pinned, free] = ["--queue=eu", "--subcluster=east", "--queue=default"]
        .map(|option| federation.detach(&[option, "--", "true"]));
    assert_mentions!(
        refusal(&["subcluster", "leave", "east"]),
        "still has applications",
        "evacuate"
    );

    // The settings file still lists west.
    federation.kill(&federation.roles.routers[0]);
    let router = federation.restart("router", &federation.roles.routers[0]);
    wait_for_running(&federation, &["east"]);

    let manager = &federation.roles.subclusters["west"].managers[0].rpc;
    order(&federation, &["join", "west", "--manager", manager, "--label", "region=us"]);
    assert_mentions!(
        refusal(&["subcluster", "join", "north", "--manager", manager]),
        "belongs to subcluster west"
    );
    assert_eq!(wait_for_running(&federation, &["east", "west"])[1].labels["region"], "us");
    assert_eq!(finishes_in(free), "west");
    assert_eq!(metric(&router.http, r#"creel_rebalanced_apps_total{subcluster="east"}"#), 1.0);

    let plan: Evacuation = federation.json(&["subcluster", "evacuate", "east", "--dry-run"]);
    let fate = |id| plan.apps.iter().find(|app| app.id == id).map(|app| app.to.as_deref());
    assert_eq!([ruled, pinned].map(fate), [Some(None), Some(Some("west"))]);

    let to_queue = |queue: &str| (hog, queue.to_owned());
    let east = &federation.roles.subclusters["east"].managers[0].rpc;
    let direct = Client::new(east, Identity::User("ada".into()));
    let behind_the_router = block_on(direct.call::<MoveApplicationAcrossQueues>(to_queue("eu")));
    assert_mentions!(behind_the_router.unwrap_err(), "its routers alone");
    for (queue, refuge) in [("eu", None), ("default", Some("west"))] {
        federation.call::<MoveApplicationAcrossQueues>(to_queue(queue)).unwrap();
        wait_until("failover to go by the new queue", || {
            let plan: Evacuation =
                federation.json(&["subcluster", "evacuate", "east", "--dry-run"]);
            plan.apps.iter().any(|app| app.id == hog && app.to.as_deref() == refuge)
        });
    }

    order(&federation, &["label", "east", "--remove", "region"]);
    let requeued = federation.call::<MoveApplicationAcrossQueues>((hog, "eu".into()));
    assert_mentions!(requeued.unwrap_err(), "root.eu may not run in subcluster east");
    assert_mentions!(why_when(&federation, ruled, "no-subcluster-allowed"), "root.eu");
    assert_mentions!(refusal(&["run", "--queue=eu", "--", "true"]), "run in no subcluster");
    order(&federation, &["label", "west", "region=eu"]);
    assert_eq!(finishes_in(ruled), "west");

    federation.creel(&["kill", &hog.to_string()]).run().success();
    assert_eq!(finishes_in(pinned), "east");
}
