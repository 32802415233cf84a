use std::cell::RefCell;
use std::fs;
use std::net::TcpStream;
use std::process::Command;

use creel_api::up_file::{self, Role, UpFile};
use creel_api::views::App;
use creel_model::{AppId, AppState, Ask, Resource, Submission, YarnError};
use creel_protocol::calls::GetNewApplication;
use creel_protocol::{Client, Identity, Method, Secret};
use nix::sys::signal::Signal;
use serde::de::DeserializeOwned;

use super::{Job, Run, Sandbox, eventually, is_alive, is_named, signal, wait_until};

const DIR: &str = "federation";

/// `creel up` on free ports.
pub struct Federation {
    /// Where each role listens.
    pub roles: UpFile,
    pub up: Job,
    options: Vec<String>,
    restarted: RefCell<Vec<Job>>,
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
        Self { roles, up, options, restarted: RefCell::default(), sandbox }
    }

    /// Stops `creel up` in good order.
    pub fn stop(&mut self) {
        self.up.end(Signal::SIGTERM).success();
        self.restarted.take();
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

    /// As a power cut would: its manager, its nodes, and their supervisors and containers.
    pub fn kill_subcluster(&self, name: &str) {
        let subcluster = &self.roles.subclusters[name];
        subcluster.managers.iter().chain(&subcluster.nodes).for_each(|role| self.kill(role));
        for pid in self.sandbox.processes().into_iter().filter(|pid| is_named(*pid, "creel")) {
            let folder = fs::read_link(format!("/proc/{pid}/cwd")).ok();
            if subcluster.nodes.iter().any(|node| node.config.parent() == folder.as_deref()) {
                signal(pid, Signal::SIGKILL);
            }
        }
    }

    /// Kills and restarts the router, then a subcluster's manager, then each of its node daemons.
    pub fn crash_each_role(&self, name: &str) {
        let subcluster = &self.roles.subclusters[name];
        for (kind, roles) in [
            ("router", &self.roles.routers),
            ("manager", &subcluster.managers),
            ("node", &subcluster.nodes),
        ] {
            for role in roles {
                self.kill(role);
                self.restart(kind, role);
            }
        }
    }

    /// Runs a killed `router`, `manager` or `node` again, and waits until it listens.
    pub fn restart(&self, kind: &str, role: &Role) -> Role {
        let mut job = self.sandbox.creel(&[kind, "--config"]).arg(&role.config).start();
        wait_until("a restarted role to listen", || {
            assert!(!job.has_ended(), "the {kind} has exited");
            let addresses = [&role.rpc, role.http.trim_start_matches("http://")];
            addresses.iter().all(|address| TcpStream::connect(address).is_ok())
        });
        let restarted = Role { pid: job.pid(), ..role.clone() };
        self.restarted.borrow_mut().push(job);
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
        self.call_as::<M>(Identity::User("ada".into()), request)
    }

    /// The same, as the account that runs the daemons, which is an administrator.
    pub fn administer<M: Method>(&self, request: M::Request) -> Result<M::Response, YarnError> {
        self.call_as::<M>(Identity::User(creel_api::current_user()), request)
    }

    pub fn call_as<M: Method>(
        &self,
        identity: Identity,
        request: M::Request,
    ) -> Result<M::Response, YarnError> {
        super::block_on(Client::new(&self.roles.routers[0].rpc, identity).call::<M>(request))
    }

    /// What a node proves itself with on a manager's tracker port.
    pub fn node_identity(&self) -> Identity {
        let secret =
            creel_daemon::read_or_create_secret(&self.sandbox.path(DIR).join("node.secret"));
        Identity::Token(Secret::new(secret.unwrap()).daemon_token())
    }

    /// An app whose small master runs `true`, for a test to change and submit.
    pub fn new_submission(&self) -> Submission {
        let mut submission = Submission::new(self.call::<GetNewApplication>(()).unwrap().id);
        submission.master_asks.push(Ask::anywhere(Resource::new(128, 1), 1));
        submission.master_launch.commands.push("true".into());
        submission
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
