//! ApplicationMasterProtocol. Only the token says which attempt is calling.

use creel_model::MasterWelcome;
use creel_protocol::Dispatcher;
use creel_protocol::calls::{Allocate, FinishApplicationMaster, RegisterApplicationMaster};

use super::Service;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls
        .on::<RegisterApplicationMaster, _>(async |service, call, registration| {
            let attempt = call.caller.attempt()?;
            let registering = service
                .core
                .ask(move |manager, now| manager.register_master(attempt, registration, now));
            Ok(MasterWelcome { client_key: service.client_key(attempt), ..registering.await?? })
        })
        .on::<Allocate, _>(async |service, call, request| {
            let attempt = call.caller.attempt()?;
            service.core.ask(move |manager, now| manager.allocate(attempt, request, now)).await?
        })
        .on::<FinishApplicationMaster, _>(async |service, call, exit| {
            let attempt = call.caller.attempt()?;
            service
                .core
                .ask_durably(move |manager, now| manager.finish_master(attempt, exit, now))
                .await??;
            // A master that hears this deletes its staging files, so the federation must know first.
            Ok(service.core.shows_outcome(attempt.app).await)
        })
}
