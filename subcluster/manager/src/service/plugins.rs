//! Releases from routers, and users' groups.

use creel_model::{ErrorKind, YarnError};
use creel_protocol::Dispatcher;
use creel_protocol::calls::{GetGroupsForUser, RefreshUserToGroupsMappings};
use creel_releases::Gate;
use creel_releases::member::{GetSchedulingSteps, OfferRollout, PutChunk};

use super::Service;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls
        .on::<OfferRollout, _>(async |service, _, offer| {
            service.plugins.consider(offer, &service.core).await
        })
        .on::<PutChunk, _>(async |service, _, chunk| service.plugins.put_chunk(chunk).await)
        .on::<GetSchedulingSteps, _>(async |service, _, app| {
            Ok(service.plugins.scheduling.explain(&service.core.snapshot().app(app)?.report))
        })
        .on::<GetGroupsForUser, _>(async |service, _, user| service.gate()?.groups(&user).await)
        .on::<RefreshUserToGroupsMappings, _>(async |service, _, ()| {
            service.gate().map(Gate::forget_groups)
        })
}

impl Service {
    /// Inside a federation, a manager is no way around the router's gate.
    pub(super) fn gate(&self) -> Result<&Gate, YarnError> {
        self.plugins.gate.as_ref().ok_or_else(|| {
            let name = self.config.manager.subcluster.as_deref().unwrap_or_default();
            ErrorKind::Refused.because(format!(
                "this is the manager of subcluster {name}, which takes applications and groups \
                 from its routers alone; point `yarn.resourcemanager.address` at a router"
            ))
        })
    }
}
