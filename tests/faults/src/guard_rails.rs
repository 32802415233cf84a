//! Single faults that are hard to bring about with real processes.

use creel_api::member::{Deliver, Delivery, GetStatus, Receipt};
use creel_model::{AppState, Submission, Time};
use creel_protocol::calls::{GetApplicationReport, SubmitApplication};
use creel_protocol::{Client, Identity};
use tokio::time::{Instant, sleep};

use crate::client;
use crate::daemons::{self, secret};
use crate::network::serve;
use crate::process::Process;
use crate::script::{EAST, SECOND, app, in_east, start, until};
use crate::store::Server;
use crate::world::{ROUTERS, World};

fn east_manager() -> Client {
    Client::new(format!("{EAST}:1"), Identity::Token(secret().daemon_token())).with_timeout(SECOND)
}

fn delivery(sequence: u32) -> Delivery {
    let submission = client::submission(app(sequence));
    Delivery {
        submission,
        user: "ann".into(),
        groups: Vec::new(),
        submitted: Time(0),
        past: Default::default(),
    }
}

#[test]
fn a_slow_store_turns_new_work_away_and_keeps_the_lease_and_what_runs() {
    World::script(async |world| {
        let (_daemons, routers) = start(world, "").await;
        let state = async |id| routers.call::<GetApplicationReport>(id).await.unwrap().state;
        routers.call::<SubmitApplication>(in_east(1)).await.unwrap();
        until(async || state(app(1)).await == AppState::Running).await;

        world.links().slow_store = Some("east-store");
        routers.call::<SubmitApplication>(in_east(2)).await.unwrap();
        sleep(7 * SECOND).await;
        let status = east_manager().call::<GetStatus>(()).await.unwrap();
        assert!(status.leased && status.stalled.is_some_and(|part| part.contains("store")));
        assert!(matches!(
            east_manager().call::<Deliver>(delivery(9).into()).await,
            Ok(Receipt::Full(_))
        ));
        let refusal = routers.call::<SubmitApplication>(in_east(9)).await.unwrap_err();
        assert!(refusal.message.contains("STALLED"), "{refusal}");
        routers.call::<SubmitApplication>(client::submission(app(3))).await.unwrap();
        until(async || state(app(3)).await == AppState::Finished).await;

        world.links().slow_store = None;
        for id in [app(1), app(2)] {
            until(async || state(id).await == AppState::Finished).await;
        }
        let homes = [1, 2, 3].map(|sequence| world.story().last_attempt(app(sequence)));
        assert_eq!(homes, [Some((1, "east")), Some((1, "east")), Some((1, "west"))]);
    });
}

#[test]
fn a_backlog_trips_the_breaker_though_the_core_never_runs() {
    World::script(async |world| {
        let (config, own_world) =
            (daemons::manager_config("east", "limits.event-backlog = 2"), world.clone());
        let store = Server::new("east-store".into()).connect(world, EAST, true);
        let _manager = Process::start(world, EAST, async move {
            let policy = creel_plugin_native::scheduling("capacity").unwrap();
            let ([calls, _], _hung_core) =
                creel_manager::simulation::start(config, store, secret(), policy).await.unwrap();
            serve(&own_world, &format!("{EAST}:1"), calls).await;
        });
        sleep(SECOND).await;
        for sequence in 1..=3 {
            assert!(east_manager().call::<Deliver>(delivery(sequence).into()).await.is_err());
        }
        let receipt = east_manager().call::<Deliver>(delivery(4).into()).await;
        assert!(
            matches!(&receipt, Ok(Receipt::Full(why)) if why.contains("`limits.event-backlog` is 2")),
            "{receipt:?}"
        );
        sleep(3 * SECOND).await;
        let status = east_manager().call::<GetStatus>(()).await.unwrap();
        assert!(
            status.full.is_some() && status.stalled.is_some_and(|part| part.contains("scheduler"))
        );
    });
}

#[test]
fn apps_move_by_priority_and_then_age_at_the_set_pace() {
    World::script(async |world| {
        let (daemons, routers) = start(world, "failover.moves-per-second = 1").await;
        // Here every router believes that it is elected, and each would keep the pace.
        daemons.kill(ROUTERS[1]);
        daemons
            .nodes
            .iter()
            .filter(|node| node.subcluster == "east")
            .for_each(|node| node.lose_power());
        sleep(4 * SECOND).await;
        // Their tasks could fill west, and keep the last one waiting.
        world.story().scripted.extend((1..=4).map(app));
        for (sequence, priority) in [(1, 0), (2, 5), (3, 0), (4, 9)] {
            let submission = Submission { priority: Some(priority), ..in_east(sequence) };
            routers.call::<SubmitApplication>(submission).await.unwrap();
        }

        daemons.kill(EAST);
        let started = |sequence| world.story().last_attempt(app(sequence)).is_some();
        let mut times = Vec::new();
        for (earlier, sequence) in [4, 2, 1, 3].into_iter().enumerate() {
            until(async || started(sequence)).await;
            assert_eq!((1..=4).filter(|each| started(*each)).count(), earlier + 1);
            times.push(Instant::now());
        }
        assert!((2800..3800).contains(&(times[3] - times[0]).as_millis()), "{times:?}");
    });
}
