//! The federation as one cluster. A subcluster that is away is left out of lists, but its apps
//! stay in them, as last known.

use std::collections::{BTreeMap, BTreeSet};

use creel_api::member::Status;
use creel_api::views::SubclusterState;
use creel_api::{merge_queues, merge_totals};
use creel_model::{
    AppFilter, AppId, AppReport, ClusterMetrics, ErrorKind, NodeReport, NodeState, YarnError,
};
use creel_protocol::calls::{
    GetApplicationReport, GetApplications, GetClusterMetrics, GetClusterNodes,
};
use creel_protocol::{Caller, Method};
use futures_util::future::join_all;

use crate::Router;
use crate::home::{Home, Stage};
use crate::member::Member;
use crate::mirror::Stored;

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

    /// From memory if it is there, since every call of a master needs it.
    pub(crate) async fn home(&self, id: AppId) -> Result<Option<Stored<Home>>, YarnError> {
        let name = id.to_string();
        match self.homes.cached(&name) {
            Some(home) => Ok(Some(home)),
            None => self.homes.fresh(&name).await,
        }
    }

    pub(crate) async fn home_of(&self, id: AppId) -> Result<&Member, YarnError> {
        if let Some(home) = self.home(id).await? {
            return self
                .member(&home.value.subcluster)
                .map_err(|gone| ErrorKind::Unavailable.because(gone.message));
        }
        // A manager may remember an app for longer than the router does, and a stock one has apps
        // that no router has seen.
        let asking = self.members.values().map(|member| member.call::<GetApplicationReport>(id));
        let mut absence = ErrorKind::AppNotFound.because(format!("there is no application {id}"));
        for (member, answer) in
            self.members.values().zip(join_all(asking.collect::<Vec<_>>()).await)
        {
            let may_have_it = member.is_stock() && self.state_of(member).0 != SubclusterState::Lost;
            match answer {
                Ok(_) => return Ok(member),
                Err(error) if error.kind == ErrorKind::Unavailable && may_have_it => {
                    absence = error
                }
                Err(_) => {}
            }
        }
        Err(absence)
    }

    /// Passes a call to an app's home. While the app is between homes the answer is "not now",
    /// since "not found" makes clients give up and delete their files.
    pub(crate) async fn relay_home<M: Method>(
        &self,
        caller: &Caller,
        id: AppId,
        request: M::Request,
    ) -> Result<M::Response, YarnError> {
        match self.home_of(id).await?.relay::<M>(caller, request).await {
            Err(error) if error.kind == ErrorKind::AppNotFound => match self.home(id).await? {
                Some(home) if home.value.stage != Stage::Ended => {
                    Err(ErrorKind::Unavailable.because(format!("{id} is between subclusters")))
                }
                _ => Err(error),
            },
            answer => answer,
        }
    }

    /// An app's subcluster and report. `Unavailable` during an outage that may yet be short.
    pub(crate) async fn report(
        &self,
        caller: &Caller,
        id: AppId,
    ) -> Result<(String, AppReport), YarnError> {
        let is_settled = |home: &Stored<Home>| {
            let lease = self.leases.cached(&home.value.subcluster);
            home.value.stage == Stage::Ended || lease.is_some_and(|it| it.value.revoked.is_some())
        };
        let own_account =
            |home: Stored<Home>| Ok((home.value.subcluster.clone(), home.value.last_report()));
        let mut home = self.home(id).await?.filter(is_settled);
        // Another router may have shown an outcome that this one's copy has yet to get.
        if home.as_ref().is_some_and(|home| home.value.stage != Stage::Ended) {
            home = self.homes.fresh(&id.to_string()).await?.filter(is_settled);
        }
        if let Some(home) = home {
            return own_account(home);
        }
        let member = self.home_of(id).await?;
        let error = match member.relay::<GetApplicationReport>(caller, id).await {
            Ok(report) if report.state.is_final() => {
                return match &member.stock {
                    Some(stock) => self.stock_outcome(member, stock, report).await,
                    None => Ok((member.name.clone(), report)),
                };
            }
            // A manager that is deposed, or has just restarted, may lag an outcome that was shown.
            Ok(report) => {
                let home = self.homes.latest(&id.to_string()).await?;
                let ended = home.filter(|home| home.value.stage == Stage::Ended);
                return ended.map_or_else(|| Ok((member.name.clone(), report)), own_account);
            }
            Err(error) => error,
        };
        let home = self.homes.fresh(&id.to_string()).await?;
        home.filter(|home| {
            error.kind == ErrorKind::AppNotFound || home.value.stage != Stage::Delivered
        })
        .map_or(Err(error), own_account)
    }

    /// Newest first, each with its subcluster.
    pub(crate) async fn apps(
        &self,
        caller: &Caller,
        filter: AppFilter,
    ) -> Vec<(String, AppReport)> {
        let filter = filter.asked_by(caller.user().ok());
        let answers = self.gather::<GetApplications>(caller, filter.clone()).await;
        let answered: BTreeSet<_> = answers.iter().map(|(member, _)| &member.name).collect();
        let unconfirmed = self.homes.matching(|home| match home.stage {
            Stage::Ended => filter.matches(&home.report),
            Stage::Delivered => !answered.contains(&home.subcluster),
            _ => true,
        });
        let mut apps = BTreeMap::new();
        for (member, mut reports) in answers {
            // A subcluster that has yet to learn of a move still lists the app.
            let is_elsewhere = |id: AppId| {
                self.homes
                    .cached(&id.to_string())
                    .is_some_and(|home| home.value.subcluster != member.name)
            };
            reports.retain(|report| !is_elsewhere(report.id));
            apps.extend(
                reports.into_iter().map(|report| (report.id, (member.name.clone(), report))),
            );
        }
        for home in unconfirmed.iter().map(|home| &home.value) {
            let report = home.last_report();
            if filter.matches(&report)
                && (home.stage == Stage::Ended || !apps.contains_key(&report.id))
            {
                apps.insert(report.id, (home.subcluster.clone(), report));
            }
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
            total += &counts;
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

    /// The queues of the subclusters that are present, as one tree.
    pub(crate) async fn queues(&self) -> Status {
        self.poll_present_members().await;
        let contacts: Vec<_> = self.members.values().map(Member::contact).collect();
        let present = contacts.iter().filter(|contact| contact.problem.is_none());
        Status {
            queues: merge_queues(present.map(|contact| &*contact.status)),
            queue_totals: merge_totals(contacts.iter().map(|contact| &*contact.status)),
            ..Status::default()
        }
    }

    /// Freshens the members' statuses, without waiting on those that are away.
    pub(crate) async fn poll_present_members(&self) {
        let polls: Vec<_> =
            self.members.values().filter(|member| member.is_present()).map(Member::poll).collect();
        join_all(polls).await;
    }
}
