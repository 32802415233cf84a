//! The federation as one cluster. A subcluster that is away is left out of lists, but its apps
//! stay in them, as last known.

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{
    AppFilter, AppId, AppReport, ClusterMetrics, ErrorKind, NodeReport, NodeState, QueueReport,
    YarnError,
};
use creel_protocol::calls::{
    GetApplicationReport, GetApplications, GetClusterMetrics, GetClusterNodes,
};
use creel_protocol::{Caller, Method};
use futures_util::future::join_all;

use crate::Router;
use crate::home::Stage;
use crate::member::Member;

impl Router {
    /// The answers of those members that give one.
    async fn gather<M: Method>(
        &self,
        caller: &Caller,
        request: M::Request,
    ) -> Vec<(&Member, M::Response)>
    where
        M::Request: Clone,
    {
        let calls: Vec<_> = self
            .members
            .values()
            .map(|member| member.relay::<M>(caller, request.clone()))
            .collect();
        let answers = self.members.values().zip(join_all(calls).await);
        answers.filter_map(|(member, answer)| Some((member, answer.ok()?))).collect()
    }

    pub(crate) async fn home_of(&self, id: AppId) -> Result<&Member, YarnError> {
        if let Some(home) = self.homes.get(id) {
            return self.member(&home.subcluster);
        }
        // A manager may remember an app for longer than the router does.
        let found = self.gather::<GetApplicationReport>(&Caller::Daemon, id).await.pop();
        found
            .map(|(member, _)| member)
            .ok_or_else(|| ErrorKind::AppNotFound.because(format!("there is no application {id}")))
    }

    /// An app's subcluster and report. `Unavailable` if it is live and its home is away.
    pub(crate) async fn report(
        &self,
        caller: &Caller,
        id: AppId,
    ) -> Result<(String, AppReport), YarnError> {
        if let Some(home) = self.homes.get(id).filter(|home| home.stage != Stage::Delivered) {
            return Ok((home.subcluster.clone(), home.last_report()));
        }
        let member = self.home_of(id).await?;
        Ok((member.name.clone(), member.relay::<GetApplicationReport>(caller, id).await?))
    }

    /// Newest first, each with its subcluster.
    pub(crate) async fn apps(
        &self,
        caller: &Caller,
        filter: AppFilter,
    ) -> Vec<(String, AppReport)> {
        let answers = self.gather::<GetApplications>(caller, filter.clone()).await;
        let answered: BTreeSet<_> = answers.iter().map(|(member, _)| &member.name).collect();
        let unconfirmed = self.homes.matching(|home| {
            (home.stage != Stage::Delivered || !answered.contains(&home.subcluster))
                && filter.matches(&home.report)
        });
        let mut apps = BTreeMap::new();
        for (member, reports) in answers {
            apps.extend(
                reports.into_iter().map(|report| (report.id, (member.name.clone(), report))),
            );
        }
        for home in unconfirmed {
            apps.entry(home.report.id)
                .or_insert_with(|| (home.subcluster.clone(), home.last_report()));
        }
        apps.into_values().rev().take(filter.limit.unwrap_or(usize::MAX)).collect()
    }

    pub(crate) async fn nodes(&self, states: BTreeSet<NodeState>) -> Vec<(&str, NodeReport)> {
        let mut nodes = Vec::new();
        for (member, reports) in self.gather::<GetClusterNodes>(&Caller::Daemon, states).await {
            nodes.extend(reports.into_iter().map(|report| (member.name.as_str(), report)));
        }
        nodes
    }

    pub(crate) async fn cluster_metrics(&self) -> ClusterMetrics {
        let mut total = ClusterMetrics::default();
        for (_, counts) in self.gather::<GetClusterMetrics>(&Caller::Daemon, ()).await {
            total.active += counts.active;
            total.unhealthy += counts.unhealthy;
            total.decommissioning += counts.decommissioning;
            total.decommissioned += counts.decommissioned;
            total.lost += counts.lost;
            total.rebooted += counts.rebooted;
            total.shutdown += counts.shutdown;
        }
        total
    }

    pub(crate) fn node_labels(&self) -> BTreeMap<String, bool> {
        self.members
            .values()
            .flat_map(|member| member.contact().status.node_labels.clone())
            .collect()
    }

    pub(crate) fn resource_names(&self) -> Vec<String> {
        let mut seen = BTreeSet::new();
        let names =
            self.members.values().flat_map(|member| member.contact().status.resource_names.clone());
        names.filter(|name| seen.insert(name.clone())).collect()
    }

    /// Queues of one path count as one, and each subcluster's shares weigh as much as its memory.
    pub(crate) async fn queues(&self) -> Vec<QueueReport> {
        self.poll_present_members().await;
        let present = self.members.values().filter(|member| member.is_present());
        let statuses: Vec<_> = present.map(|member| member.contact().status.clone()).collect();
        let total: u64 = statuses.iter().map(|status| status.capacity.memory_mb.max(1)).sum();
        let mut merged = BTreeMap::<String, QueueReport>::new();
        for status in &statuses {
            let weight = status.capacity.memory_mb.max(1) as f64 / total as f64;
            for mut queue in status.queues.iter().cloned() {
                queue.guaranteed_share *= weight;
                queue.maximum_share *= weight;
                merged
                    .entry(queue.path.clone())
                    .and_modify(|sum| add_queue(sum, &queue))
                    .or_insert(queue);
            }
        }
        merged.into_values().collect()
    }

    /// Freshens the members' statuses, without waiting on those that are away.
    pub(crate) async fn poll_present_members(&self) {
        let polls: Vec<_> =
            self.members.values().filter(|member| member.is_present()).map(Member::poll).collect();
        join_all(polls).await;
    }
}

fn add_queue(sum: &mut QueueReport, queue: &QueueReport) {
    sum.leaf &= queue.leaf;
    sum.state = sum.state.min(queue.state);
    sum.guaranteed_share += queue.guaranteed_share;
    sum.maximum_share += queue.maximum_share;
    sum.guaranteed += &queue.guaranteed;
    sum.maximum += &queue.maximum;
    sum.maximum_allocation = sum.maximum_allocation.clone().max_each(&queue.maximum_allocation);
    sum.used += &queue.used;
    sum.reserved += &queue.reserved;
    sum.pending += &queue.pending;
    sum.containers += queue.containers;
    sum.reserved_containers += queue.reserved_containers;
    sum.pending_containers += queue.pending_containers;
    sum.running_apps += queue.running_apps;
    sum.pending_apps += queue.pending_apps;
    sum.active_users += queue.active_users;
    sum.labels.extend(queue.labels.iter().cloned());
    sum.preemptable |= queue.preemptable;
}
