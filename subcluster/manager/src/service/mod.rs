//! The manager's RPC methods: who may call each, and whether the snapshot or the core answers.

mod changes;
mod history;
mod masters;
mod reads;
mod tracker;

use std::sync::Arc;

use creel_api::AppIds;
use creel_config::Config;
use creel_daemon::now;
use creel_model::YarnError;
use creel_protocol::{Call, Caller, Dispatcher, Secret};

use crate::lifecycle::Actor;
use crate::shell::Handle;

pub(crate) struct Service {
    core: Handle,
    secret: Arc<Secret>,
    config: Config,
    ids: AppIds,
}

impl Service {
    pub fn new(core: Handle, secret: Arc<Secret>, config: Config) -> Self {
        Self { core, secret, config, ids: AppIds::from(now()) }
    }

    /// For clients, ApplicationMasters and routers.
    pub fn public_calls(self: &Arc<Self>) -> Dispatcher<Self> {
        masters::add(changes::add(reads::add(history::add(Dispatcher::new(self.clone())))))
    }

    pub fn tracker_calls(self: &Arc<Self>) -> Dispatcher<Self> {
        tracker::add(Dispatcher::new(self.clone()))
    }

    /// Checked off the core, which is the very thing that may be behind.
    fn overload(&self) -> Option<String> {
        let (waiting, limit) = (self.core.backlog(), self.config.limits.event_backlog);
        (waiting > limit).then(|| {
            format!("{waiting} events are waiting, and `limits.event-backlog` is {limit}; submit again shortly")
        })
    }

    async fn actor(&self, call: Call) -> Result<Actor, YarnError> {
        if call.caller == Caller::Daemon {
            return Ok(Actor::Administrator);
        }
        Ok(Actor::User { name: call.caller.user()?.into(), groups: Vec::new() })
    }
}
