//! Calls between machines: delayed, reordered, lost and cut off.

use std::collections::BTreeMap;
use std::sync::Arc;

use creel_model::{ErrorKind, YarnError};
use creel_protocol::Body;
use creel_protocol::simulation::{Handler, Network, Request};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

use crate::world::World;

type Answer = Result<Body, YarnError>;

#[derive(Default)]
pub struct Links {
    pub stormy: bool,
    /// A store whose commits wait.
    pub slow_store: Option<&'static str>,
    /// Pairs of machine name prefixes that cannot reach each other.
    pub cuts: Vec<(String, String)>,
    listeners: BTreeMap<String, mpsc::UnboundedSender<(Request, oneshot::Sender<Answer>)>>,
}

impl Links {
    pub fn is_cut(&self, from: &str, to: &str) -> bool {
        let between = |one: &str, other: &str| from.starts_with(one) && to.starts_with(other);
        self.cuts.iter().any(|(one, other)| between(one, other) || between(other, one))
    }
}

/// One machine's connection to the network.
pub struct Port {
    pub world: Arc<World>,
    pub machine: String,
}

impl Network for Port {
    fn call(&self, address: &str, request: Request) -> BoxFuture<'static, Answer> {
        // A task of its own, since a call in flight outlives a caller that gives up or dies.
        let flight =
            tokio::spawn(fly(self.world.clone(), self.machine.clone(), address.into(), request));
        async move {
            match flight.await {
                Ok(Some(answer)) => answer,
                _ => std::future::pending().await,
            }
        }
        .boxed()
    }
}

/// `None` if the call or its answer vanished.
async fn fly(world: Arc<World>, from: String, to: String, request: Request) -> Option<Answer> {
    let cross = async || {
        sleep(world.latency()).await;
        let (cut, stormy) = {
            let links = world.links();
            (links.is_cut(&from, &to), links.stormy)
        };
        (!(cut || (stormy && world.chance(0.003)))).then_some(())
    };
    cross().await?;
    let (reply, answer) = oneshot::channel();
    let listener = world.links().listeners.get(&to).cloned();
    listener.map(move |listener| listener.send((request, reply)).is_ok());
    let answer = answer
        .await
        .unwrap_or_else(|_| Err(ErrorKind::Unavailable.because(format!("{to} is down"))));
    cross().await.map(|()| answer)
}

/// Answers calls to `address` inside the calling process. Never ends.
pub async fn serve(world: &World, address: &str, handler: Handler) {
    let (listener, mut arrivals) = mpsc::unbounded_channel();
    world.links().listeners.insert(address.into(), listener);
    let mut handling = FuturesUnordered::new();
    loop {
        tokio::select! {
            biased;
            Some(()) = handling.next() => {}
            Some((request, reply)) = arrivals.recv() => handling.push(handler(request).map(|answer| drop(reply.send(answer)))),
            else => std::future::pending().await,
        }
    }
}
