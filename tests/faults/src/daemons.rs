//! The real routers and managers, started again whenever they stop.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use creel_api::member::{GetStatus, Status};
use creel_config::{Config, ManagerSettings};
use creel_protocol::{Client, Identity, Secret};
use creel_router::simulation::Operator;
use tokio::time::sleep;

use crate::network::serve;
use crate::node::Node;
use crate::process::{Pause, Process};
use crate::store::Server;
use crate::world::{ROUTERS, SUBCLUSTERS, World};

const SETTINGS: &str = r#"
    failover.lease = "2s"
    failover.mode = "restart"
    subclusters.east.managers = ["east-manager-1:1", "east-manager-2:1"]
    subclusters.west.managers = ["west-manager-1:1", "west-manager-2:1"]

    [manager]
    routers = ["router-1:1", "router-2:1"]
    default-attempts = 1000
    heartbeat-interval = "400ms"
    node-expiry = "8s"
    master-expiry = "10s"
    grant-expiry = "8s"
"#;
const RESTART_DELAY: Duration = Duration::from_millis(200);

pub fn secret() -> Secret {
    Secret::new("simulated")
}

fn config(more: &str) -> Config {
    toml::from_str(&format!("{more}\n{SETTINGS}")).unwrap()
}

pub fn epoch_base(name: &str) -> u32 {
    let place = SUBCLUSTERS.iter().position(|each| *each == name).unwrap() as u32;
    place * ManagerSettings::EPOCH_RANGE
}

/// What a subcluster's first manager says of itself, if it answers.
pub async fn status(name: &str) -> Option<Status> {
    let manager =
        Client::new(format!("{name}-manager-1:1"), Identity::Token(secret().daemon_token()));
    manager.with_timeout(Duration::from_secs(1)).call::<GetStatus>(()).await.ok()
}

pub fn manager_config(name: &str, more: &str) -> Config {
    let mut config = config(more);
    config.manager.subcluster = Some(name.into());
    config.manager.epoch_base = epoch_base(name);
    config
}

pub struct Daemons {
    world: Arc<World>,
    more_settings: String,
    stores: BTreeMap<&'static str, Arc<Server>>,
    processes: Mutex<BTreeMap<String, Process>>,
    operator: Arc<Mutex<Option<Operator>>>,
    pub subclusters: Vec<&'static str>,
    pub nodes: Vec<Arc<Node>>,
}

impl Daemons {
    pub fn start(world: &Arc<World>, more_settings: &str) -> Self {
        let named = config(more_settings).subclusters;
        let subclusters = SUBCLUSTERS.into_iter().filter(|name| named.contains_key(*name));
        let owners = subclusters.clone().chain(["federation"]);
        let nodes = subclusters
            .clone()
            .flat_map(|name| [1, 2].map(|number| Node::start(world, name, number)));
        let daemons = Self {
            world: world.clone(),
            more_settings: more_settings.into(),
            stores: owners.map(|owner| (owner, Server::new(format!("{owner}-store")))).collect(),
            processes: Mutex::default(),
            operator: Arc::default(),
            nodes: nodes.collect(),
            subclusters: subclusters.collect(),
        };
        ROUTERS.iter().for_each(|address| daemons.start_router(address));
        daemons.subclusters.iter().for_each(|name| daemons.start_manager(name, 1));
        daemons
    }

    pub fn start_router(&self, address: &'static str) {
        let (world, server, operator) =
            (self.world.clone(), self.stores["federation"].clone(), self.operator.clone());
        let config = config(&self.more_settings);
        self.launch(address, async move {
            loop {
                let store = server.connect(&world, address, false);
                if let Ok((calls, levers, work)) =
                    creel_router::simulation::start(&config, store, &secret()).await
                {
                    *operator.lock().unwrap() = Some(levers);
                    tokio::join!(serve(&world, address, calls), work);
                }
                sleep(RESTART_DELAY).await;
            }
        });
    }

    /// It takes the lead at once, whatever the other manager is doing.
    pub fn start_manager(&self, name: &'static str, number: u64) {
        let (world, server) = (self.world.clone(), self.stores[name].clone());
        let machine = format!("{name}-manager-{number}");
        let mut store = server.connect(&world, &machine, true);
        let config = manager_config(name, &self.more_settings);
        self.launch(&machine.clone(), async move {
            let (public, tracker) = (format!("{machine}:1"), format!("{machine}:2"));
            loop {
                let policy = creel_plugin_native::scheduling("capacity").unwrap();
                let term = async {
                    let ([for_all, for_nodes], work) = creel_manager::simulation::start(config.clone(), store, secret(), policy).await?;
                    tokio::select! {
                        biased;
                        stopped = work => stopped,
                        _ = async { tokio::join!(serve(&world, &public, for_all), serve(&world, &tracker, for_nodes)) } => Ok(()),
                    }
                };
                let stopped = term.await;
                world.note(format!("{machine} stepped down: {:?}", stopped.map_err(|error| format!("{error:#}"))));
                sleep(RESTART_DELAY).await;
                store = server.connect(&world, &machine, true);
            }
        });
    }

    fn launch(&self, machine: &str, body: impl Future<Output = ()> + Send + 'static) {
        self.processes
            .lock()
            .unwrap()
            .insert(machine.into(), Process::start(&self.world, machine, body));
    }

    /// Every process whose machine's name starts with `prefix`.
    pub fn kill(&self, prefix: &str) {
        self.processes.lock().unwrap().retain(|machine, _| !machine.starts_with(prefix));
    }

    pub fn pause(&self, prefix: &str) -> Vec<Pause> {
        let processes = self.processes.lock().unwrap();
        processes
            .iter()
            .filter(|(machine, _)| machine.starts_with(prefix))
            .map(|(_, process)| process.pause())
            .collect()
    }

    /// Returns once no queue counts an app, a container or an ask, a guest's included.
    pub async fn become_idle(&self) {
        let is_idle = |Status { queues, .. }: Status| {
            let root = &queues[0];
            root.running_apps + root.pending_apps + root.containers == 0
                && root.pending_containers == 0
        };
        for name in &self.subclusters {
            while !status(name).await.is_some_and(is_idle) {
                sleep(RESTART_DELAY).await;
            }
        }
    }

    pub fn is_running(&self, machine: &str) -> bool {
        self.processes.lock().unwrap().contains_key(machine)
    }

    pub fn operator(&self) -> Option<Operator> {
        self.operator.lock().unwrap().clone()
    }
}
