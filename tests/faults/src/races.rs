//! Races that a storm has found, each staged by itself. A seed would stop reaching its race as
//! soon as the code changed.

use creel_model::{AppState, ErrorKind, FinalStatus, MasterExit};
use creel_protocol::calls::{
    Allocate, FinishApplicationMaster, ForceKillApplication, GetApplicationReport,
    SubmitApplication,
};
use creel_protocol::{Client, Identity, Kill};
use tokio::time::sleep;

use crate::daemons::secret;
use crate::master::Master;
use crate::script::{EAST, SECOND, app, in_east, start, until};
use crate::world::{ROUTERS, World};

#[test]
fn an_app_is_kept_if_its_retry_is_acknowledged_before_the_first_call_is_refused() {
    World::script(async |world| {
        let (daemons, routers) = start(world, "limits.active-apps = 0").await;
        let [first, second] = ROUTERS.map(|at| Client::new(at, Identity::User("ann".into())));
        let paused = daemons.pause(EAST);
        let retry = async {
            sleep(SECOND / 10).await;
            second.call::<SubmitApplication>(in_east(1)).await.unwrap();
            drop(paused);
        };
        let (original, ()) = tokio::join!(first.call::<SubmitApplication>(in_east(1)), retry);
        assert_eq!(original, Ok(()));
        sleep(SECOND).await;
        assert!(!routers.call::<GetApplicationReport>(app(1)).await.unwrap().state.is_final());
    });
}

#[test]
fn a_master_whose_verdict_came_too_late_is_not_thawed() {
    World::script(async |world| {
        let (_daemons, routers) = start(world, "").await;
        let state = async || routers.call::<GetApplicationReport>(app(1)).await.unwrap().state;
        routers.call::<SubmitApplication>(in_east(1)).await.unwrap();
        until(async || state().await == AppState::Running).await;

        world.links().cuts.push(("east".into(), "router".into()));
        until(async || world.story().last_attempt(app(1)) == Some((2, "west"))).await;
        let (diagnostics, tracking_url) = Default::default();
        let verdict =
            MasterExit { final_status: FinalStatus::Succeeded, diagnostics, tracking_url };
        let token = secret().master_token(app(1).attempt(1), creel_daemon::now());
        let delayed = Client::new(format!("{EAST}:1"), Identity::Token(token));
        assert_eq!(delayed.call::<FinishApplicationMaster>(verdict).await, Ok(false));

        world.links().cuts.clear();
        until(async || state().await == AppState::Finished).await;
        sleep(20 * SECOND).await;
    });
}

#[test]
fn a_router_that_is_behind_does_not_pass_on_a_deposed_managers_report() {
    World::script(async |world| {
        let (daemons, _) = start(world, "").await;
        let state = async |address: &str| {
            let client = Client::new(address, Identity::User("ann".into())).with_timeout(SECOND);
            client.call::<GetApplicationReport>(app(1)).await.ok().map(|report| report.state)
        };
        let first = Client::new(ROUTERS[0], Identity::User("ann".into()));
        first.call::<SubmitApplication>(in_east(1)).await.unwrap();
        until(async || state(ROUTERS[0]).await == Some(AppState::Running)).await;

        let cuts =
            ["federation-store", "east-manager-2"].map(|it| (it.to_owned(), ROUTERS[1].to_owned()));
        world.links().cuts.extend(cuts);
        let paused = daemons.pause(EAST);
        daemons.start_manager("east", 2);
        sleep(SECOND).await;
        first.call::<ForceKillApplication>(Kill { app: app(1), diagnostics: None }).await.unwrap();
        until(async || state(ROUTERS[0]).await == Some(AppState::Killed)).await;

        drop(paused);
        assert_eq!(state(&format!("{EAST}:1")).await, Some(AppState::Running));
        assert_eq!(state(ROUTERS[1]).await, None);
    });
}

#[test]
fn a_deposed_manager_neither_repeats_a_reply_nor_refuses_its_successors_master() {
    for response_id in [0, 7] {
        World::script(async |world| {
            let (daemons, routers) = start(world, "").await;
            world.story().scripted.insert(app(1));
            routers.call::<SubmitApplication>(in_east(1)).await.unwrap();
            until(async || world.story().last_attempt(app(1)).is_some()).await;
            let mut master = Master::new(world, app(1).attempt(1));
            master.register().await.unwrap();
            master.beat(Default::default()).await.unwrap();

            let paused = daemons.pause(EAST);
            daemons.start_manager("east", 2);
            sleep(SECOND).await;
            master.register().await.unwrap();
            drop(paused);
            let token = secret().master_token(app(1).attempt(1), creel_daemon::now());
            let deposed = Client::new(format!("{EAST}:1"), Identity::Token(token));
            let call = creel_model::Allocate { response_id, ..Default::default() };
            let reply = deposed.call::<Allocate>(call).await;
            assert_eq!(reply.unwrap_err().kind, ErrorKind::Unavailable);
        });
    }
}
