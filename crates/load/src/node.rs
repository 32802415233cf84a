//! A NodeManager, as the ResourceTracker protocol shows it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use creel_model::{
    ErrorKind, Heartbeat, NodeAction, NodeHealth, NodeId, NodeRegistration, Time, YarnError,
};
use creel_protocol::calls::{NodeHeartbeat, RegisterNodeManager, UnRegisterNodeManager};
use creel_protocol::{Client, Identity};

use crate::site::{Load, Site, connect, next_tick};
use crate::workload::{NODE, node_id};

/// More nodes than this share connections, so that the open files go to the masters.
const MOST_CONNECTIONS: usize = 2500;
const VERSION: &str = "3.5.0";
/// Until the server has named one.
const FIRST_INTERVAL: Duration = Duration::from_secs(1);

struct Node {
    site: Arc<Site>,
    number: usize,
    id: NodeId,
    tracker: Client,
    /// `None` while it must register.
    response_id: Option<i32>,
    node_key_id: Option<i32>,
    interval: Duration,
    /// Containers that a steady load has yet to end here, with fractions.
    owed: f64,
}

pub(crate) fn spawn_all(site: &Arc<Site>) {
    let count = site.workload.nodes;
    let connect = |_| connect(&site.server.tracker, Identity::User("yarn".into()));
    let connections: Vec<_> = (0..count.min(MOST_CONNECTIONS)).map(connect).collect();
    for (number, tracker) in (0..count).zip(connections.into_iter().cycle()) {
        let node = Node {
            site: site.clone(),
            number,
            id: node_id(number),
            tracker,
            response_id: None,
            node_key_id: None,
            interval: FIRST_INTERVAL,
            owed: rand::random(),
        };
        site.spawn(node.run());
    }
}

impl Node {
    async fn run(mut self) -> Result<()> {
        let mut tick = Instant::now() + FIRST_INTERVAL.mul_f64(rand::random());
        while self.site.pause_until(tick).await {
            let before = self.interval;
            match self.call().await {
                Ok(()) => {}
                Err(error) if error.kind == ErrorKind::Unavailable => {
                    self.site.tally.unanswered.fetch_add(1, Relaxed);
                }
                Err(error) => bail!("the server refused the node {}: {error}", self.id),
            }
            tick = next_tick(tick, self.interval);
            if self.interval != before {
                tick += self.interval.mul_f64(rand::random());
            }
        }
        Ok(self.tracker.call::<UnRegisterNodeManager>(self.id).await?)
    }

    async fn call(&mut self) -> Result<(), YarnError> {
        if let Some(response_id) = self.response_id.filter(|_| self.site.load() != Load::Joining) {
            self.heartbeat(response_id).await?;
        }
        if self.response_id.is_none() {
            self.register().await?;
        }
        Ok(())
    }

    async fn register(&mut self) -> Result<(), YarnError> {
        let containers = self.site.node(self.number).to_recover();
        let apps: BTreeSet<_> = containers.iter().map(|held| held.status.id.app()).collect();
        let registration = NodeRegistration {
            node: self.id.clone(),
            http_port: self.id.port + 1,
            capacity: NODE,
            version: VERSION.into(),
            stock: true,
            label: None,
            rack: None,
            containers,
            apps: apps.into_iter().collect(),
        };
        let welcome = self.tracker.call::<RegisterNodeManager>(registration).await?;
        if welcome.action != NodeAction::Normal {
            return Err(ErrorKind::Refused.because(welcome.diagnostics));
        }
        self.site.node(self.number).container_key = welcome.container_key;
        (self.response_id, self.node_key_id) = (Some(0), welcome.node_key.map(|key| key.id));
        self.site.tally.registrations.fetch_add(1, Relaxed);
        Ok(())
    }

    async fn heartbeat(&mut self, response_id: i32) -> Result<(), YarnError> {
        self.end_containers();
        let (containers, container_key_id) = {
            let ledger = self.site.node(self.number);
            (ledger.statuses(), ledger.container_key.as_ref().map(|key| key.id))
        };
        let beat = Heartbeat {
            node: self.id.clone(),
            response_id,
            containers,
            health: NodeHealth { healthy: true, report: String::new(), checked: Time(1) },
            usage: Default::default(),
            container_key_id,
            node_key_id: self.node_key_id,
            keep_alive: Vec::new(),
        };
        let reply = self.tracker.call::<NodeHeartbeat>(beat).await?;
        match reply.action {
            NodeAction::Normal => {
                let mut ledger = self.site.node(self.number);
                ledger.forget_ended();
                reply.containers_to_stop.into_iter().for_each(|id| ledger.stop(id));
                (self.response_id, self.interval) = (Some(reply.response_id), reply.next_heartbeat);
                self.site.tally.heartbeat_millis.store(self.interval.as_millis() as u64, Relaxed);
            }
            NodeAction::Resync => self.response_id = None,
            NodeAction::Shutdown => return Err(ErrorKind::Refused.because(reply.diagnostics)),
        }
        Ok(())
    }

    fn end_containers(&mut self) {
        let (workload, mut ledger) = (&self.site.workload, self.site.node(self.number));
        match self.site.load() {
            Load::Joining | Load::Filling => {}
            // In proportion to what it holds, since a scheduler may pack some nodes and spare others.
            Load::Steady => {
                let each_second = workload.steady_rate / workload.steady_containers();
                self.owed += ledger.count() as f64 * each_second * self.interval.as_secs_f64();
                while self.owed >= 1.0 && ledger.end_oldest() {
                    self.owed -= 1.0;
                }
            }
            Load::Saturating { vacancy } => {
                while ledger.fill() > 1.0 - vacancy && ledger.end_oldest() {}
            }
        }
    }
}
