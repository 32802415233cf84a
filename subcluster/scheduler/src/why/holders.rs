//! Who holds what an app is waiting for.

use crate::Scheduler;
use crate::state::{App, PartitionIx, Quantity, QueueIx, Stage, ordered};

/// How many holders are named.
const NAMED: usize = 3;

/// The first few of `count` names, and how many more there are.
fn list(names: impl Iterator<Item = String>, count: usize) -> String {
    let named = names.take(NAMED).collect::<Vec<_>>().join(", ");
    match count {
        0 => "nobody".into(),
        1..=NAMED => named,
        _ => format!("{named} and {} more", count - NAMED),
    }
}

impl Scheduler {
    /// The users of a leaf or the children of a parent, those who hold the most first.
    pub(super) fn holders(&self, queue: QueueIx, at: PartitionIx) -> String {
        let used = |queue: QueueIx| self.tree.queues[queue].lanes[at].usage.used;
        let queue = &self.tree.queues[queue];
        if let [only] = queue.children[..] {
            return self.holders(only, at);
        }
        let users =
            queue.users.iter().map(|(name, user)| ("user", name, self.user_used(*user, at)));
        let children = queue.children.iter();
        let children = children.map(|it| ("queue", &self.tree.queues[*it].spec.path, used(*it)));
        let mut holders: Vec<_> =
            users.chain(children).filter(|it| it.2 != Quantity::ZERO).collect();
        let scale = &self.cluster.partitions[at].scale;
        holders.sort_by_cached_key(|(.., held)| ordered(-scale.dominant(*held)));
        let names = holders
            .iter()
            .map(|(kind, name, held)| format!("{kind} {name} with {}", self.show(*held)));
        list(names, holders.len())
    }

    /// Some of the `count` apps below `queue` that have reached `stage` and are `counted`.
    pub(super) fn apps_below(
        &self,
        queue: QueueIx,
        stage: Stage,
        count: u32,
        counted: impl Fn(&App) -> bool,
    ) -> String {
        let mut stack = vec![queue];
        let busy = std::iter::from_fn(|| {
            let queue = &self.tree.queues[stack.pop()?];
            stack.extend(queue.children.iter().filter(|it| self.tree.queues[**it].runnable > 0));
            Some(queue)
        });
        let apps = busy.flat_map(|queue| {
            let unstarted = queue.unstarted.lines().flatten().map(|turn| turn.app);
            queue.started.iter().copied().chain(unstarted).map(|app| &self.apps[app])
        });
        let apps = apps.filter(|app| app.stage >= stage && counted(app)).take(count as usize);
        list(apps.map(|app| format!("{} of {}", app.id, app.owner())), count as usize)
    }
}
