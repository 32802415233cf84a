//! A real node, and an app whose containers all want the same few files.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use creel_daemon::now;
use creel_model::{AppId, ContainerId, LaunchContext, LocalResource, NodeId, Resource};
use creel_protocol::calls::StartContainers;
use creel_protocol::{Client, ContainerTokenId, Identity, NodeTokenId, StartContainer};
use tokio::runtime::Runtime;

use crate::harness::{Job, Run, Sandbox, eventually, resource_of};
use crate::manager::Manager;

const APP: AppId = AppId { cluster_timestamp: 1, sequence: 1 };
const RESOURCES: usize = 5;

pub struct Node {
    _daemon: Job,
    id: NodeId,
    manager: Manager,
    resources: BTreeMap<String, LocalResource>,
    launched: u64,
    runtime: Runtime,
    sandbox: Sandbox,
}

impl Node {
    pub fn start(isolation: &str) -> Self {
        let (sandbox, runtime) = (Sandbox::new(), Runtime::new().unwrap());
        fs::set_permissions(sandbox.path(""), Permissions::from_mode(0o755)).unwrap();
        let manager = Manager::start(&runtime, &sandbox);
        manager.state().interval = Duration::from_secs(1);
        let addresses = format!(
            "rpc = '127.0.0.1:0'\nhttp = '127.0.0.1:0'\nmanagers = ['{}']",
            manager.address
        );
        sandbox.write("creel.toml", format!("[node]\n{addresses}\n[node.isolation]\n{isolation}"));
        let daemon = sandbox.creel(&["node", "--config", "creel.toml"]).start();
        let id =
            eventually("a heartbeat", || Some(manager.state().heartbeat.as_ref()?.node.clone()));
        let names = (0..RESOURCES).map(|number| format!("{number}.jar"));
        let stage = |name: &str| resource_of(&sandbox.write(name, vec![0; 1 << 20]));
        let resources = names.map(|name| (name.clone(), stage(&name))).collect();
        Self { _daemon: daemon, id, manager, resources, launched: 0, runtime, sandbox }
    }

    /// Over a new connection, as YARN's client does.
    pub fn launch(&mut self, command: &str) -> ContainerId {
        self.launched += 1;
        let (attempt, node, user) = (APP.attempt(1), self.id.clone(), "ada".to_owned());
        let container = attempt.container(0, self.launched);
        let [node_key, container_key] =
            ["node", "container"].map(|it| self.manager.state().key(it));
        let pass = NodeTokenId { attempt, node: node.clone(), user: user.clone() }.sign(&node_key);
        let grant = ContainerTokenId {
            container,
            node,
            user,
            size: Resource::new(128, 1),
            version: 0,
            created: now(),
            expires: now() + Duration::from_mins(10),
            manager_identifier: 0,
            priority: 0,
            request_id: 0,
            label: None,
            is_master: false,
            fenced: false,
            borrowed: false,
        };
        let (commands, resources) = (vec![command.into()], self.resources.clone());
        let launch = LaunchContext { commands, resources, ..LaunchContext::default() };
        let request = vec![StartContainer { token: grant.sign(&container_key), launch }];
        let call = async {
            let client = Client::new(self.id.to_string(), Identity::Token(pass));
            client.call::<StartContainers>(request).await
        };
        assert_eq!(self.runtime.block_on(call).unwrap().succeeded, [container]);
        container
    }

    pub fn output(&self, id: ContainerId) -> String {
        let stdout = self.sandbox.path(format!("data/node/logs/{APP}/{id}/stdout"));
        fs::read_to_string(stdout).unwrap_or_default()
    }

    /// The daemon, the supervisor and the keepers.
    pub fn processes(&self) -> Vec<u32> {
        self.sandbox.processes()
    }
}
