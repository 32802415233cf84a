//! A node: the real fence, around containers that only take time.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use creel_model::*;
use creel_node::fence::{self, Action, Fence};
use creel_protocol::calls::{NodeHeartbeat, RegisterNodeManager, StartContainers};
use creel_protocol::{Client, ContainerTokenId, Dispatcher, Identity, StartContainer, Started};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::master;
use crate::network::serve;
use crate::process::{Pause, Process};
use crate::world::{Fencing, World};

const RETRY: Duration = Duration::from_millis(200);
const CALL_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Node {
    pub id: NodeId,
    pub subcluster: &'static str,
    world: Arc<World>,
    state: Mutex<State>,
    fence_changed: Notify,
    daemon: Mutex<Option<Process>>,
}

#[derive(Default)]
struct State {
    fence: Fence,
    welcome: NodeWelcome,
    containers: BTreeMap<ContainerId, Held>,
    ever_started: BTreeSet<ContainerId>,
    moved: BTreeMap<AppId, u32>,
}

struct Held {
    claim: ContainerTokenId,
    exit: Option<ExitStatus>,
    /// A task has no process. It runs until it is stopped.
    master: Option<Process>,
    frozen: Option<Pause>,
}

impl Node {
    pub fn start(world: &Arc<World>, subcluster: &'static str, number: u32) -> Arc<Self> {
        let node = Arc::new(Self {
            id: NodeId { host: format!("{subcluster}-node-{number}").into(), port: 1 },
            subcluster,
            world: world.clone(),
            state: Mutex::default(),
            fence_changed: Notify::new(),
            daemon: Mutex::default(),
        });
        tokio::spawn(node.clone().supervise());
        node.start_daemon();
        node
    }

    pub fn start_daemon(self: &Arc<Self>) {
        let node = self.clone();
        let calls = Dispatcher::new(self.clone())
            .on::<StartContainers, _>(async |node, _, starts| node.accept(&starts[0]));
        let address = self.id.to_string();
        let daemon = async move {
            _ = tokio::join!(serve(&node.world, &address, calls.into_handler()), node.track())
        };
        *self.daemon.lock().unwrap() = Some(Process::start(&self.world, &self.id.host, daemon));
    }

    pub fn kill_daemon(&self) {
        self.daemon.lock().unwrap().take();
    }

    pub fn pause_daemon(&self) -> Option<Pause> {
        self.daemon.lock().unwrap().as_ref().map(Process::pause)
    }

    pub fn lose_power(&self) {
        self.kill_daemon();
        let lost = std::mem::take(&mut *self.state());
        lost.containers.keys().for_each(|id| self.world.story().stopped(*id));
    }

    pub fn holds_processes(&self) -> bool {
        self.state().containers.values().any(|held| held.exit.is_none())
    }

    /// Ends a task, as if it had done its work.
    pub fn finish(&self, id: ContainerId) {
        self.end(&mut self.state(), id, ExitStatus::SUCCESS);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn now(&self) -> Time {
        self.world.clock(&self.id.host)
    }

    /// Keeps the deadline, whatever becomes of the daemon.
    async fn supervise(self: Arc<Self>) {
        loop {
            let due =
                self.state().fence.next_wakeup().map_or(Duration::MAX, |due| due - self.now());
            let _ = timeout(due.max(Duration::from_millis(1)), self.fence_changed.notified()).await;
            self.apply_fence(&mut self.state());
        }
    }

    fn apply_fence(&self, state: &mut State) {
        for (id, action) in state.fence.advance(self.now()) {
            self.act(state, id, action);
        }
    }

    fn act(&self, state: &mut State, id: ContainerId, action: Action) {
        let Some(held) = state.containers.get_mut(&id).filter(|held| held.exit.is_none()) else {
            return;
        };
        self.world.note(format!("{action:?} {id} on {}", self.id));
        match action {
            Action::Run => {
                held.frozen = None;
                self.world.story().runs(id, self.subcluster, held.claim.fenced);
            }
            Action::Freeze => {
                held.frozen = held.master.as_ref().map(Process::pause);
                self.world.story().stopped(id);
            }
            Action::Terminate | Action::Kill => self.end(state, id, ExitStatus::KILLED_BY_MANAGER),
        }
    }

    fn end(&self, state: &mut State, id: ContainerId, exit: ExitStatus) {
        if let Some(held) = state.containers.get_mut(&id) {
            (held.exit, held.master) = (held.exit.or(Some(exit)), None);
        }
        state.fence.remove(id);
        self.world.story().stopped(id);
    }

    fn accept(self: &Arc<Self>, start: &StartContainer) -> Result<Started, YarnError> {
        let state = &mut *self.state();
        let key = state
            .welcome
            .container_key
            .clone()
            .ok_or_else(|| ErrorKind::Unavailable.because("not registered yet"))?;
        let claim = ContainerTokenId::verify(&start.token, &[key])?;
        let (id, fenced) = (claim.container, claim.fenced && self.world.fencing == Fencing::On);
        let has_moved =
            state.moved.get(&id.app()).is_some_and(|attempt| id.attempt.number <= *attempt);
        if has_moved || claim.manager_identifier != state.welcome.manager_identifier {
            return Err(ErrorKind::InvalidToken.because("the token is void"));
        }
        if state.ever_started.insert(id) {
            let borrowed = claim.borrowed;
            let master = claim.is_master.then(|| self.start_master(id));
            let frozen = master.as_ref().map(Process::pause);
            state.containers.insert(id, Held { claim, exit: None, master, frozen });
            if fenced {
                state.fence.admit(id, borrowed)
            } else {
                self.act(state, id, Action::Run)
            }
            self.fence_changed.notify_one();
        }
        Ok(Started { succeeded: vec![id], ..Started::default() })
    }

    fn start_master(self: &Arc<Self>, id: ContainerId) -> Process {
        self.world.story().launched(id.attempt, self.subcluster);
        let node = self.clone();
        Process::start(&self.world, &self.id.host, async move {
            let exit = master::run(&node.world, id.attempt).await;
            node.end(&mut node.state(), id, exit);
        })
    }

    /// Registers and beats, going round the managers. Never ends.
    async fn track(&self) {
        let manager = |turn: u32| format!("{}-manager-{}:2", self.subcluster, turn % 2 + 1);
        let (mut turn, mut response_id) = (0, None);
        loop {
            let manager = Client::new(
                manager(turn),
                Identity::Token(crate::daemons::secret().daemon_token()),
            )
            .with_timeout(CALL_TIMEOUT);
            let step = match response_id {
                None => {
                    manager.call::<RegisterNodeManager>(self.registration()).await.map(|welcome| {
                        self.state().welcome = welcome;
                        (Some(0), Duration::ZERO)
                    })
                }
                Some(id) => self.beat(&manager, id).await,
            };
            turn += u32::from(step.is_err());
            let pause;
            (response_id, pause) = step.unwrap_or((response_id, RETRY));
            sleep(pause).await;
        }
    }

    fn registration(&self) -> NodeRegistration {
        let recovered = |held: &Held| {
            let ContainerTokenId { size, priority, request_id, created, version, .. } =
                held.claim.clone();
            RecoveredContainer {
                status: held.status(),
                size,
                priority,
                request_id,
                created,
                version,
            }
        };
        NodeRegistration {
            node: self.id.clone(),
            http_port: 2,
            capacity: Resource::new(8192, 8),
            version: String::new(),
            stock: false,
            label: None,
            rack: None,
            containers: self.state().containers.values().map(recovered).collect(),
            apps: Vec::new(),
        }
    }

    /// Gives the next response id, or none to register again, and how long to wait.
    async fn beat(
        &self,
        manager: &Client,
        response_id: i32,
    ) -> Result<(Option<i32>, Duration), YarnError> {
        let asked = self.now();
        let containers = self.state().containers.values().map(Held::status).collect();
        let health = NodeHealth { healthy: true, report: String::new(), checked: asked };
        let beat = Heartbeat {
            node: self.id.clone(),
            response_id,
            containers,
            health,
            usage: Default::default(),
            container_key_id: Some(1),
            node_key_id: Some(1),
            keep_alive: Vec::new(),
        };
        let reply = manager.call::<NodeHeartbeat>(beat).await?;
        if reply.action != NodeAction::Normal {
            return Ok((None, Duration::ZERO));
        }
        self.obey(&reply, asked);
        Ok((Some(reply.response_id), fence::heartbeat_interval(reply.next_heartbeat, reply.lease)))
    }

    fn obey(&self, reply: &HeartbeatReply, asked: Time) {
        let state = &mut *self.state();
        state.moved.extend(reply.moved.iter().map(|attempt| (attempt.app, attempt.number)));
        for id in state.containers.keys().copied().collect::<Vec<_>>() {
            let has_moved =
                reply.moved.iter().any(|attempt| attempt.app == id.app() && id.attempt <= *attempt);
            if has_moved || reply.containers_to_stop.contains(&id) {
                let action = state.fence.stop(id, !has_moved, self.now());
                self.act(state, id, action);
            }
        }
        state.containers.retain(|id, _| !reply.containers_to_forget.contains(id));
        if let Some(lease) = reply.lease {
            state.fence.extend(fence::deadline(asked, lease));
        }
        for (id, loan) in &reply.loans {
            state.fence.extend_loan(*id, fence::deadline(asked, *loan));
        }
        self.fence_changed.notify_one();
    }
}

impl Held {
    fn status(&self) -> ContainerStatus {
        let id = self.claim.container;
        self.exit
            .map_or(ContainerStatus::running(id), |exit| ContainerStatus::complete(id, exit, ""))
    }
}
