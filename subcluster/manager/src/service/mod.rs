//! The manager's RPC methods: who may call each, and whether the snapshot or the core answers.

mod access;
mod changes;
mod containers;
mod history;
mod masters;
mod membership;
mod node_proof;
mod plugins;
mod reads;
mod rest;
mod search;
mod span;
mod tokens;
mod tracker;

use std::sync::Arc;

use creel_api::AppIds;
use creel_config::{Config, HostLists};
use creel_daemon::now;
use creel_delegation::Custodian;
use creel_model::Time;
use creel_protocol::{Caller, Dispatcher, Secret};
use creel_queues::LiveQueues;
use creel_store::Store;
use tokio::sync::{Mutex, RwLock};

use crate::lifecycle::Actor;
use crate::plugins::Plugins;
use crate::shell::Handle;

pub(crate) struct Service {
    pub core: Handle,
    secret: Arc<Secret>,
    store: Arc<dyn Store>,
    pub plugins: Arc<Plugins>,
    /// In a federation, the routers look after delegation tokens.
    pub custodian: Option<Custodian>,
    pub config: Config,
    ids: AppIds,
    /// As of the last refresh.
    lists: RwLock<Arc<HostLists>>,
    /// The last ones asked for, and until when they will do.
    queues_with_users: Mutex<(Time, Arc<LiveQueues>)>,
}

impl Service {
    pub fn new(
        core: Handle,
        secret: Arc<Secret>,
        store: Arc<dyn Store>,
        plugins: Arc<Plugins>,
        custodian: Option<Custodian>,
        config: Config,
        lists: Arc<HostLists>,
    ) -> Self {
        Self {
            core,
            secret,
            store,
            plugins,
            custodian,
            config,
            ids: AppIds::from(now()),
            lists: lists.into(),
            queues_with_users: Mutex::default(),
        }
    }

    /// For clients, ApplicationMasters and routers.
    pub fn public_calls(self: &Arc<Self>) -> Dispatcher<Self> {
        let parts = [
            containers::add,
            history::add,
            reads::add,
            search::add,
            span::add,
            changes::add,
            masters::add,
            membership::add,
            plugins::add,
            tokens::add,
        ];
        parts.into_iter().fold(Dispatcher::new(self.clone()), |calls, add| add(calls))
    }

    pub fn tracker_calls(self: &Arc<Self>) -> Dispatcher<Self> {
        self.with_groups_for_nodes(tracker::add(Dispatcher::new(self.clone())))
    }

    /// Checked off the core, which is the very thing that may be behind.
    pub fn overload(&self) -> Option<String> {
        let (waiting, limit) = (self.core.backlog(), self.config.limits.event_backlog);
        (waiting > limit).then(|| {
            format!("{waiting} events are waiting, and `limits.event-backlog` is {limit}; submit again shortly")
        })
    }
}

fn actor(caller: &Caller) -> Actor {
    caller.user().map_or(Actor::Administrator, |name| Actor::User(name.into()))
}
