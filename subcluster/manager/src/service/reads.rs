//! Calls that change nothing.

use creel_api::member::{Explain, GetActiveApps, GetStatus, Status};
use creel_api::queue_info;
use creel_model::{AppFilter, AppId, AppReport, YarnError};
use creel_protocol::calls::*;
use creel_protocol::{Call, Dispatcher, Method};

use super::Service;
use crate::snapshot::Snapshot;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls
        .on::<GetApplications, _>(async |service, call, filter| {
            Ok(service.core.snapshot().apps(&filter.asked_by(call.caller.user().ok())))
        })
        .read::<GetApplicationAttempts>(|seen, app| Ok(seen.app(app)?.attempts.clone()))
        .read::<GetApplicationAttemptReport>(|seen, attempt| seen.attempt(attempt).cloned())
        .read::<GetClusterNodes>(|seen, states| Ok(seen.nodes_in(&states)))
        .read::<GetClusterMetrics>(|seen, ()| Ok(seen.cluster_metrics()))
        .read::<GetClusterNodeLabels>(|seen, ()| Ok(seen.status.node_labels.clone()))
        .read::<GetResourceTypeInfo>(|seen, ()| Ok(seen.status.resource_names.clone()))
        .read::<GetQueueInfo>(|seen, query| {
            let apps = query.apps.then(|| seen.apps(&AppFilter::live()));
            Ok(queue_info(&seen.status, apps.unwrap_or_default(), &query))
        })
        .on::<GetStatus, _>(async |service, _, ()| Ok(service.status()))
        .read::<GetActiveApps>(|seen, ()| {
            let active = seen.apps.values().filter(|app| !app.report.state.is_final());
            Ok(active.map(|app| app.report.id).collect())
        })
        .on::<GetApplicationReport, _>(async |service, call, app| service.report(&call, app))
        .on::<Explain, _>(async |service, _, app| {
            service.core.ask(move |manager, now| manager.explain(app, now)).await?
        })
}

impl Service {
    pub(super) fn status(&self) -> Status {
        let status = Status::clone(&self.core.snapshot().status);
        Status {
            full: self.overload().or(status.full.clone()),
            stalled: self.core.stall(),
            version: creel_model::VERSION.into(),
            ..status
        }
    }

    fn report(&self, call: &Call, app: AppId) -> Result<AppReport, YarnError> {
        Ok(self.with_tokens(self.core.snapshot().app(app)?.report.clone(), &call.caller))
    }
}

type Reader<M> =
    fn(&Snapshot, <M as Method>::Request) -> Result<<M as Method>::Response, YarnError>;

trait FromSnapshot {
    fn read<M: Method>(self, reader: Reader<M>) -> Self;
}

impl FromSnapshot for Dispatcher<Service> {
    fn read<M: Method>(self, reader: Reader<M>) -> Self {
        self.on::<M, _>(move |service, _, request| {
            std::future::ready(reader(&service.core.snapshot(), request))
        })
    }
}
