use std::fs;
use std::process::Command;

use creel_api::up_file::{self, Role, UpFile};
use creel_api::views::App;
use creel_model::{AppId, AppState, YarnError};
use creel_protocol::{Client, Identity, Method};
use nix::sys::signal::Signal;
use serde::de::DeserializeOwned;

use super::{Job, Run, Sandbox, eventually, is_alive, signal, wait_until};

const DIR: &str = "federation";

/// `creel up` on free ports.
pub struct Federation {
    /// Where each role listens.
    pub roles: UpFile,
    pub up: Job,
    options: Vec<String>,
    restarted: Vec<Job>,
    pub sandbox: Sandbox,
}

impl Federation {
    pub fn start() -> Self {
        Self::start_in(Sandbox::new(), &[])
    }

    /// `config` is the text of a `creel.toml`.
    pub fn with_config(config: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("creel.toml", config);
        Self::start_in(sandbox, &["--config", "creel.toml"])
    }

    /// For a test that writes files first, or gives `creel up` more options.
    pub fn start_in(sandbox: Sandbox, options: &[&str]) -> Self {
        let options: Vec<_> = options.iter().map(|option| option.to_string()).collect();
        let (up, roles) = run_up(&sandbox, &options);
        Self { roles, up, options, restarted: Vec::new(), sandbox }
    }

    /// Stops `creel up` in good order.
    pub fn stop(&mut self) {
        self.up.end(Signal::SIGTERM).success();
        self.restarted.clear();
    }

    /// Starts `creel up` again on the same folder.
    pub fn resume(&mut self) {
        (self.up, self.roles) = run_up(&self.sandbox, &self.options);
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Role> {
        self.roles.subclusters.values().flat_map(|subcluster| &subcluster.nodes)
    }

    pub fn kill(&self, role: &Role) {
        signal(role.pid, Signal::SIGKILL);
        wait_until("a killed role to go", || !is_alive(role.pid));
    }

    /// Runs a killed `router`, `manager` or `node` again, and waits until it listens.
    pub fn restart(&mut self, kind: &str, role: &Role) -> Role {
        let mut job = self.sandbox.creel(&[kind, "--config"]).arg(&role.config).start();
        wait_until("a restarted role to listen", || {
            assert!(!job.has_ended(), "the {kind} has exited");
            std::net::TcpStream::connect(&role.rpc).is_ok()
        });
        let restarted = Role { pid: job.pid(), ..role.clone() };
        self.restarted.push(job);
        restarted
    }

    pub fn creel(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.creel(args);
        command.env("CREEL_DIR", self.sandbox.path(DIR));
        command
    }

    /// What a `creel` command prints with `--json`.
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self, args: &[&str]) -> T {
        let printed = self.creel(args).arg("--json").run().success();
        serde_json::from_str(&printed).expect(&printed)
    }

    /// `creel run --detach` with `args`.
    #[track_caller]
    pub fn detach(&self, args: &[&str]) -> AppId {
        self.creel(&["run", "--detach"]).args(args).run().success().trim().parse().unwrap()
    }

    #[track_caller]
    pub fn apps(&self) -> Vec<App> {
        self.json(&["apps"])
    }

    /// Waits for an app to reach `state`, and fails at once if it ends otherwise.
    #[track_caller]
    pub fn app_when(&self, id: AppId, state: AppState) -> App {
        eventually(&format!("{id} to be {state}"), || {
            let app = self.apps().into_iter().find(|app| app.id == id)?;
            assert!(app.state == state || !app.state.is_final(), "not {state}: {app:#?}");
            (app.state == state).then_some(app)
        })
    }

    /// One call to the router, in YARN's protocol.
    pub fn call<M: Method>(&self, request: M::Request) -> Result<M::Response, YarnError> {
        let client = Client::new(&self.roles.routers[0].rpc, Identity::User("ada".into()));
        super::block_on(client.call::<M>(request))
    }
}

fn run_up(sandbox: &Sandbox, options: &[String]) -> (Job, UpFile) {
    let file = sandbox.path(DIR).join(up_file::NAME);
    let read = || serde_json::from_slice::<UpFile>(&fs::read(&file).ok()?).ok();
    let mut up = sandbox.creel(&["up", "--port", "0", "--dir", DIR]).args(options).start();
    let roles = eventually("`creel up` to be ready", || {
        assert!(!up.has_ended(), "`creel up` has exited");
        read().filter(|roles| is_alive(roles.routers[0].pid))
    });
    (up, roles)
}
