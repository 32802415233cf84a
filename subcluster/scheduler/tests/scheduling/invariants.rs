//! What holds after any sequence of events. `Lab::settle` audits the books after each.

use std::collections::BTreeMap;

use creel_model::{AppId, Ask, NodeId, Resource};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::lab::{Lab, app, at, gang, gb, labelled, managed, node_id};

const LEAVES: [&str; 3] = ["root.p.a", "root.p.b", "root.c"];
const TREE: &str = "root.p = { maximum = '70%', a.maximum = '50%', b = {} }\nroot.c.order = 'fair'";
const PLAIN: [&str; 2] = ["scheduler = 'capacity'", "scheduler = 'fair'"];
const ELABORATE: [&str; 3] = [
    "preemption = true\nshared-labels = ['x']\nam-share = 0.3\nminimum-user-limit-percent = 30\nuser-limit-factor = 2",
    "preemption = true\ncalculator = 'memory'\nmax-running-apps-per-user = 2",
    "scheduler = 'fair'\npreemption = true\nfair-share-timeout = '2s'\nam-share = 0.5",
];

#[derive(Clone, Debug)]
enum Event {
    Submit { leaf: usize, user: u8, managed: bool, gang: bool },
    Ask { app: usize, priority: i32, count: u32, size: Resource },
    Complete(usize),
    Finish(usize),
    AddNode { gigabytes: u64, vcores: u64, labelled: bool },
    Wait(u64),
    AskNear { app: usize, node: usize, relax: bool },
    AskLabel(usize),
    Blacklist { app: usize, node: usize },
    Move { app: usize, leaf: usize },
    SetUsable(usize, bool),
    RemoveNode(usize),
    Refresh,
}

/// With `plain`, any node will do for any ask, and no usage comes but by a grant.
fn events(plain: bool) -> impl Strategy<Value = Vec<Event>> {
    let (pick, flag) =
        (|| 0..99_usize, move |odds| prop::bool::weighted(if plain { 0.0 } else { odds }));
    let size = (1..6_u64, 1..4_u64)
        .prop_map(|(gigabytes, vcores)| Resource::new(gigabytes * 1024, vcores));
    let rare = u32::from(!plain);
    let choices = vec![
        (
            4,
            (0..3_usize, 0..3_u8, flag(0.5), flag(0.2))
                .prop_map(|(leaf, user, managed, gang)| Event::Submit { leaf, user, managed, gang })
                .boxed(),
        ),
        (
            8,
            (pick(), 0..2, 0..8_u32, size)
                .prop_map(|(app, priority, count, size)| Event::Ask { app, priority, count, size })
                .boxed(),
        ),
        (8, pick().prop_map(Event::Complete).boxed()),
        (1, pick().prop_map(Event::Finish).boxed()),
        (
            1,
            (2..9_u64, 1..9_u64, flag(0.3))
                .prop_map(|(gigabytes, vcores, labelled)| Event::AddNode {
                    gigabytes,
                    vcores,
                    labelled,
                })
                .boxed(),
        ),
        (2, (1..30_u64).prop_map(Event::Wait).boxed()),
        (1, Just(Event::Refresh).boxed()),
        (
            rare,
            (pick(), 0..6_usize, flag(0.7))
                .prop_map(|(app, node, relax)| Event::AskNear { app, node, relax })
                .boxed(),
        ),
        (rare, pick().prop_map(Event::AskLabel).boxed()),
        (rare, (pick(), 0..6_usize).prop_map(|(app, node)| Event::Blacklist { app, node }).boxed()),
        (rare, (pick(), 0..3_usize).prop_map(|(app, leaf)| Event::Move { app, leaf }).boxed()),
        (
            rare,
            (0..6_usize, flag(0.5))
                .prop_map(|(node, usable)| Event::SetUsable(node, usable))
                .boxed(),
        ),
        (rare, (0..6_usize).prop_map(Event::RemoveNode).boxed()),
    ];
    let choices = choices.into_iter().filter(|(weight, _)| *weight > 0);
    prop::collection::vec(prop::strategy::Union::new_weighted(choices.collect()), 1..120)
}

/// A lab, and its own record of what it was told.
struct World {
    lab: Lab,
    nodes: BTreeMap<NodeId, Resource>,
    apps: Vec<(AppId, &'static str)>,
    /// Each request's size, and how many it still wants.
    asks: BTreeMap<(AppId, i32), (Resource, u32)>,
}

impl World {
    fn new(settings: &str) -> Self {
        let lab = Lab::new(&format!("{TREE}\n{settings}"));
        let mut world =
            Self { lab, nodes: BTreeMap::new(), apps: Vec::new(), asks: BTreeMap::new() };
        (0..3)
            .for_each(|_| world.play(Event::AddNode { gigabytes: 8, vcores: 6, labelled: false }));
        world
    }

    fn play(&mut self, event: Event) {
        let before: Vec<_> = self.lab.running.iter().map(|grant| grant.id).collect();
        self.apply(event);
        self.lab.settle();
        for grant in self.lab.running.iter().filter(|grant| !before.contains(&grant.id)) {
            self.asks
                .entry((grant.id.app(), grant.priority))
                .and_modify(|it| it.1 = it.1.saturating_sub(1));
        }
    }

    /// Refused asks and moves are part of the game.
    fn apply(&mut self, event: Event) -> Option<()> {
        let (now, lab) = (self.lab.now, &mut self.lab);
        let pick = |number: usize| self.apps.get(number % self.apps.len().max(1)).map(|it| it.0);
        match event {
            Event::Submit { leaf, user, managed: has_master, gang: is_gang } => {
                let (user, leaf) = (format!("u{user}"), LEAVES[leaf]);
                let spec = if has_master { managed(&user, leaf, gb(1)) } else { app(&user, leaf) };
                self.apps.push((lab.admit(if is_gang { gang(spec) } else { spec }).ok()?.0, leaf));
            }
            Event::Ask { app, priority, count, size } => {
                lab.try_asks(pick(app)?, &[Ask { priority, ..Ask::anywhere(size.clone(), count) }])
                    .ok()?;
                self.asks.insert((pick(app)?, priority), (size, count));
            }
            Event::Complete(number) => {
                let grant = lab.running.get(number % lab.running.len().max(1))?;
                lab.release(Some(grant).filter(|grant| !grant.is_master)?.id);
            }
            Event::Finish(app) => {
                let id = pick(app)?;
                lab.finish(id);
                self.apps.retain(|app| app.0 != id);
                self.asks.retain(|(app, _), _| *app != id);
            }
            Event::AddNode { gigabytes, vcores, labelled } => {
                let capacity = Resource::new(gigabytes * 1024, vcores);
                lab.try_node(capacity.clone(), "/r", labelled.then_some("x")).unwrap();
                self.nodes.insert(node_id(self.nodes.len()), capacity);
            }
            Event::Wait(seconds) => lab.wait(seconds),
            Event::AskNear { app, node, relax } => {
                let any = Ask { relax_locality: relax, ..Ask::anywhere(gb(2), 2) };
                lab.try_asks(pick(app)?, &[at(&node_id(node).host, 1), at("/r", 1), any]).ok()?;
            }
            Event::AskLabel(app) => lab.try_asks(pick(app)?, &[labelled("x", 3)]).ok()?,
            Event::Blacklist { app, node } => {
                lab.blacklist(pick(app)?, &[&node_id(node).host], &[])
            }
            Event::Move { app, leaf } => {
                drop(lab.scheduler.move_app(pick(app)?, LEAVES[leaf], now))
            }
            Event::SetUsable(node, usable) => {
                lab.scheduler.set_node_usable(&node_id(node), usable, now)
            }
            Event::RemoveNode(node) => {
                let lost = lab.running.iter().filter(|grant| grant.node == node_id(node));
                lost.map(|grant| grant.id)
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|id| lab.release(id));
                lab.scheduler.remove_node(&node_id(node), now);
            }
            Event::Refresh => lab.refresh(""),
        }
        Some(())
    }

    /// What each node has free.
    fn free(&self) -> BTreeMap<NodeId, Resource> {
        let mut free = self.nodes.clone();
        for grant in &self.lab.running {
            let room = free.get_mut(&grant.node).unwrap();
            let vcores = if self.lab.scheduler.counts_vcores() { grant.size.vcores } else { 0 };
            let size = Resource::new(grant.size.memory_mb, vcores);
            assert!(size.fits_in(room), "{} is overcommitted", grant.node);
            *room -= &size;
        }
        free
    }

    /// An ask that some node and every maximum have room for.
    fn placeable(&self) -> Option<AppId> {
        let (free, reports) = (self.free(), self.lab.scheduler.queue_reports());
        let placeable = self.asks.iter().find(|((id, _), (size, count))| {
            let leaf = self.apps.iter().find(|app| app.0 == *id).unwrap().1;
            let allowed =
                reports.iter().filter(|queue| leaf.starts_with(&queue.path)).all(|queue| {
                    let mut after = queue.used.clone();
                    after += size;
                    after.fits_in(&queue.maximum)
                });
            *count > 0 && allowed && free.values().any(|room| size.fits_in(room))
        });
        placeable.map(|((app, _), _)| *app)
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 96, max_shrink_iters: 300, ..Default::default()
    })]

    #[test]
    fn maxima_hold_and_what_fits_is_placed_unless_a_larger_ask_keeps_the_space(
        settings in prop::sample::select(&PLAIN[..]),
        events in events(true),
    ) {
        let mut world = World::new(settings);
        for event in events {
            world.play(event);
            world.play(Event::Wait(1));
            for queue in world.lab.scheduler.queue_reports() {
                prop_assert!(queue.used.fits_in(&queue.maximum), "{queue:?}");
            }
            if let Some(app) = world.placeable() {
                let (why, root) = (world.lab.why(app), world.lab.queue("root"));
                let waiting: Vec<_> = world.asks.values().filter(|(_, count)| *count > 0).collect();
                let held = settings == PLAIN[0] && waiting.len() > 1 && why.reason != "next-in-line";
                prop_assert!(root.reserved_containers > 0 || held, "{why:?}");
            }
        }
    }

    #[test]
    fn books_balance_and_every_wait_has_a_cause(
        settings in prop::sample::select(&ELABORATE[..]),
        events in events(false),
    ) {
        let mut world = World::new(settings);
        for event in events {
            world.play(event);
            world.play(Event::Wait(1));
            world.free();
            prop_assert_eq!(world.lab.queue("root").containers as usize, world.lab.running.len());
            for (app, _) in &world.apps {
                let why = world.lab.scheduler.why(*app, world.lab.now);
                prop_assert!(why.as_ref().is_none_or(|why| why.reason != "next-in-line"), "{app}: {why:?}");
            }
        }
        while !world.apps.is_empty() {
            world.play(Event::Finish(0));
        }
        let root = world.lab.queue("root");
        prop_assert_eq!([root.used, root.reserved, root.pending], [(); 3].map(|()| Resource::default()));
    }
}
