//! Tells the policy of queues, apps and nodes before a row names them.

use std::time::Duration;

use creel_policy::scheduling::{AppFacts, NodeFacts, Ordering, QueueFacts};
use creel_queues::Order;

use super::BATCH;
use crate::Scheduler;
use crate::state::{AppIx, NodeIx, QueueIx};

/// Keys are not asked for again more often than this, whatever the policy says.
const MIN_REKEY_PERIOD: Duration = Duration::from_millis(100);

impl Scheduler {
    /// Tells the policy of queues that it does not know, and lets its keys age.
    pub(crate) fn brief_policy(&mut self) {
        let (advisor, now) = (&mut self.advisor, self.now);
        let generation = advisor.generation;
        if advisor.retry_at().is_some_and(|time| time <= now) {
            advisor.start_afresh();
        }
        let aged = advisor.rekey_every.is_some_and(|period| now - advisor.rekeyed_at >= period);
        if aged && !self.outdated.has_backlog() {
            advisor.rekeyed_at = now;
            advisor.outdate_keys();
        }
        let reordered = !advisor.briefed || advisor.generation != generation;
        if !std::mem::replace(&mut advisor.briefed, true) {
            self.describe_queues();
        }
        if reordered {
            self.release_holds();
        }
    }

    fn describe_queues(&mut self) {
        let mut queues = self.tree.parents_first();
        queues.retain(|queue| self.tree.queues[*queue].described_in != self.advisor.session);
        let facts: Vec<_> = queues.iter().map(|queue| self.queue_facts(*queue)).collect();
        let mut interests = Vec::new();
        self.advisor.consult(self.now, |policy| {
            facts.chunks(BATCH).try_for_each(|batch| policy.describe_queues(batch))?;
            interests.extend(queues.iter().map(|queue| policy.interests(queue.0)));
            Ok(true)
        });
        for (queue, interests) in queues.into_iter().zip(interests) {
            let (queue, advisor) = (&mut self.tree.queues[queue], &mut self.advisor);
            (queue.interests, queue.described_in) = (interests, advisor.session);
            advisor.reads_apps |= interests.reads_apps;
            let period = interests.rekey_every.map(|period| period.max(MIN_REKEY_PERIOD));
            advisor.rekey_every = advisor.rekey_every.into_iter().chain(period).min();
        }
    }

    fn queue_facts(&self, index: QueueIx) -> QueueFacts {
        let queue = &self.tree.queues[index];
        QueueFacts {
            id: index.0,
            parent: queue.parent.map(|parent| parent.0),
            path: queue.spec.path.clone(),
            leaf: queue.leaf,
            ordering: match queue.order {
                Order::Fifo => Ordering::Fifo,
                Order::Fair => Ordering::Fair,
                Order::Drf => Ordering::Drf,
                Order::Utilization => Ordering::Utilization,
                Order::PriorityUtilization => Ordering::PriorityUtilization,
            },
            size_based_weight: queue.spec.size_based_weight,
        }
    }

    /// Tells the policy of those among `apps` that it does not know and wants to.
    pub(crate) fn describe_apps(&mut self, apps: impl IntoIterator<Item = AppIx>) {
        let mut facts = Vec::new();
        for index in apps {
            let (app, session) = (&mut self.apps[index], self.advisor.session);
            if self.tree.queues[app.queue].interests.reads_apps
                && std::mem::replace(&mut app.described_in, session) != session
            {
                facts.push(AppFacts {
                    id: index.0,
                    queue: app.queue.0,
                    application_id: app.id.to_string(),
                    name: app.profile.spec.name.clone(),
                    user: app.owner().into(),
                    tags: app.profile.spec.tags.iter().cloned().collect(),
                    priority: app.priority,
                    submitted: app.submitted.0 as f64,
                    deadline: app.profile.deadline.map(|deadline| deadline.0 as f64),
                });
            }
        }
        for batch in facts.chunks(BATCH) {
            self.advisor.consult(self.now, |policy| policy.describe_apps(batch).map(|()| true));
        }
    }

    pub(crate) fn describe_nodes(&mut self, nodes: &[NodeIx]) {
        let mut facts = Vec::new();
        for index in nodes {
            let (node, session) = (&mut self.cluster.nodes[*index], self.advisor.session);
            if std::mem::replace(&mut node.described_in, session) != session {
                let label = &self.cluster.partitions[node.partition].label;
                facts.push(NodeFacts {
                    id: index.0,
                    host: node.id.host.to_string(),
                    rack: node.rack.to_string(),
                    label: Some(label.clone()).filter(|label| !label.is_empty()),
                });
            }
        }
        if !facts.is_empty() {
            self.advisor.consult(self.now, |policy| policy.describe_nodes(&facts).map(|()| true));
        }
    }

    #[inline]
    pub(crate) fn describe_apps_in_rows(&mut self) {
        if self.advisor.reads_apps {
            let rows = std::mem::take(&mut self.advisor.rows);
            self.describe_apps(rows.iter().filter(|row| row.is_app).map(|row| AppIx(row.id)));
            self.advisor.rows = rows;
        }
    }
}
