//! Recounts the books from the containers and requests themselves.

use std::collections::BTreeMap;

use crate::Scheduler;
use crate::state::{App, AppIx, Change, NodeIx, PartitionIx, Quantity, QueueIx, Usage};

fn check<T: PartialEq + std::fmt::Debug>(
    what: impl Fn() -> String,
    books: T,
    recount: T,
) -> Result<(), String> {
    if books == recount {
        Ok(())
    } else {
        Err(format!("{}: the books say {books:?}, a recount {recount:?}", what()))
    }
}

impl Scheduler {
    /// Checks that resources are conserved and no node is overcommitted. It visits every
    /// container, so it is for tests and simulations.
    pub fn audit(&self) -> Result<(), String> {
        let mut queues = BTreeMap::<(QueueIx, PartitionIx), Usage>::new();
        for (index, app) in self.apps.iter() {
            for (at, lane) in app.lanes.iter() {
                check(|| app.id.to_string(), lane.usage, self.recount(index, app, at))?;
                for (queue, _) in self.tree.lineage(app.queue) {
                    *queues.entry((queue, at)).or_default() += &lane.usage;
                }
            }
        }
        for (index, queue) in self.tree.queues.iter() {
            let path = || queue.spec.path.clone();
            for (at, lane) in queue.lanes.iter() {
                check(path, lane.usage, queues.remove(&(index, at)).unwrap_or_default())?;
                let users = |active_only: bool| {
                    let users = queue.users.values().copied();
                    let users =
                        users.filter(|user| !active_only || self.tree.users[*user].asking > 0);
                    users.map(|user| self.user_used(user, at)).sum::<Quantity>()
                };
                if queue.limits_users {
                    let scale = &self.cluster.partitions[at].scale;
                    for user in queue.users.values().map(|it| &self.tree.users[*it].lanes[at]) {
                        check(path, user.share, scale.dominant(user.used))?;
                    }
                    check(path, (lane.usage.used, lane.active_used), (users(false), users(true)))?;
                }
            }
        }
        self.audit_nodes()
    }

    fn recount(&self, index: AppIx, app: &App, at: PartitionIx) -> Usage {
        let here = app.containers().filter(|(_, it)| self.cluster.nodes[it.node].partition == at);
        let containers = here.map(|(_, it)| Change::container(it.size, it.is_master));
        let requests = || app.requests.iter().filter(|request| request.partition == at);
        let reserved = requests().flat_map(|request| &request.reserved);
        let reserved = reserved.filter_map(|node| self.cluster.nodes[*node].reservation);
        let reserved = reserved.filter(|it| it.app == index).map(|it| Change::reservation(it.size));
        let mut usage = Usage::default();
        containers
            .chain(requests().map(|it| it.demand()))
            .chain(reserved)
            .for_each(|it| usage += &it);
        usage
    }

    fn audit_nodes(&self) -> Result<(), String> {
        let mut nodes = BTreeMap::<NodeIx, Usage>::new();
        for (_, container) in self.apps.iter().flat_map(|(_, app)| app.containers()) {
            *nodes.entry(container.node).or_default() +=
                &Change::container(container.size, container.is_master);
        }
        let mut totals = BTreeMap::<PartitionIx, Quantity>::new();
        for (index, node) in self.cluster.nodes.iter() {
            let usage = nodes.remove(&index).unwrap_or_default();
            let books = (node.used, node.masters, i64::from(node.containers));
            check(|| node.id.to_string(), books, (usage.used, usage.masters, usage.containers))?;
            if !node.excused && !self.cluster.calculator.fits(node.used, node.capacity) {
                return Err(format!("{} is overcommitted: {:?}", node.id, node.used));
            }
            *totals.entry(node.partition).or_default() += node.contribution();
        }
        self.cluster.partitions.iter().try_for_each(|(at, partition)| {
            let what = || format!("the nodes labelled {:?}", partition.label);
            check(what, partition.total, totals.remove(&at).unwrap_or_default())
        })
    }
}
