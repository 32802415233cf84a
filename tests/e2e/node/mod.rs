//! One real node, under a manager that the test plays.

mod access;
mod adjustments;
mod aggregation;
mod disks;
mod fence;
mod gpus;
mod health;
mod launch;
mod limits;
mod localise;
mod logs;
mod manager;
mod privileged;
mod remote;
mod rest;
mod services;
mod shuffle;
mod signals;
mod supervisor;
mod tracker;
mod upgrade;

use std::cell::Cell;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use creel_daemon::now;
use creel_model::{
    AppId, ContainerId, ContainerState, ContainerStatus, LaunchContext, NodeId, Resource, Token,
    YarnError,
};
use creel_protocol::calls::{StartContainers, StopContainers};
use creel_protocol::{Client, ContainerTokenId, Identity, Method, NodeTokenId, StartContainer};
use nix::sys::signal::Signal;
use tokio::runtime::Runtime;

use self::manager::Manager;
use crate::harness::{Job, Run, Sandbox, eventually, get, wait_until};

const APP: AppId = AppId { cluster_timestamp: 1, sequence: 1 };
const OTHER_APP: AppId = AppId { cluster_timestamp: 1, sequence: 2 };
const USER: &str = "ada o'$hara";

struct Node {
    daemon: Job,
    manager: Manager,
    id: NodeId,
    http: String,
    data: PathBuf,
    sequence: Cell<u64>,
    /// Whose containers it starts.
    user: Cell<&'static str>,
    runtime: Runtime,
    sandbox: Sandbox,
}

impl Node {
    fn start() -> Self {
        Self::with("data", "")
    }

    /// `settings` are more lines for `[node.isolation]`.
    fn with_cgroups(mode: &str, settings: &str) -> Self {
        let isolation = format!("cgroups = '{mode}'\nmeasure-interval = '50ms'\n{settings}");
        Self::with("data", &format!("[node.isolation]\n{isolation}"))
    }

    /// `settings` are more lines for `[node]`.
    fn with(data_dir: &str, settings: &str) -> Self {
        let (sandbox, runtime) = (Sandbox::new(), Runtime::new().unwrap());
        let (standby, manager) =
            (Manager::start(&runtime, &sandbox), Manager::start(&runtime, &sandbox));
        standby.state().is_away = true;
        let configure = |rpc: u16, http: u16| {
            let (standby, managers) = (&standby.address, &manager.address);
            let text = format!(
                "[node]\nrpc = '127.0.0.1:{rpc}'\nhttp = '127.0.0.1:{http}'\n\
                 managers = ['{standby}', '{managers}']\ndata-dir = '{data_dir}'\n{settings}"
            );
            sandbox.write("creel.toml", text)
        };
        configure(0, 0);
        let daemon = run_daemon(&sandbox, &manager);
        let registration = manager.state().registrations[0].clone();
        configure(registration.node.port, registration.http_port);
        let (id, http) =
            (registration.node, format!("http://127.0.0.1:{}", registration.http_port));
        let (data, sequence) = (sandbox.path(data_dir), Cell::new(0));
        Self { daemon, manager, id, http, data, sequence, user: USER.into(), runtime, sandbox }
    }

    fn restart_daemon(&mut self) {
        self.daemon.end(Signal::SIGKILL);
        self.daemon = run_daemon(&self.sandbox, &self.manager);
    }

    /// A valid grant of a new container.
    fn grant(&self, app: AppId) -> ContainerTokenId {
        self.sequence.update(|sequence| sequence + 1);
        ContainerTokenId {
            container: app.attempt(1).container(0, self.sequence.get()),
            node: self.id.clone(),
            user: self.user.get().into(),
            size: Resource::new(256, 2),
            expires: now() + Duration::from_mins(10),
            manager_identifier: self.manager.state().identifier,
            priority: 3,
            request_id: 4,
            created: now(),
            version: 0,
            label: None,
            is_master: false,
            fenced: false,
            borrowed: false,
        }
    }

    fn sign(&self, grant: &ContainerTokenId) -> Token {
        grant.sign(&self.manager.state().key("container"))
    }

    /// Calls the node as the ApplicationMaster of `app`.
    fn call<M: Method>(&self, app: AppId, request: M::Request) -> Result<M::Response, YarnError> {
        let claim = NodeTokenId {
            attempt: app.attempt(1),
            node: self.id.clone(),
            user: self.user.get().into(),
        };
        let token = claim.sign(&self.manager.state().key("node"));
        self.call_as::<M>(Identity::Token(token), request)
    }

    fn call_as<M: Method>(
        &self,
        identity: Identity,
        request: M::Request,
    ) -> Result<M::Response, YarnError> {
        let call = async { Client::new(self.id.to_string(), identity).call::<M>(request).await };
        self.runtime.block_on(call)
    }

    fn try_start(&self, app: AppId, token: Token, launch: LaunchContext) -> Result<(), YarnError> {
        let outcomes = self.call::<StartContainers>(app, vec![StartContainer { token, launch }])?;
        assert_eq!(outcomes.succeeded.len() + outcomes.failed.len(), 1);
        outcomes.failed.into_iter().try_for_each(|(_, error)| Err(error))
    }

    fn launch(&self, launch: LaunchContext) -> ContainerId {
        self.launch_with(|_| (), launch)
    }

    fn launch_with(
        &self,
        adjust: impl FnOnce(&mut ContainerTokenId),
        launch: LaunchContext,
    ) -> ContainerId {
        let mut grant = self.grant(APP);
        adjust(&mut grant);
        self.try_start(grant.container.app(), self.sign(&grant), launch).unwrap();
        grant.container
    }

    /// Runs a script that prints process ids, one a line, and waits for `N` of them.
    fn launch_for_pids<const N: usize>(&self, script: &str) -> (ContainerId, [u32; N]) {
        let id = self.launch(self.script(script));
        (id, self.pids_of(id))
    }

    fn pids_of<const N: usize>(&self, id: ContainerId) -> [u32; N] {
        eventually("a container to print its process ids", || {
            let pids = self.log(id, "stdout").lines().flat_map(str::parse).collect::<Vec<_>>();
            pids.try_into().ok()
        })
    }

    /// A launch of `text` from a file, where it is safe from the launch script's quoting.
    fn script(&self, text: &str) -> LaunchContext {
        let file = self.sandbox.write(&format!("script-{}", self.sequence.get()), text);
        command(&format!("exec bash {}", file.display()))
    }

    /// Runs a container to a successful end, and gives its stdout.
    #[track_caller]
    fn output_of(&self, launch: LaunchContext) -> String {
        let status = self.end_of(self.launch(launch));
        assert_eq!(status.exit.0, 0, "{}", status.diagnostics);
        self.log(status.id, "stdout")
    }

    /// Runs a container that must fail, and gives its diagnostics.
    #[track_caller]
    fn failure_of(&self, launch: LaunchContext) -> String {
        let status = self.end_of(self.launch(launch));
        assert_ne!(status.exit.0, 0);
        status.diagnostics
    }

    fn stop(&self, id: ContainerId) {
        assert_eq!(self.call::<StopContainers>(id.app(), vec![id]).unwrap().succeeded, [id]);
    }

    /// Waits until the manager is told that a container has ended.
    #[track_caller]
    fn end_of(&self, id: ContainerId) -> ContainerStatus {
        let is_over = |status: &ContainerStatus| status.state == ContainerState::Complete;
        eventually("a container to end", || self.manager.status(id).filter(is_over))
    }

    fn forget(&self, id: ContainerId) {
        self.end_of(id);
        self.manager.state().orders.containers_to_forget.push(id);
        wait_until("the node to forget a container", || self.manager.status(id).is_none());
    }

    fn log(&self, id: ContainerId, file: &str) -> String {
        get(&format!("{}/api/v1/containers/{id}/logs/{file}", self.http)).body
    }
}

/// Returns once the node has registered and sent a heartbeat.
fn run_daemon(sandbox: &Sandbox, manager: &Manager) -> Job {
    run_daemon_by(sandbox.creel(&[]), manager)
}

fn run_daemon_by(mut creel: Command, manager: &Manager) -> Job {
    let earlier = manager.state().registrations.len();
    let mut daemon = creel.args(["node", "--config", "creel.toml"]).start();
    wait_until("the node to register", || {
        assert!(!daemon.has_ended(), "the node has exited");
        let state = manager.state();
        state.registrations.len() > earlier && state.heartbeat.is_some()
    });
    daemon
}

fn command(line: &str) -> LaunchContext {
    LaunchContext { commands: vec![line.into()], ..LaunchContext::default() }
}
