//! Registering with the manager, and heartbeats.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;
use std::time::Duration;

use creel_config::Address;
use creel_daemon::now;
use creel_model::{
    Container, ErrorKind, Heartbeat, HeartbeatReply, NodeAction, NodeRegistration, NodeUsage,
    RecoveredContainer, Time, YarnError, check_version,
};
use creel_protocol::calls::{NodeHeartbeat, RegisterNodeManager, UnRegisterNodeManager};
use creel_protocol::{Client, Identity, Method, Secret};
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use crate::access::Access;
use crate::fence;
use crate::health::Health;
use crate::lifecycle::Node;
use crate::machine::Machine;
use crate::metrics::NodeMetrics;
use crate::shell::Handle;
use crate::supervisor::since_boot;

/// The pause after every manager has failed doubles from the first of these to the second.
const FIRST_RETRY: Duration = Duration::from_millis(10);
const SLOWEST_RETRY: Duration = Duration::from_millis(500);
/// For a manager that names no interval.
const DEFAULT_INTERVAL: Duration = Duration::from_secs(1);
/// A paused manager must not keep the node from its successor for long.
const CALL_PATIENCE: Duration = Duration::from_secs(3);
const FAREWELL_PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Tracker {
    /// The one to try next comes first.
    managers: Vec<(String, Client)>,
    /// Who this node is. The containers and apps are filled in for each call.
    introduction: NodeRegistration,
    access: Arc<Access>,
    node: Handle,
    health: Health,
    machine: Machine,
    metrics: NodeMetrics,
    /// Calls that have failed in a row.
    failures: usize,
    /// One of those was refused, and that has been logged.
    is_refused: bool,
    /// When the heartbeat that is still unanswered was first sent.
    asked: Option<Time>,
    /// The id of the last reply, once registered.
    response_id: Option<i32>,
}

impl Tracker {
    pub fn new(
        addresses: &[Address],
        secret: &Secret,
        introduction: NodeRegistration,
        access: Arc<Access>,
        node: Handle,
        health: Health,
        metrics: NodeMetrics,
    ) -> Self {
        let managers = addresses.iter().map(|address| {
            let client = Client::new(address.to_string(), Identity::Token(secret.daemon_token()));
            (address.to_string(), client.with_timeout(CALL_PATIENCE))
        });
        let (managers, asked, response_id) = (managers.collect(), None, None);
        Self {
            managers,
            introduction,
            access,
            node,
            health,
            machine: Machine::default(),
            metrics,
            failures: 0,
            is_refused: false,
            asked,
            response_id,
        }
    }

    /// Runs until the manager orders a shutdown, and returns its reason.
    pub async fn run(&mut self) -> Result<String, YarnError> {
        loop {
            let step = match self.response_id {
                None => self.register().await?,
                Some(response_id) => self.heartbeat(response_id).await?,
            };
            if let Break(reason) = step {
                return Ok(reason);
            }
        }
    }

    /// A node that stops with no containers says so, or it would be given work until it expired.
    /// One with containers stays registered, since they run on and it may be back for them.
    pub async fn leave_if_idle(&self) {
        let is_idle = self.node.with(|node| node.containers().next().is_none()).await;
        if self.response_id.is_some() && is_idle == Ok(true) {
            let id = self.introduction.node.clone();
            let farewell = self.managers[0].1.call::<UnRegisterNodeManager>(id);
            timeout(FAREWELL_PATIENCE, farewell).await.ok();
        }
    }

    async fn register(&mut self) -> Result<ControlFlow<String>, YarnError> {
        let introduction = self.introduction.clone();
        let registration = self.survey(move |node| {
            let containers = node.containers().map(|(record, phase)| RecoveredContainer {
                status: phase.status(record.id),
                size: record.size.clone(),
                priority: record.priority,
                request_id: record.request_id,
                created: record.created,
                version: record.version,
            });
            let (containers, apps) = (containers.collect(), node.apps().collect());
            NodeRegistration { containers, apps, ..introduction }
        });
        let registration = registration.await?;
        let Some(welcome) = self.call::<RegisterNodeManager>(registration).await else {
            return Ok(Continue(()));
        };
        if welcome.action == NodeAction::Shutdown {
            return Ok(Break(welcome.diagnostics));
        }
        check_version("the manager", &welcome.version)?;
        self.access.learn_keys(welcome.previous_container_key, welcome.previous_node_key);
        self.access.learn_keys(welcome.container_key, welcome.node_key);
        self.access.follow_manager(welcome.manager_identifier);
        self.response_id = Some(0);
        info!(node = %self.introduction.node, manager = self.managers[0].0, "registered");
        Ok(Continue(()))
    }

    async fn heartbeat(&mut self, response_id: i32) -> Result<ControlFlow<String>, YarnError> {
        let surveyed = self.survey(|node| {
            let statuses = node.containers().map(|(record, phase)| phase.status(record.id));
            (statuses.collect(), node.usage())
        });
        let (containers, usage) = surveyed.await?;
        let (container_key_id, node_key_id) = self.access.key_ids();
        let heartbeat = Heartbeat {
            node: self.introduction.node.clone(),
            response_id,
            containers,
            health: self.health.current(),
            usage: NodeUsage { machine: self.machine.utilisation(), ..usage },
            container_key_id,
            node_key_id,
            keep_alive: self.node.uploads_due.borrow().clone(),
        };
        let asked = *self.asked.get_or_insert_with(since_boot);
        let Some(reply) = self.call::<NodeHeartbeat>(heartbeat).await else {
            // The retry may only fetch a saved reply, so another heartbeat follows it at once.
            self.node.news.notify_one();
            return Ok(Continue(()));
        };
        self.asked = None;
        match reply.action {
            NodeAction::Shutdown => return Ok(Break(reply.diagnostics)),
            NodeAction::Resync => {
                self.response_id = None;
                sleep(FIRST_RETRY).await;
            }
            NodeAction::Normal => {
                let wanted = Some(reply.next_heartbeat).filter(|interval| !interval.is_zero());
                let interval =
                    fence::heartbeat_interval(wanted.unwrap_or(DEFAULT_INTERVAL), reply.lease);
                self.obey(reply, asked).await?;
                timeout(interval.max(FIRST_RETRY), self.node.news.notified()).await.ok();
            }
        }
        Ok(Continue(()))
    }

    /// Reads the node for the manager, and brings the gauges up to date on the way.
    async fn survey<T: Send + 'static>(
        &self,
        read: impl FnOnce(&Node) -> T + Send + 'static,
    ) -> Result<T, YarnError> {
        let metrics = self.metrics.clone();
        let surveyed = self.node.with(move |node| {
            metrics.observe(node);
            read(node)
        });
        surveyed.await
    }

    async fn obey(&mut self, reply: HeartbeatReply, asked: Time) -> Result<(), YarnError> {
        self.response_id = Some(reply.response_id);
        self.access.learn_keys(reply.container_key, reply.node_key);
        let obeyed = self.node.with(move |node| {
            reply.moved.into_iter().for_each(|attempt| node.evict(attempt, now()));
            reply.containers_to_stop.into_iter().for_each(|id| node.revoke(id, now()));
            reply.containers_to_forget.into_iter().for_each(|id| node.forget(id, now()));
            // A container may have ended since the manager was asked to do these.
            for Container { id, size, version, .. } in reply.containers_to_update {
                node.resize(id, size, version).ok();
            }
            for (id, command) in reply.containers_to_signal {
                node.signal(id, command).ok();
            }
            reply.ended_apps.into_iter().for_each(|id| node.end_app(id, now()));
            if let Some(lease) = reply.lease {
                node.extend_lease(fence::deadline(asked, lease));
            }
            for (id, loan) in reply.loans {
                node.extend_loan(id, fence::deadline(asked, loan));
            }
        });
        obeyed.await
    }

    /// After a failure it turns to the next manager, pausing if it has been round them all.
    async fn call<M: Method>(&mut self, request: M::Request) -> Option<M::Response> {
        let (address, client) = &self.managers[0];
        let result = client.call::<M>(request).await;
        self.metrics.manager_contact.set(f64::from(result.is_ok()));
        self.failures = if result.is_ok() { 0 } else { self.failures + 1 };
        self.is_refused &= result.is_err();
        if let Err(error) = &result {
            let count = self.managers.len();
            if error.kind == ErrorKind::InvalidToken && self.failures <= count {
                warn!(
                    manager = address,
                    "this manager has another node secret; give both the same `node-secret-file`"
                );
            } else if error.kind == ErrorKind::Refused && !self.is_refused {
                self.is_refused = true;
                warn!(manager = address, %error, "the manager refuses this node; retrying");
            } else if self.failures == count {
                warn!(manager = address, %error, "no manager in `node.managers` answers; retrying");
            }
            self.managers.rotate_left(1);
            if self.failures.is_multiple_of(count) {
                let doublings = (self.failures / count - 1).min(16);
                sleep((FIRST_RETRY * (1 << doublings)).min(SLOWEST_RETRY)).await;
            }
        }
        result.ok()
    }
}
