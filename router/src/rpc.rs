//! YARN's client, ApplicationMaster and admin protocols, on one port.

use std::sync::Arc;

use creel_api::federation::{Announce, ConfirmApps, RenewLease};
use creel_api::span::{Borrow, FindLenders};
use creel_api::{add_node_calls, queue_info};
use creel_delegation::add_delegation_calls;
use creel_model::{AppFilter, AppId, AppReport, YarnError};
use creel_protocol::calls::*;
use creel_protocol::{Call, Dispatcher, Method, Verbatim};

use crate::Router;

pub(crate) fn calls(router: Arc<Router>) -> Dispatcher<Router> {
    add_delegation_calls(add_node_calls(Dispatcher::new(router)), |router| Ok(&router.delegations))
        .reporting(ServiceState::Active)
        .on::<GetNewApplication, _>(async |router, _, ()| router.new_app())
        .on::<SubmitApplication, _>(async |router, call, app| {
            router.submit(call.caller.user()?, Some(call.peer.ip().to_canonical()), app).await
        })
        .on::<ForceKillApplication, _>(async |router, call, kill| {
            router.kill(&call.caller, kill).await
        })
        .on::<GetApplicationReport, _>(async |router, call, app| {
            Ok(router.linked(router.report(&call.caller, app).await?.1))
        })
        .on::<GetApplications, _>(async |router, call, filter| {
            Ok(linked(&router, router.apps(&call.caller, filter).await))
        })
        .on::<GetClusterNodes, _>(async |router, _, states| Ok(reports(router.nodes(states).await)))
        .on::<GetClusterMetrics, _>(async |router, _, ()| Ok(router.cluster_metrics().await))
        .on::<GetClusterNodeLabels, _>(async |router, _, ()| Ok(router.node_labels()))
        .on::<GetResourceTypeInfo, _>(async |router, _, ()| Ok(router.resource_names()))
        .on::<GetQueueInfo, _>(get_queue_info)
        .on::<RefreshQueues, _>(async |router, call, only| {
            router.refresh_queues(&call.caller, only).await
        })
        .on::<GetGroupsForUser, _>(async |router, _, user| router.plugins.gate.groups(&user).await)
        .on::<RefreshUserToGroupsMappings, _>(async |router, _, ()| {
            router.plugins.refresh_groups().await
        })
        .on::<RenewLease, _>(async |router, _, renewal| router.renew_lease(renewal).await)
        .on::<ConfirmApps, _>(async |router, _, holdings| router.confirm_apps(holdings).await)
        .on::<FindLenders, _>(async |router, _, enquiry| Ok(router.find_lenders(enquiry).await))
        .on::<Borrow, _>(async |router, _, call| Ok(router.pass_to_lender(call).await))
        .on::<Announce, _>(async |router, _, announcement| router.hear(announcement).await)
        .on::<GetApplicationAttempts, _>(async |router, call, app| {
            let asked = router.relay_home::<GetApplicationAttempts>(&call.caller, app, app);
            Ok(asked.await?.into_iter().map(|attempt| router.linked_attempt(attempt)).collect())
        })
        .on::<GetApplicationAttemptReport, _>(async |router, call, id| {
            let asked = router.relay_home::<GetApplicationAttemptReport>(&call.caller, id.app, id);
            Ok(router.linked_attempt(asked.await?))
        })
        .forward::<FailApplicationAttempt>(|_, attempt| Ok(attempt.app))
        .forward::<GetContainers>(|_, attempt| Ok(attempt.app))
        .forward::<GetContainerReport>(|_, container| Ok(container.app()))
        .forward::<SignalToContainer>(|_, (container, _)| Ok(container.app()))
        .on::<MoveApplicationAcrossQueues, _>(async |router, call, (app, queue)| {
            router.change_queue(&call.caller, app, queue).await
        })
        .forward::<UpdateApplicationPriority>(|_, (app, _)| Ok(*app))
        .forward::<UpdateApplicationTimeouts>(|_, (app, _)| Ok(*app))
        .forward::<RegisterApplicationMaster>(app_of_master)
        .forward::<Verbatim<Allocate>>(app_of_master)
        .forward::<FinishApplicationMaster>(app_of_master)
}

async fn get_queue_info(
    router: Arc<Router>,
    call: Call,
    query: QueueQuery,
) -> Result<Option<QueueInfo>, YarnError> {
    let mut apps = Vec::new();
    if query.apps {
        apps = linked(&router, router.apps(&call.caller, AppFilter::live()).await);
    }
    Ok(queue_info(&router.queues().await, apps, &query))
}

fn linked(router: &Router, apps: Vec<(String, AppReport)>) -> Vec<AppReport> {
    apps.into_iter().map(|(_, report)| router.linked(report)).collect()
}

fn reports<Subcluster, Report>(located: Vec<(Subcluster, Report)>) -> Vec<Report> {
    located.into_iter().map(|(_, report)| report).collect()
}

fn app_of_master<Request>(call: &Call, _: &Request) -> Result<AppId, YarnError> {
    Ok(call.caller.attempt()?.app)
}

trait Forward {
    /// Passes `M` to the home of the app that it is about.
    fn forward<M: Method>(self, app_of: fn(&Call, &M::Request) -> Result<AppId, YarnError>)
    -> Self;
}

impl Forward for Dispatcher<Router> {
    fn forward<M: Method>(
        self,
        app_of: fn(&Call, &M::Request) -> Result<AppId, YarnError>,
    ) -> Self {
        self.on::<M, _>(move |router, call, request| async move {
            let app = app_of(&call, &request)?;
            router.relay_home::<M>(&call.caller, app, request).await
        })
    }
}
