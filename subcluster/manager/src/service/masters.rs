//! ApplicationMasterProtocol. Only the token says which attempt is calling.

use creel_model::{ErrorKind, MasterWelcome};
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
            let asking = service.core.ask(move |manager, now| {
                let is_in_turn = manager.is_in_turn(attempt, request.response_id);
                (is_in_turn, manager.allocate(attempt, request, now))
            });
            let (is_in_turn, reply) = asking.await?;
            // A master that has moved on to a successor must get no old reply or refusal from here.
            if !is_in_turn && !reply.as_ref().is_err_and(|it| it.kind == ErrorKind::Unavailable) {
                service.core.ask_durably(|manager, _| manager.prove_leadership()).await?;
            }
            reply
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
