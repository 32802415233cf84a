//! ContainerManagementProtocol.

use std::sync::Arc;

use creel_daemon::now;
use creel_model::{
    ContainerId, ContainerStatus, ErrorKind, ExitStatus, LaunchContext, SignalCommand, Token,
    YarnError,
};
use creel_protocol::audit::Attempted;
use creel_protocol::calls::{
    GetContainerStatuses, IncreaseContainersResource, SignalOnNode, StartContainers,
    StopContainers, UpdateContainer,
};
use creel_protocol::{
    Call, Caller, ContainerTokenId, Dispatcher, NodeTokenId, Outcomes, StartContainer, Started,
    Statuses,
};

use crate::access::{Access, check_app, node_client};
use crate::ledger::Record;
use crate::lifecycle::Node;
use crate::localise::CacheKey;
use crate::services::Services;
use crate::shell::Handle;
use crate::supervisor::since_boot;

pub(crate) struct Service {
    pub access: Arc<Access>,
    pub node: Handle,
    pub services: Services,
}

impl Service {
    pub fn dispatcher(self) -> Dispatcher<Self> {
        Dispatcher::new(Arc::new(self))
            .on::<StartContainers, _>(Self::start_containers)
            .on::<StopContainers, _>(Self::stop_containers)
            .on::<GetContainerStatuses, _>(Self::statuses)
            .on::<UpdateContainer, _>(Self::update_containers)
            .on::<IncreaseContainersResource, _>(Self::update_containers)
            .on::<SignalOnNode, _>(Self::signal)
    }

    async fn start_containers(
        self: Arc<Self>,
        call: Call,
        requests: Vec<StartContainer>,
    ) -> Result<Started, YarnError> {
        let caller = node_client(call.caller.clone())?;
        let verify = |request: &StartContainer| self.access.verify(&request.token);
        let grants: Vec<_> = requests.iter().map(verify).collect::<Result<_, _>>()?;
        let mut outcomes = Started::default();
        for (grant, request) in grants.into_iter().zip(requests) {
            let id = grant.container;
            match self.start(&caller, grant, request.launch).await {
                Ok(()) => outcomes.succeeded.push(id),
                // Clients retry only a call that fails as a whole.
                Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
                Err(error) => outcomes.failed.push((id, error)),
            }
        }
        audit_denial(&call, "startContainers", &outcomes.failed);
        // The ledger holds a start before it is acknowledged.
        self.node.clerk.settle().await;
        Ok(Started { services: self.services.metadata(), ..outcomes })
    }

    async fn start(
        &self,
        caller: &NodeTokenId,
        grant: ContainerTokenId,
        launch: LaunchContext,
    ) -> Result<(), YarnError> {
        self.access.check_holder(caller, &grant)?;
        self.services.check(&launch.service_data).await?;
        let freshness = self.access.check_fresh(&grant, now());
        let id = grant.container;
        let key = |resource| CacheKey::new(resource, &grant.user, id.app());
        let record = Record {
            id,
            resources: launch.resources.values().map(key).collect(),
            user: grant.user,
            size: grant.size,
            version: grant.version,
            priority: grant.priority,
            request_id: grant.request_id,
            created: grant.created,
            expires: grant.expires,
            fenced: grant.fenced,
            borrowed: grant.borrowed,
            forgotten: false,
            gpus: None,
        };
        let started = self.node.with(move |node| match freshness {
            // A retry succeeds even if its token has gone stale since the first try.
            Err(stale) if !node.has_started(id) => Err(stale),
            _ => node.start(record, launch),
        });
        started.await??;
        if grant.fenced
            && (grant.borrowed || self.node.with(|it| it.lease() <= since_boot()).await?)
        {
            // The supervisor holds it back until a heartbeat brings a lease.
            self.node.news.notify_one();
        }
        Ok(())
    }

    async fn stop_containers(
        self: Arc<Self>,
        call: Call,
        ids: Vec<ContainerId>,
    ) -> Result<Outcomes, YarnError> {
        let (succeeded, failed) = self
            .for_each_own(&call, ids, |node, id| {
                let why = "The ApplicationMaster stopped the container.";
                node.stop(ContainerStatus::complete(id, ExitStatus::KILLED_BY_MASTER, why));
                node.has_started(id).then_some(id)
            })
            .await?;
        audit_denial(&call, "stopContainers", &failed);
        Ok(Outcomes { succeeded, failed })
    }

    async fn update_containers(
        self: Arc<Self>,
        call: Call,
        tokens: Vec<Token>,
    ) -> Result<Outcomes, YarnError> {
        let caller = node_client(call.caller.clone())?;
        let mut outcomes = Outcomes::default();
        for token in tokens {
            let grant = self.access.verify(&token)?;
            let id = grant.container;
            match self.update(&caller, grant).await {
                Ok(()) => outcomes.succeeded.push(id),
                Err(error) => outcomes.failed.push((id, error)),
            }
        }
        audit_denial(&call, "updateContainer", &outcomes.failed);
        self.node.clerk.settle().await;
        Ok(outcomes)
    }

    async fn update(&self, caller: &NodeTokenId, grant: ContainerTokenId) -> Result<(), YarnError> {
        self.access.check_holder(caller, &grant)?;
        let freshness = self.access.check_fresh(&grant, now());
        let ContainerTokenId { container: id, size, version, .. } = grant;
        let outdated = move |current| {
            ErrorKind::Refused.because(format!(
                "the token is for version {version} of {id}, which is at {current}; use the newest"
            ))
        };
        let updated = self.node.with(move |node| match node.record(id).map(|it| it.version) {
            // A retry, or the manager has told the node first.
            Some(current) if current == version => Ok(()),
            Some(current) if current > version => Err(outdated(current)),
            _ => freshness.and_then(|()| node.resize(id, size, version)),
        });
        updated.await?
    }

    async fn signal(
        self: Arc<Self>,
        call: Call,
        (id, command): (ContainerId, SignalCommand),
    ) -> Result<(), YarnError> {
        check_app(&node_client(call.caller)?, id)?;
        self.node.with(move |node| node.signal(id, command)).await?
    }

    async fn statuses(
        self: Arc<Self>,
        call: Call,
        ids: Vec<ContainerId>,
    ) -> Result<Statuses, YarnError> {
        let sized = |node: &mut Node, id| Some((node.status(id)?, node.record(id)?.size.clone()));
        let (found, failed) = self.for_each_own(&call, ids, sized).await?;
        audit_denial(&call, "getContainerStatuses", &failed);
        Ok(Statuses { found, failed })
    }

    /// Acts on those of `ids` that are the caller's. `None` means that the node has no such one.
    async fn for_each_own<T: Send + 'static>(
        &self,
        call: &Call,
        ids: Vec<ContainerId>,
        act: fn(&mut Node, ContainerId) -> Option<T>,
    ) -> Result<(Vec<T>, Vec<(ContainerId, YarnError)>), YarnError> {
        let caller = node_client(call.caller.clone())?;
        let each = self.node.with(move |node| {
            let (mut done, mut failed) = (Vec::new(), Vec::new());
            for id in ids {
                let unknown = || format!("Container {id} is not handled by this NodeManager");
                let result = check_app(&caller, id).and_then(|()| {
                    act(node, id).ok_or_else(|| ErrorKind::ContainerNotFound.because(unknown()))
                });
                match result {
                    Ok(value) => done.push(value),
                    Err(error) => failed.push((id, error)),
                }
            }
            (done, failed)
        });
        each.await
    }
}

/// The guard sees such a call succeed. One line a call, so that a long list cannot flood the log.
fn audit_denial(call: &Call, action: &str, failed: &[(ContainerId, YarnError)]) {
    let denial = failed
        .iter()
        .find(|(_, error)| matches!(error.kind, ErrorKind::AccessDenied | ErrorKind::InvalidToken));
    if let (Caller::NodeClient(token), Some((id, error))) = (&call.caller, denial) {
        let (by, from) = (format!("master:{}", token.attempt), call.peer.ip());
        Attempted { by, from, action: action.into(), subject: id.to_string() }.denied(error);
    }
}
