//! Seeded workloads: a queue tree, and what then happens to the cluster.

use std::fmt;

use creel_model::Resource;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::queue_files;

#[derive(Clone, Copy)]
pub enum Scheduler {
    Capacity,
    Fair,
}

pub struct Workload {
    pub seed: u64,
    pub preempts: bool,
    /// By name: `yarn-site.xml`, and the scheduler's own file.
    pub files: [(&'static str, String); 2],
    pub steps: Vec<Step>,
}

pub enum Step {
    Join(Resource),
    Submit(App),
    /// By position among the apps still there.
    Kill(usize),
}

#[derive(Clone)]
pub struct App {
    pub queue: String,
    pub user: &'static str,
    /// With none, the ApplicationMaster is unmanaged.
    pub master: Option<Resource>,
    /// How many containers it wants to hold, for ever.
    pub tasks: u32,
    pub size: Resource,
}

pub struct Queue {
    pub path: String,
    pub children: Vec<Queue>,
}

pub struct Dice(StdRng);

impl Dice {
    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.0).expect("a choice").clone()
    }

    pub fn roll(&mut self, from: u32, to: u32) -> u32 {
        self.0.random_range(from..=to)
    }
}

impl Workload {
    /// Some apps wait for the first nodes, and so compete from the start. Others arrive at a full
    /// cluster. Then some leave, and their room is shared out.
    pub fn new(scheduler: Scheduler, preempts: bool, seed: u64) -> Self {
        let dice = &mut Dice(StdRng::seed_from_u64(seed));
        let root = Queue::random("root", dice);
        let files = match scheduler {
            Scheduler::Capacity => queue_files::capacity(&root, preempts, dice),
            Scheduler::Fair => queue_files::fair(&root, preempts, dice),
        };
        let leaves = root.leaves();
        let sizes = dice.pick(&[&[(1, 1)][..], &[(2, 1)], &[(1, 1), (2, 1)], &[(1, 2), (2, 1)]]);
        // With mixed sizes, Hadoop's preemption may never come to rest, or may free
        // scraps that the starved app cannot use. Creel clears a node for that app instead.
        let sizes = if preempts { &sizes[..1] } else { sizes };
        // CapacityScheduler charges an unmanaged master to the AM limit, and never counts its user
        // as active if it asks while that limit holds it back. Creel departs from both.
        let may_be_unmanaged = matches!(scheduler, Scheduler::Fair);
        // FairScheduler takes from apps above their share in the order of a hash table. Its result
        // is settled only if no app leaves part of its share for the others.
        let greedy = preempts && matches!(scheduler, Scheduler::Fair);
        let submit = |dice: &mut Dice| {
            let (gib, vcores) = dice.pick(sizes);
            Step::Submit(App {
                queue: dice.pick(&leaves).into(),
                user: dice.pick(&["ann", "bob", "cy"]),
                master: (dice.roll(0, 1) == 0 || !may_be_unmanaged)
                    .then(|| Resource::new(gib << 10, 1)),
                tasks: if greedy { 200 } else { dice.pick(&[6, 15, 40, 200]) },
                size: Resource::new(gib << 10, vcores),
            })
        };
        let node = || Step::Join(Resource::new(40 << 10, 48));

        let mut steps = Vec::from_iter((0..3).map(|_| submit(dice)));
        steps.extend([node(), node()]);
        steps.extend((0..4).map(|_| submit(dice)));
        steps.push(node());
        steps.extend((0..2).map(|_| Step::Kill(dice.roll(0, 3) as usize)));
        Self { seed, preempts, files, steps }
    }
}

impl Queue {
    fn random(path: &str, dice: &mut Dice) -> Self {
        let count = match path.matches('.').count() {
            0 => dice.roll(2, 3),
            1 => dice.pick(&[0, 0, 2]),
            _ => 0,
        };
        let children =
            ('a'..).take(count as usize).map(|name| Self::random(&format!("{path}.{name}"), dice));
        Self { path: path.into(), children: children.collect() }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('.').next().unwrap_or_default()
    }

    fn leaves(&self) -> Vec<&str> {
        if self.children.is_empty() {
            return vec![&self.path];
        }
        self.children.iter().flat_map(Self::leaves).collect()
    }
}

impl fmt::Display for Workload {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|(name, text)| writeln!(f, "--- {name}\n{text}"))
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Join(capacity) => write!(f, "a node joins with {capacity}"),
            Self::Submit(App { queue, user, master, tasks, size }) => {
                let master = master.as_ref().map_or("unmanaged".into(), Resource::to_string);
                write!(f, "{user} submits to {queue}: {tasks} of {size} (master: {master})")
            }
            Self::Kill(position) => write!(f, "the app at position {position} is killed"),
        }
    }
}
