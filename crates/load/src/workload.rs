//! What is offered, and to whom.

use std::net::Ipv4Addr;
use std::time::Duration;

use creel_model::{NodeId, Resource};

pub(crate) const NODE: Resource = Resource::new(96 * 1024, 96);
/// Apps take these in turn.
const CONTAINER_MB: [u64; 4] = [1024, 2048, 4096, 8192];
/// How full the cluster is when apps have all that they want. A node then holds 40 containers.
const STEADY_FILL: f64 = 0.9;
/// One app in this many names hosts and racks, which is prime to the number of sizes.
const LOCAL_APPS: usize = 5;
const HOSTS_NAMED: usize = 9;
const FIRST_HOST: Ipv4Addr = Ipv4Addr::new(127, 1, 0, 0);
const PORT: u16 = 8041;

/// `host:port` for each of the three protocols.
#[derive(Clone)]
pub struct Server {
    pub clients: String,
    pub masters: String,
    pub tracker: String,
}

#[derive(Clone)]
pub struct Workload {
    pub nodes: usize,
    pub apps: usize,
    /// Between two calls of one master. The server sets the nodes' interval.
    pub poll: Duration,
    /// Containers that end each second under a steady load.
    pub steady_rate: f64,
}

impl Workload {
    /// How many containers fill the cluster, if all apps have the same memory.
    pub(crate) fn slots(&self) -> f64 {
        let on_a_node = CONTAINER_MB.map(|size| NODE.memory_mb / size).iter().sum::<u64>();
        on_a_node as f64 / CONTAINER_MB.len() as f64 * self.nodes as f64
    }

    pub(crate) fn steady_containers(&self) -> f64 {
        STEADY_FILL * self.slots()
    }

    /// How many containers an app holds under a steady load.
    pub(crate) fn share_of(&self, app: usize) -> u32 {
        let memory = STEADY_FILL * (NODE.memory_mb * self.nodes as u64) as f64 / self.apps as f64;
        // Rounding up and down in turn keeps the sum right when each app holds only a few.
        let share = memory / container_size(app).memory_mb as f64;
        let turn = (app / CONTAINER_MB.len()) as f64;
        (((turn + 1.0) * share).floor() - (turn * share).floor()) as u32
    }

    /// The nodes that hold an app's input, if it cares.
    pub(crate) fn nodes_named_by(&self, app: usize) -> Vec<usize> {
        let named = if app.is_multiple_of(LOCAL_APPS) { HOSTS_NAMED.min(self.nodes) } else { 0 };
        (0..named).map(|host| (app + host * self.nodes / named) % self.nodes).collect()
    }
}

pub(crate) fn container_size(app: usize) -> Resource {
    Resource::new(CONTAINER_MB[app % CONTAINER_MB.len()], 1)
}

/// Addresses on loopback need no name service, and nothing dials them.
pub(crate) fn node_id(node: usize) -> NodeId {
    let host = Ipv4Addr::from_bits(FIRST_HOST.to_bits() + node as u32);
    NodeId { host: host.to_string().into(), port: PORT }
}

pub(crate) fn node_number(id: &NodeId) -> Option<usize> {
    let host: Ipv4Addr = id.host.parse().ok()?;
    Some(host.to_bits().checked_sub(FIRST_HOST.to_bits())? as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_apps_shares_fill_nine_tenths_of_the_cluster_however_many_they_are() {
        for apps in [2000, 10_000, 40_000] {
            let site = Workload { nodes: 2500, apps, poll: Duration::ZERO, steady_rate: 0.0 };
            let shares = (0..apps).map(|app| (app, u64::from(site.share_of(app))));
            let (containers, memory) = shares.fold((0, 0), |(count, memory), (app, share)| {
                (count + share, memory + share * container_size(app).memory_mb)
            });
            assert!((101_200..=101_250).contains(&containers), "{containers}");
            assert_eq!((memory as f64 / (2500 * NODE.memory_mb) as f64 * 100.0).round(), 90.0);
        }
    }

    #[test]
    fn a_nodes_id_gives_its_number() {
        for node in [0, 255, 256, 70_000] {
            assert_eq!(node_number(&node_id(node)), Some(node));
        }
        assert_eq!(node_number(&"127.0.0.1:8041".parse().unwrap()), None);
    }
}
