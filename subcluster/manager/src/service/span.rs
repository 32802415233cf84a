//! Calls that routers pass on from managers whose apps span subclusters.

use creel_api::span::{Lend, Locate};
use creel_protocol::Dispatcher;

use super::Service;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls
        .on::<Locate, _>(async |service, _, places| {
            Ok(service.core.snapshot().places_among(places))
        })
        .on::<Lend, _>(async |service, _, call| {
            service.core.ask_durably(move |manager, now| manager.lend(call, now)).await
        })
}
