//! Which apps should leave the subcluster that they wait in, and for where.
//!
//! A site has room for an app if the app's queue waits for nothing there, and either the site has
//! idle resources, or the queue is below its global share. The next division then makes the other
//! queues there give way, and makes it up to them elsewhere.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_model::{QueueLoad, Resource};
use creel_queues::{QueueConfig, lineage};

use crate::Site;
use crate::ledger::Ledger;

/// An app that has been moved this often stays where it is.
const MOST_MOVES: u32 = 3;
const MOST_MOVES_PER_ROUND: usize = 500;

/// An app that has not started.
pub struct Waiter<'a> {
    pub site: usize,
    /// The full path.
    pub queue: &'a str,
    pub master: &'a Resource,
}

/// By index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub waiter: usize,
    pub to: usize,
}

/// Whether an app has waited long enough in its present home. Each move doubles the patience.
pub fn is_due(waited: Duration, moves: u32, patience: Duration) -> bool {
    moves < MOST_MOVES && waited >= patience.saturating_mul(1 << moves)
}

/// `waiters` are all the apps that have not started, the most deserving first. `may_go` says
/// whether one may move to a site. `global` is the federation's queues, if they are global.
pub fn choose_moves(
    sites: &[Site],
    global: Option<&QueueConfig>,
    waiters: &[Waiter],
    may_go: impl Fn(Move) -> bool,
) -> Vec<Move> {
    let mut ledger = Ledger::open(sites, global, waiters);
    let mut prospects = BTreeMap::new();
    let mut moves = BTreeMap::new();
    // Queues that are below their global shares have the first pick of idle room.
    for must_be_owed in [true, false] {
        for (index, waiter) in waiters.iter().enumerate() {
            if moves.len() == MOST_MOVES_PER_ROUND {
                break;
            }
            if (must_be_owed && !ledger.owes(waiter)) || moves.contains_key(&index) {
                continue;
            }
            let welcoming =
                || (0..sites.len()).filter(|to| welcomes(&sites[*to], waiter)).collect();
            let targets = prospects.entry((waiter.queue, waiter.master)).or_insert_with(welcoming);
            let may_go = |to| to != waiter.site && may_go(Move { waiter: index, to });
            if let Some(to) = ledger.roomiest(waiter, targets, may_go) {
                ledger.book(waiter, to);
                moves.insert(index, Move { waiter: index, to });
            }
        }
    }
    moves.into_values().collect()
}

fn welcomes(site: &Site, waiter: &Waiter) -> bool {
    let nearest = lineage(waiter.queue).find_map(|path| Some((path, site.queue(path)?)));
    let accepts = |(path, queue): (&str, &QueueLoad)| {
        let is_clear = match path == waiter.queue {
            true => queue.leaf && queue.wanted.memory_mb <= queue.used.memory_mb,
            false => queue.creates_queues,
        };
        is_clear && !queue.stopped && site.fits(waiter.master, &queue.largest_container)
    };
    site.takes_new_apps && site.allows(waiter.queue) && nearest.is_some_and(accepts)
}
