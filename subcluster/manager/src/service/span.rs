//! Calls that routers pass on from managers whose apps span subclusters.

use creel_api::span::{Lend, LoanReply, Locate};
use creel_protocol::Dispatcher;

use super::Service;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls
        .on::<Locate, _>(async |service, _, places| {
            Ok(service.core.snapshot().places_among(places))
        })
        .on::<Lend, _>(async |service, _, call| {
            let reply = service.core.ask(move |manager, now| manager.lend(call, now)).await?;
            // Statements carry the lease on, so a slow store must not hold them up.
            if !matches!(reply, LoanReply::Statement(_)) {
                service.core.ask_durably(|_, _| ()).await?;
            }
            Ok(reply)
        })
}
