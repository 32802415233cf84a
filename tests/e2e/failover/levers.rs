use std::time::Duration;

use creel_api::views::SubclusterState::{Drained, Evacuated, Lost, Running};
use creel_api::views::{App, Evacuation};
use creel_model::AppState;

use super::{Fragile, LEASE, Ticker, home_of_new_app, wait_for_state};
use crate::harness::{Federation, Run, assert_mentions, wait_until};

#[test]
fn a_subcluster_is_drained_evacuated_and_restored() {
    let federation = Federation::start();
    let order = |action| federation.creel(&["subcluster", action, "east"]).run().success();
    let [moves, stays] = ["pending-only", "never"].map(|mode| Ticker::in_mode(&federation, mode));

    let plan: Evacuation = federation.json(&["subcluster", "evacuate", "east", "--dry-run"]);
    let planned = |id| plan.apps.iter().find(|app| app.id == id).unwrap();
    assert_eq!((planned(moves.id).to.as_deref(), plan.fits), (Some("west"), true));
    assert_mentions!(planned(stays.id).stays_because.as_ref().unwrap(), "never");
    federation.creel(&["subcluster", "drain", "east", "--dry-run"]).run().success();
    wait_for_state(&federation, "east", Running);

    order("drain");
    wait_for_state(&federation, "east", Drained);
    assert_eq!([(); 2].map(|()| home_of_new_app(&federation)), ["west", "west"]);
    let pinned = ["run", "--subcluster=east", "--", "true"];
    assert_mentions!(federation.creel(&pinned).run().failure(), "DRAINED");
    assert_eq!(federation.app_when(moves.id, AppState::Running).subcluster, "east");

    order("evacuate");
    wait_for_state(&federation, "east", Evacuated);
    moves.wait_for_attempt(2);
    moves.finishes_in("west", &[1, 2]);
    stays.finishes_in("east", &[1]);

    order("restore");
    wait_for_state(&federation, "east", Running);
    federation.creel(&pinned).run().success();
}

#[test]
fn a_dry_run_says_when_the_others_have_no_room() {
    let federation = Federation::with_config("[subclusters.east]\n[subclusters.west]\nnodes = 1");
    let app =
        federation.detach(&["--subcluster=east", "-n2", "--memory=6GiB", "--", "sleep", "600"]);
    wait_until("its tasks", || federation.app_when(app, AppState::Running).containers == 3);
    wait_until("the plan to count them", || {
        !federation.json::<Evacuation>(&["subcluster", "evacuate", "east", "--dry-run"]).fits
    });
}

#[test]
fn a_hold_keeps_apps_in_a_lost_subcluster_until_it_is_lifted() {
    let federation = Fragile::start("");
    let [held, clock] = ["restart", "never"].map(|mode| Ticker::in_mode(&federation, mode));
    federation.creel(&["failover", "hold"]).run().success();
    federation.kill(&federation.roles.subclusters["east"].managers[0]);
    wait_for_state(&federation, "east", Lost);
    clock.runs_for(LEASE);
    assert!(federation.apps().iter().all(|app| app.subcluster == "east"));

    federation.creel(&["failover", "resume"]).run().success();
    held.wait_for_attempt(2);
    held.runs_for(Duration::from_millis(500));
    held.finishes_in("west", &[1, 2]);
}

#[test]
fn apps_are_killed_by_queue_or_user_after_a_dry_run() {
    let federation = Federation::with_config("[queues.root.etl]\n[queues.root.adhoc]");
    let [first, second, other] = ["etl", "etl", "adhoc"]
        .map(|queue| federation.detach(&["--queue", queue, "--", "sleep", "600"]));
    let kill = |args: &[&str]| {
        let apps: Vec<App> = federation.json(&[&["kill"], args].concat());
        let mut ids: Vec<_> = apps.iter().map(|app| app.id).collect();
        ids.sort();
        ids
    };
    assert_eq!(kill(&["--queue=etl", "--dry-run"]), [first, second]);
    assert_eq!(kill(&["--user=nobody"]), []);
    let [user, ..] =
        [first, second, other].map(|id| federation.app_when(id, AppState::Running).user);

    assert_eq!(kill(&["--queue=etl"]), [first, second]);
    for id in [first, second] {
        federation.app_when(id, AppState::Killed);
    }
    assert_eq!(kill(&["--user", &user]), [other]);
}
