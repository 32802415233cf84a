//! One app that spans, with a script for its master, under one fault at a time.

use std::collections::BTreeSet;
use std::sync::Arc;

use creel_api::member::Explain;
use creel_api::views::Service;
use creel_model::{
    Allocate, Allocation, AppFilter, Ask, ContainerId, ExitStatus, Location, NodeId, Submission,
};
use creel_protocol::calls::{
    FailApplicationAttempt, ForceKillApplication, GetApplicationReport, GetApplications,
    GetContainers, SubmitApplication,
};
use creel_protocol::{Client, Identity, Kill};
use tokio::time::sleep;

use crate::client::Routers;
use crate::daemons::{Daemons, secret, status};
use crate::master::{Master, TASK};
use crate::script::{EAST, SECOND, app, in_east, start, until};
use crate::world::{ROUTERS, SPANNING, World};

const TWO_SUBCLUSTERS: &str = "federation.span = true";

struct Scene<'a> {
    world: &'a Arc<World>,
    daemons: Daemons,
    routers: Routers,
    master: Master<'a>,
}

impl<'a> Scene<'a> {
    /// A registered master in east, which has room for three of its tasks.
    async fn open(world: &'a Arc<World>, settings: &'static str, submission: Submission) -> Self {
        let (daemons, routers) = start(world, settings).await;
        world.story().scripted.insert(submission.id);
        routers.call::<SubmitApplication>(submission).await.unwrap();
        let mut scene =
            Self { world, daemons, routers, master: Master::new(world, app(1).attempt(1)) };
        scene.take_over(1).await;
        scene
    }

    /// With two tasks in west.
    async fn borrowing(world: &'a Arc<World>, mode: &str) -> Self {
        let mut submission = in_east(1);
        submission.tags.insert(format!("creel.failover={mode}"));
        let mut scene = Self::open(world, TWO_SUBCLUSTERS, submission).await;
        scene.acquire(5).await;
        assert_eq!((scene.held_in("east").len(), scene.held_in("west").len()), (3, 2));
        scene
    }

    /// Plays the master of an attempt. Returns what that inherits.
    async fn take_over(&mut self, attempt: u32) -> BTreeSet<ContainerId> {
        until(async || self.world.story().last_attempt(app(1)).is_some_and(|it| it.0 == attempt))
            .await;
        self.master = Master::new(self.world, app(1).attempt(attempt));
        let welcome = self.master.register().await.unwrap();
        let has_token = |node: &NodeId| welcome.node_tokens.iter().any(|token| token.node == *node);
        assert!(welcome.inherited_containers.iter().all(|it| has_token(&it.node)));
        welcome.inherited_containers.iter().map(|it| it.id).collect()
    }

    async fn ask(&mut self, count: u32) {
        let asks = vec![Ask::anywhere(TASK, count)];
        self.master.beat(Allocate { asks, ..Default::default() }).await.unwrap();
    }

    /// Returns once the new tasks run, and their managers know so.
    async fn acquire(&mut self, count: u32) {
        let goal = self.master.held.len() + count as usize;
        self.ask(count).await;
        self.beat_until(|it| it.master.held.len() == goal && it.all_run()).await;
        self.beat_for(4).await;
    }

    async fn beat_until(&mut self, done: impl Fn(&Self) -> bool) {
        while !done(self) {
            self.beat_for(1).await;
        }
    }

    async fn beat_for(&mut self, beats: u32) -> Allocation {
        let mut last = Allocation::default();
        for _ in 0..beats {
            last = self.master.beat(Allocate::default()).await.unwrap();
        }
        last
    }

    fn held_in(&self, subcluster: &str) -> Vec<ContainerId> {
        let held = self.master.held.iter().filter(|(_, node)| node.host.starts_with(subcluster));
        held.map(|(id, _)| *id).collect()
    }

    fn all_run(&self) -> bool {
        self.master.held.keys().all(|id| self.world.story().is_running(*id))
    }

    fn any_runs(&self, ids: &[ContainerId]) -> bool {
        ids.iter().any(|id| self.world.story().is_running(*id))
    }

    fn cut_off(&self, subcluster: &str) {
        self.world.links().cuts.push((subcluster.into(), "router".into()));
    }

    async fn why(&self) -> String {
        let home = Client::new(format!("{EAST}:1"), Identity::Token(secret().daemon_token()));
        home.call::<Explain>(app(1)).await.unwrap().unwrap().message
    }

    async fn kill_app(&self) {
        let kill = Kill { app: app(1), diagnostics: None };
        self.routers.call::<ForceKillApplication>(kill).await.unwrap();
    }

    async fn leaves_nothing(&self) {
        self.daemons.become_idle().await;
        until(async || !self.daemons.nodes.iter().any(|node| node.holds_processes())).await;
    }
}

async fn containers_in(subcluster: &str) -> Option<u32> {
    Some(status(subcluster).await?.queues[0].containers)
}

#[test]
fn the_master_and_its_readers_see_one_cluster() {
    World::script(async |world| {
        let mut scene = Scene::borrowing(world, "restart").await;
        let reply = scene.beat_for(4).await;
        assert_eq!(reply.cluster_nodes, 4);
        assert_eq!(reply.headroom.memory_mb, (3 + 8) * 1024);
        let listed = scene.routers.call::<GetApplications>(AppFilter::default()).await.unwrap();
        assert_eq!(Vec::from_iter(listed.iter().map(|app| app.usage.containers)), [6]);
        assert_eq!(scene.routers.call::<GetContainers>(app(1).attempt(1)).await.unwrap().len(), 6);
        let lender = status("west").await.unwrap();
        assert_eq!((lender.queues[0].containers, lender.running_apps), (2, 0));

        let [done, released] = scene.held_in("west")[..] else { unreachable!() };
        scene.daemons.nodes.iter().for_each(|node| node.finish(done));
        let releases = vec![released];
        scene.master.beat(Allocate { releases, ..Default::default() }).await.unwrap();
        scene.beat_for(6).await;
        let ends = BTreeSet::from_iter(scene.master.ended.iter().map(|it| (it.id, it.exit.0)));
        assert_eq!((scene.master.ended.len(), ends), (2, [(done, 0), (released, -100)].into()));
        assert_eq!((scene.any_runs(&[released]), containers_in("west").await), (false, Some(0)));

        scene.ask(9).await;
        scene.beat_for(10).await;
        assert_eq!(scene.master.held.len(), 7);
        assert!(scene.why().await.contains("No other subcluster"), "{}", scene.why().await);
        scene.kill_app().await;
        scene.leaves_nothing().await;
    });
}

#[test]
fn a_request_goes_to_its_data_and_keeps_off_its_blacklist() {
    World::script(async |world| {
        let mut scene = Scene::open(world, SPANNING, in_east(1)).await;
        let location = Location::Host("north-node-2".into());
        let asks = vec![Ask { location, ..Ask::anywhere(TASK, 1) }, Ask::anywhere(TASK, 1)];
        let blacklist_additions =
            ["west-node-1", "west-node-2", "north-node-1"].map(Into::into).into();
        scene
            .master
            .beat(Allocate { asks, blacklist_additions, ..Default::default() })
            .await
            .unwrap();
        scene.beat_until(|it| it.master.held.len() == 1).await;
        assert_eq!(scene.held_in("north-node-2").len(), 1);

        scene.ask(9).await;
        scene.beat_for(10).await;
        let counts = ["east", "north-node-2", ""].map(|place| scene.held_in(place).len());
        assert_eq!(counts, [3, 2, 5]);
    });
}

#[test]
fn an_app_stays_at_home_unless_its_queue_and_its_kind_allow() {
    let barred = "federation.span = true\nfederation.queues.root.never.subcluster = 'west'";
    let overridden = "federation.span = true\nfederation.queues.'root.default'.span = false";
    for (settings, tag) in
        [("", "x"), (barred, "x"), (overridden, "x"), (TWO_SUBCLUSTERS, "creel.gang")]
    {
        World::script(async |world| {
            let mut submission = in_east(1);
            submission.tags.insert(tag.into());
            let mut scene = Scene::open(world, settings, submission).await;
            scene.acquire(3).await;
            scene.ask(1).await;
            scene.beat_for(8).await;
            assert_eq!(scene.master.held.len(), 3, "{settings}");
            assert_eq!(status("west").await.unwrap().queues[0].running_apps, 0);
        });
    }
}

#[test]
fn either_manager_restarts_and_a_router_dies_and_the_work_goes_on() {
    World::script(async |world| {
        let mut scene = Scene::borrowing(world, "restart").await;
        for restarted in [&["west"][..], &["east"], &["east", "west"]] {
            scene.daemons.kill(ROUTERS[0]);
            restarted.iter().for_each(|name| scene.daemons.start_manager(name, 1));
            sleep(SECOND).await;
            scene.daemons.start_router(ROUTERS[0]);
            if restarted.contains(&"east") {
                scene.master.register().await.unwrap();
            }
            scene.beat_for(12).await;
            assert!(scene.master.ended.is_empty() && scene.all_run(), "{:?}", scene.master.ended);
            let report = scene.routers.call::<GetApplicationReport>(app(1)).await.unwrap();
            assert_eq!((report.usage.containers, containers_in("west").await), (6, Some(2)));
        }
        scene.acquire(2).await;
        scene.master.finish().await.unwrap();
        scene.daemons.nodes.iter().for_each(|node| node.finish(app(1).attempt(1).container(0, 1)));
        scene.leaves_nothing().await;
    });
}

#[test]
fn a_lenders_slow_store_freezes_nothing() {
    World::script(async |world| {
        let mut scene = Scene::borrowing(world, "restart").await;
        world.links().slow_store = Some("west-store");
        let tags = ["creel.subcluster=west".into()].into();
        scene.routers.call::<SubmitApplication>(Submission { tags, ..in_east(2) }).await.unwrap();
        scene.beat_for(16).await;
        assert!(scene.all_run() && scene.master.ended.is_empty());
    });
}

#[test]
fn a_container_that_ends_while_its_home_is_down_is_reported() {
    World::script(async |world| {
        let mut scene = Scene::borrowing(world, "pending-only").await;
        let done = scene.held_in("west")[0];
        scene.daemons.kill(EAST);
        scene.daemons.nodes.iter().for_each(|node| node.finish(done));
        sleep(20 * SECOND).await;
        scene.daemons.start_manager("east", 1);
        scene.master.register().await.unwrap();
        scene.beat_for(8).await;
        let ends = Vec::from_iter(scene.master.ended.iter().map(|it| (it.id, it.exit)));
        assert_eq!((ends, scene.all_run()), (vec![(done, ExitStatus::SUCCESS)], true));
    });
}

#[test]
fn a_lost_lenders_containers_are_lost_and_stop_when_it_returns() {
    World::script(async |world| {
        let mut scene = Scene::borrowing(world, "pending-only").await;
        let borrowed = scene.held_in("west");
        scene.cut_off("west");
        scene.beat_until(|it| it.master.held.len() == 3).await;
        let is_lost = |cause: &str| cause.contains("subcluster west, which is lost");
        let mut ends = scene.master.ended.iter();
        assert!(ends.all(|it| it.exit == ExitStatus::ABORTED && is_lost(&it.diagnostics)));

        // The home's successor must not take them back.
        scene.daemons.start_manager("east", 1);
        scene.master.register().await.unwrap();
        world.links().cuts.clear();
        scene.beat_until(|it| !it.any_runs(&borrowed)).await;
        scene.acquire(4).await;
    });
}

#[test]
fn an_evacuated_lender_takes_its_containers_back() {
    World::script(async |world| {
        let mut scene = Scene::borrowing(world, "restart").await;
        let borrowed = scene.held_in("west");
        scene.daemons.operator().unwrap().set_service("west", Service::Evacuated).await.unwrap();
        scene.beat_until(|it| it.master.held.len() == 3 && !it.any_runs(&borrowed)).await;
        assert!(scene.master.ended.iter().all(|it| it.diagnostics.contains("evacuated")));
    });
}

#[test]
fn a_lender_frees_a_guest_that_is_killed_while_its_home_is_lost() {
    World::script(async |world| {
        let scene = Scene::borrowing(world, "pending-only").await;
        let borrowed = scene.held_in("west");
        scene.daemons.kill(EAST);
        sleep(20 * SECOND).await;
        assert!(scene.all_run());
        scene.kill_app().await;
        until(async || !scene.any_runs(&borrowed) && containers_in("west").await == Some(0)).await;
    });
}

#[test]
fn the_next_attempt_inherits_borrowed_containers_only_if_it_asks_to() {
    for keep_containers in [true, false] {
        World::script(async |world| {
            let submission = Submission { keep_containers, ..in_east(1) };
            let mut scene = Scene::open(world, TWO_SUBCLUSTERS, submission).await;
            scene.acquire(5).await;
            let (before, borrowed) = (scene.held_in(""), scene.held_in("west"));
            scene.routers.call::<FailApplicationAttempt>(app(1).attempt(1)).await.unwrap();
            let inherited = scene.take_over(2).await;
            assert_eq!(inherited, before.into_iter().filter(|_| keep_containers).collect());
            scene.acquire(if keep_containers { 2 } else { 7 }).await;
            assert_eq!(
                (scene.any_runs(&borrowed), containers_in("west").await),
                (keep_containers, Some(4))
            );
        });
    }
}

#[test]
fn borrowed_containers_freeze_with_their_homes_lease_and_never_meet_the_next_attempt() {
    World::script(async |world| {
        let mut scene = Scene::open(world, SPANNING, in_east(1)).await;
        scene.acquire(11).await;
        let borrowed = [scene.held_in("west"), scene.held_in("north")].concat();
        scene.cut_off("east");
        sleep(2 * SECOND).await;
        assert!(!scene.any_runs(&borrowed));
        assert_eq!(containers_in("north").await, Some(4), "they are frozen, and not yet dismissed");

        scene.take_over(2).await;
        world.links().cuts.clear();
        scene.acquire(11).await;
        scene.kill_app().await;
        scene.leaves_nothing().await;
    });
}

#[test]
fn an_evacuated_app_waits_for_its_borrowed_containers_to_go() {
    World::script(async |world| {
        let mut scene = Scene::open(world, SPANNING, in_east(1)).await;
        scene.acquire(11).await;
        let before = scene.held_in("");
        world.links().cuts.push(("north-node-1".into(), "north-manager".into()));
        scene.daemons.operator().unwrap().set_service("east", Service::Evacuated).await.unwrap();
        scene.take_over(2).await;
        assert!(!scene.any_runs(&before));
    });
}
