//! Each caller's share of a server, over all its connections, so that none can crowd out the rest.

use std::collections::HashMap;
use std::fmt;
use std::future::poll_fn;
use std::net::IpAddr;
use std::pin::Pin;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::Poll;

use creel_model::{AppId, ErrorKind};
use tokio::sync::Semaphore;

use super::limits::ShareLimits;
use crate::{Caller, Result};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    /// Peers that have yet to say who they are, and stock nodes, which all have one name.
    Address(IpAddr),
    User(String),
    App(AppId),
    /// All but the daemons.
    Clients,
}

impl Holder {
    /// Daemons have no share: only the limits on a connection apply to them.
    pub fn of(caller: &Caller) -> Option<Self> {
        match caller {
            Caller::User(name) => Some(Self::User(name.clone())),
            Caller::Master(attempt) => Some(Self::App(attempt.app)),
            Caller::NodeClient(token) => Some(Self::App(token.attempt.app)),
            Caller::Daemon => None,
        }
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(address) => write!(f, "the host {address}"),
            Self::User(name) => write!(f, "the user {name}"),
            Self::App(app) => write!(f, "{app}"),
            Self::Clients => f.write_str("this server's room for clients"),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Cost {
    Connections,
    Calls,
    Bytes,
}

#[derive(Default)]
pub(super) struct Shares(Mutex<HashMap<Holder, Arc<Share>>>);

impl Shares {
    pub fn of(&self, holder: Holder, limits: ShareLimits) -> Arc<Share> {
        let mut shares = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if shares.len() == shares.capacity() {
            shares.retain(|_, share| Arc::strong_count(share) > 1);
            // Or the next newcomer would sweep again.
            let in_use = shares.len();
            shares.reserve(in_use);
        }
        let new = |holder: &Holder| {
            // Half, so that heartbeats always find a thread.
            let threads = tokio::runtime::Handle::current().metrics().num_workers() / 2;
            let (holder, turns) = (holder.clone(), Semaphore::new(threads.max(1)));
            Arc::new(Share { holder, limits, used: Default::default(), turns })
        };
        shares.entry(holder).or_insert_with_key(new).clone()
    }
}

pub(super) struct Share {
    holder: Holder,
    limits: ShareLimits,
    /// By [`Cost`].
    used: [AtomicUsize; 3],
    turns: Semaphore,
}

/// Given back when it is dropped.
pub(super) struct Charge {
    share: Arc<Share>,
    cost: Cost,
    amount: usize,
}

impl Share {
    pub fn take(self: &Arc<Self>, cost: Cost, amount: usize) -> Result<Charge> {
        let (limit, unit) = match cost {
            Cost::Connections => (self.limits.connections, "connections"),
            Cost::Calls => (self.limits.calls_in_flight, "calls in flight"),
            Cost::Bytes => (self.limits.bytes, "bytes of requests and unread replies"),
        };
        let add = |used: usize| Some(used + amount).filter(|total| *total <= limit);
        match self.used[cost as usize].try_update(Relaxed, Relaxed, add) {
            Ok(_) => Ok(Charge { share: self.clone(), cost, amount }),
            Err(_) => Err(ErrorKind::Unavailable
                .because(format!("{} is at its limit of {limit} {unit}", self.holder))),
        }
    }

    /// For a reply, which it is too late to refuse.
    pub fn overdraw(self: &Arc<Self>, bytes: usize) -> Charge {
        self.used[Cost::Bytes as usize].fetch_add(bytes, Relaxed);
        Charge { share: self.clone(), cost: Cost::Bytes, amount: bytes }
    }

    /// Lets `work` use a thread only during one of this share's turns. Waiting takes no turn.
    pub async fn in_turn<T>(&self, mut work: Pin<&mut impl Future<Output = T>>) -> T {
        loop {
            let turn = self.turns.acquire().await;
            let step = poll_fn(|context| Poll::Ready(work.as_mut().poll(context))).await;
            drop(turn);
            if let Poll::Ready(outcome) = step {
                return outcome;
            }
            // Sleeps until `work` wakes this task.
            let mut next = [Poll::Pending].into_iter();
            poll_fn(|_| next.next().unwrap_or(Poll::Ready(()))).await;
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.share.used[self.cost as usize].fetch_sub(self.amount, Relaxed);
    }
}
