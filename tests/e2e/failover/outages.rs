use std::fs;
use std::time::Duration;

use creel_api::up_file::Role;
use creel_api::views::SubclusterState::{Degraded, Lost, Running, Standby};
use creel_model::AppState;
use nix::sys::signal::Signal::{SIGCONT, SIGSTOP};

use super::{Fragile, LEASE, Ticker, home_of_new_app, wait_for_state};
use crate::harness::{Federation, Relay, Run, assert_mentions, is_alive, signal, wait_until};

fn east_manager(federation: &Federation) -> &Role {
    &federation.roles.subclusters["east"].managers[0]
}

/// Restarts `role` so that it reaches `peer` through a relay.
fn interpose(federation: &Federation, kind: &str, role: &Role, peer: &Role) -> Relay {
    let relay = Relay::to(&peer.rpc);
    let config = fs::read_to_string(&role.config).unwrap();
    assert_mentions!(config, peer.rpc);
    fs::write(&role.config, config.replace(&peer.rpc, &relay.address)).unwrap();
    federation.kill(role);
    federation.restart(kind, role);
    relay
}

#[test]
fn attempts_never_overlap_across_a_partition() {
    let federation = Fragile::start("");
    let (router, manager) = (&federation.roles.routers[0], east_manager(&federation));
    let links = [("router", router, manager), ("manager", manager, router)]
        .map(|(kind, role, peer)| interpose(&federation, kind, role, peer));
    wait_until("east's nodes", || wait_for_state(&federation, "east", Running).nodes == 2);
    let [moves, waits, never] =
        ["restart", "pending-only", "never"].map(|mode| Ticker::in_mode(&federation, mode));

    links.iter().for_each(|link| link.set_cut(true));
    let left_behind = moves.processes();
    moves.wait_for_attempt(2);
    wait_for_state(&federation, "east", Lost);
    assert!(left_behind.iter().any(|pid| is_alive(*pid)), "nobody can have reached them");
    assert_eq!(home_of_new_app(&federation), "west");
    waits.runs_for(Duration::from_secs(1));

    links.iter().for_each(|link| link.set_cut(false));
    wait_until("the old attempt to be killed", || !left_behind.iter().any(|pid| is_alive(*pid)));
    wait_for_state(&federation, "east", Running);
    assert!(!moves.was_thawed());
    moves.finishes_in("west", &[1, 2]);
    waits.finishes_in("east", &[1]);
    never.finishes_in("east", &[1]);
    federation.timeline_tells(&["lost", "moved", "returned"]);
}

#[test]
fn with_the_routers_down_nothing_moves_and_only_restart_jobs_pause() {
    let federation = Fragile::start("");
    let [fenced, free] = ["restart", "pending-only"].map(|mode| Ticker::in_mode(&federation, mode));
    let router = &federation.roles.routers[0];
    federation.kill(router);
    fenced.wait_for_frost();
    let ticks_when_frozen = fenced.ticks().len();
    free.runs_for(2 * LEASE);
    assert_eq!(fenced.ticks().len(), ticks_when_frozen);

    federation.restart("router", router);
    fenced.runs_for(3 * LEASE);
    assert_eq!((fenced.was_thawed(), free.was_thawed()), (true, false));
    fenced.finishes_in("east", &[1]);
    free.finishes_in("east", &[1]);
}

#[test]
fn a_paused_manager_loses_its_apps_and_is_damped_if_it_does_so_again() {
    let federation = Fragile::start("");
    let (ticker, manager) = (Ticker::in_mode(&federation, "restart"), east_manager(&federation));
    signal(manager.pid, SIGSTOP);
    let frozen = ticker.wait_for_frost();
    ticker.wait_for_attempt(2);
    signal(manager.pid, SIGCONT);
    wait_until("the old attempt to be killed", || !frozen.iter().any(|pid| is_alive(*pid)));
    ticker.finishes_in("west", &[1, 2]);
    wait_for_state(&federation, "east", Running);

    signal(manager.pid, SIGSTOP);
    wait_for_state(&federation, "east", Lost);
    signal(manager.pid, SIGCONT);
    wait_until("the damping", || {
        wait_for_state(&federation, "east", Degraded).problem.unwrap().contains("repeatedly")
    });
    assert_eq!([(); 2].map(|()| home_of_new_app(&federation)), ["west", "west"]);
    wait_for_state(&federation, "east", Running);
}

#[test]
fn an_unstarted_app_moves_and_a_started_one_fails_at_the_time_limit() {
    let federation =
        Fragile::start("give-up-after = '1s'\n[queues.root.default]\nmax-running-apps = 1");
    let started = Ticker::in_mode(&federation, "pending-only");
    let unstarted = Ticker::submit(&federation, "unstarted", &[]);
    federation.kill(east_manager(&federation));

    wait_until("the unstarted app to run", || !unstarted.ticks().is_empty());
    unstarted.finishes_in("west", &[1]);
    let failed = federation.app_when(started.id, AppState::Failed);
    assert_mentions!(failed.diagnostics, "east", "give-up-after");
    assert_eq!(federation.timeline_tells(&["gave-up"])[0]["apps"][0], started.id.to_string());

    federation.restart("manager", east_manager(&federation));
    wait_until("the failed app's processes to go", || started.processes().is_empty());
    federation.app_when(started.id, AppState::Failed);
}

#[test]
fn a_kill_during_an_outage_stays_a_kill() {
    let federation = Fragile::start("");
    let tickers = ["restart", "pending-only"].map(|mode| Ticker::in_mode(&federation, mode));
    let (router, manager) = (&federation.roles.routers[0], east_manager(&federation));
    federation.creel(&["failover", "hold"]).run().success();
    federation.kill(manager);
    for ticker in &tickers {
        federation.creel(&["kill", &ticker.id.to_string()]).run().success();
    }
    federation.creel(&["failover", "resume"]).run().success();
    federation.kill(router);
    federation.restart("router", router);
    wait_for_state(&federation, "east", Lost);

    federation.restart("manager", manager);
    for ticker in tickers {
        wait_until("its processes to go", || ticker.processes().is_empty());
        federation.app_when(ticker.id, AppState::Killed);
        assert!(ticker.ticks().iter().all(|(attempt, _)| *attempt == 1));
    }
}

#[test]
fn a_standby_takes_work_only_in_a_disaster() {
    let federation = Fragile::start("[subclusters.east]\n[subclusters.spare]\nstandby = true");
    wait_for_state(&federation, "spare", Standby);
    let ticker = Ticker::in_mode(&federation, "restart");
    assert_eq!([(); 2].map(|()| home_of_new_app(&federation)), ["east", "east"]);

    federation.kill_subcluster("east");
    ticker.wait_for_attempt(2);
    assert_eq!(home_of_new_app(&federation), "spare");
    ticker.finishes_in("spare", &[1, 2]);
}
