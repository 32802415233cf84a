//! Turns the host's calls, each with many rows, into calls of a policy, each with one.

use std::cell::RefCell;

use super::{
    AppFacts, AskRow, Cluster, NodeFacts, NodeRow, QueueFacts, Row, Scheduling, VictimRow,
};
use crate::Instance;
use crate::bindings::scheduling::exports::creel::plugin::scheduling::{Guest, Interests};

thread_local! {
    static CLUSTER: RefCell<Cluster> = RefCell::default();
}

impl<P: Scheduling> Instance<P> {
    fn answer_each<const WIDTH: usize, T>(
        now: f64,
        rows: &[f64],
        answer: impl Fn(&mut P, &Cluster, &[f64; WIDTH]) -> T,
    ) -> Vec<T> {
        CLUSTER.with_borrow_mut(|cluster| {
            cluster.now = now;
            let (rows, _) = rows.as_chunks();
            Self::with(|policy| rows.iter().map(|row| answer(policy, cluster, row)).collect())
        })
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

    fn keys(now: f64, rows: Vec<f64>) -> Vec<f64> {
        Self::answer_each(now, &rows, |policy, cluster, row| policy.key(cluster, &Row::read(row)))
            .into_flattened()
    }

    fn score_nodes(now: f64, ask: Vec<f64>, nodes: Vec<f64>) -> Vec<f64> {
        let ask = AskRow::read(ask.first_chunk().expect("the host sends a whole ask"));
        Self::answer_each(now, &nodes, |policy, cluster, node| {
            policy.score_node(cluster, &ask, &NodeRow::read(node))
        })
    }

    fn score_victims(now: f64, queue: u32, victims: Vec<f64>) -> Vec<f64> {
        Self::answer_each(now, &victims, |policy, cluster, victim| {
            policy.score_victim(cluster, queue, &VictimRow::read(victim))
        })
    }
}
