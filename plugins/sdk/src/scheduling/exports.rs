//! Turns the host's calls, each with many rows, into calls of a policy, each with one.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;

use super::{
    AppFacts, AskRow, Cluster, Key, NodeFacts, NodeRow, QueueFacts, Row, Scheduling, VictimRow,
};
use crate::Instance;
use crate::bindings::scheduling::exports::creel::plugin::scheduling::{Guest, Interests};

thread_local! {
    static CLUSTER: RefCell<Cluster> = RefCell::default();
    static STANDING_ROWS: Cell<*mut f64> = const { Cell::new(ptr::null_mut()) };
    static KEYS: RefCell<Vec<Key>> = const { RefCell::new(Vec::new()) };
    /// The address and the length of `KEYS`, as a list of numbers.
    static REPLY: Cell<[usize; 2]> = const { Cell::new([0; 2]) };
}

impl<P: Scheduling> Instance<P> {
    /// The export that lets the host call this module without its component. It makes a list that
    /// the host may fill again for each call of `keys`.
    pub fn standing_rows(len: usize) -> *mut f64 {
        STANDING_ROWS.set(ManuallyDrop::new(Vec::with_capacity(len)).as_mut_ptr());
        STANDING_ROWS.get()
    }

    /// The export that every placement calls. Generated code would allocate each reply, and need
    /// another call to free it. This one stands until the next.
    ///
    /// # Safety
    /// `rows` has `len` numbers. It is the standing list, or else was allocated for this call.
    pub unsafe fn keys(now: f64, rows: *mut f64, len: usize) -> *const [usize; 2] {
        // SAFETY: as the caller promises.
        let list = unsafe { std::slice::from_raw_parts(rows, len) };
        KEYS.with_borrow_mut(|keys| {
            keys.clear();
            Self::answer_each(now, list, keys, |policy, cluster, row| {
                policy.key(cluster, &Row::read(row))
            });
            REPLY.set([keys.as_ptr().expose_provenance(), keys.as_flattened().len()]);
        });
        if rows != STANDING_ROWS.get() {
            // SAFETY: likewise.
            drop(unsafe { Vec::from_raw_parts(rows, len, len) });
        }
        REPLY.with(Cell::as_ptr)
    }

    fn score_each<const WIDTH: usize>(
        now: f64,
        rows: &[f64],
        score: impl Fn(&mut P, &Cluster, &[f64; WIDTH]) -> f64,
    ) -> Vec<f64> {
        let mut scores = Vec::new();
        Self::answer_each(now, rows, &mut scores, score);
        scores
    }

    fn answer_each<const WIDTH: usize, T>(
        now: f64,
        rows: &[f64],
        answers: &mut Vec<T>,
        answer: impl Fn(&mut P, &Cluster, &[f64; WIDTH]) -> T,
    ) {
        CLUSTER.with_borrow_mut(|cluster| {
            cluster.now = now;
            let rows = rows.as_chunks().0.iter();
            Self::with(|policy| answers.extend(rows.map(|row| answer(policy, cluster, row))));
        });
    }
}

fn learn<T>(facts: Vec<T>, add: fn(&mut Cluster, T)) {
    CLUSTER.with_borrow_mut(|cluster| facts.into_iter().for_each(|fact| add(cluster, fact)));
}

impl<P: Scheduling> Guest for Instance<P> {
    fn get_interests() -> Interests {
        let wanted = Self::with(|policy| policy.interests());
        Interests {
            reads_apps: wanted.reads_apps,
            scores_nodes: wanted.scores_nodes,
            scores_victims: wanted.scores_victims,
            rekey_every_ms: wanted.rekey_every.map(|period| period.as_millis() as u64),
        }
    }

    fn describe_queues(queues: Vec<QueueFacts>) {
        learn(queues, Cluster::add_queue);
    }

    fn describe_apps(apps: Vec<AppFacts>) {
        learn(apps, Cluster::add_app);
    }

    fn describe_nodes(nodes: Vec<NodeFacts>) {
        learn(nodes, Cluster::add_node);
    }

    fn score_nodes(now: f64, ask: Vec<f64>, nodes: Vec<f64>) -> Vec<f64> {
        let ask = AskRow::read(ask.first_chunk().expect("the host sends a whole ask"));
        Self::score_each(now, &nodes, |policy, cluster, node| {
            policy.score_node(cluster, &ask, &NodeRow::read(node))
        })
    }

    fn score_victims(now: f64, queue: u32, victims: Vec<f64>) -> Vec<f64> {
        Self::score_each(now, &victims, |policy, cluster, victim| {
            policy.score_victim(cluster, queue, &VictimRow::read(victim))
        })
    }
}
