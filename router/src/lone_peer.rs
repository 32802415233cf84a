//! For tests: a network on which one dispatcher answers every address.

use std::sync::Arc;

use creel_model::YarnError;
use creel_protocol::simulation::{Handler, Network, Request, use_network};
use creel_protocol::{Body, Dispatcher};
use futures_util::future::BoxFuture;

struct Peer(Handler);

impl Network for Peer {
    fn call(&self, _: &str, request: Request) -> BoxFuture<'static, Result<Body, YarnError>> {
        self.0(request)
    }
}

pub(crate) fn answer_with<S: Send + Sync + 'static>(calls: Dispatcher<S>) {
    use_network(Arc::new(Peer(calls.into_handler())));
}
