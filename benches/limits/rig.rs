//! A federation whose subcluster `east` has simulated nodes, and ways to watch it.

use std::sync::Arc;
use std::time::Duration;

use creel_api::up_file::Role;
use creel_ensemble::Ensemble;
use procfs::process::{Process, Stat, all_processes};
use tokio::runtime::Runtime;

use crate::harness::{Federation, Sandbox, metric, wait_until};
use crate::simulated::{Site, own_thread};

pub struct Rig {
    pub site: Arc<Site>,
    /// For the masters, and the ports on which nodes start them.
    pub runtime: Runtime,
    /// Apart, or the time to an answer would include the masters' backlog.
    pub clients: Runtime,
    pub federation: Federation,
}

impl Rig {
    /// `settings` are lines of `creel.toml`. Each master asks for `workers` containers.
    pub fn start(
        settings: &str,
        zookeeper: Option<&Ensemble>,
        nodes: usize,
        workers: usize,
    ) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("creel.toml", format!("subclusters.east.nodes = 0\n{settings}"));
        let hosts = zookeeper.map(|ensemble| format!("--zookeeper={}", ensemble.hosts().join(",")));
        let options = Vec::from_iter(["--config=creel.toml"].into_iter().chain(hosts.as_deref()));
        let federation = Federation::start_in(sandbox, &options);
        let (runtime, clients) = (own_thread(), own_thread());
        let site = runtime.block_on(Site::start(&federation, "east", nodes, workers));
        let rig = Self { site, runtime, clients, federation };
        wait_until("the nodes to join", || rig.of_east("nodes") == nodes);
        rig
    }

    pub fn router(&self) -> &Role {
        &self.federation.roles.routers[0]
    }

    /// The one that leads.
    pub fn manager(&self) -> &Role {
        let mut managers = self.federation.roles.subclusters["east"].managers.iter();
        managers.find(|it| metric(&it.http, "creel_manager_active") == 1.0).unwrap()
    }

    pub fn at_manager(&self, series: &str) -> usize {
        metric(&self.manager().http, series) as usize
    }

    /// One of the router's `creel_subcluster_` gauges.
    pub fn of_east(&self, gauge: &str) -> usize {
        let series = format!("creel_subcluster_{gauge}{{subcluster=\"east\"}}");
        metric(&self.router().http, &series) as usize
    }

    /// Waits until no app is live and no container is left, and gives how many have ever finished.
    pub fn drain(&self) -> usize {
        wait_until("every app to end", || {
            let live = self.of_east("homed_apps") + self.at_manager("creel_active_apps");
            live + self.site.containers() == 0
        });
        let ended =
            |how: &str| self.at_manager(&format!("creel_queue_apps_{how}_total{{queue=\"root\"}}"));
        wait_until("the manager to count every app", || {
            ended("completed") + ended("failed") + ended("killed") == ended("submitted")
        });
        assert_eq!(ended("failed") + ended("killed"), 0, "apps have failed");
        ended("completed")
    }

    /// The CPU time so far of the routers, the managers, ZooKeeper and this process.
    pub fn cpu(&self) -> [Duration; 4] {
        let roles = &self.federation.roles;
        let own = Process::myself().unwrap().stat().unwrap();
        let everyone = all_processes().unwrap().flatten().flat_map(|process| process.stat());
        let servers = everyone.filter(|stat| stat.ppid == own.pid && stat.comm == "java");
        let of_role = |role: &Role| cpu(&Process::new(role.pid as i32).unwrap().stat().unwrap());
        [
            roles.routers.iter().map(of_role).sum(),
            roles.subclusters["east"].managers.iter().map(of_role).sum(),
            servers.map(|stat| cpu(&stat)).sum(),
            cpu(&own),
        ]
    }
}

fn cpu(stat: &Stat) -> Duration {
    Duration::from_secs(stat.utime + stat.stime) / procfs::ticks_per_second() as u32
}

/// The median and the 99th percentile. Both are zero for no times.
pub fn percentiles(mut times: Vec<Duration>) -> [Duration; 2] {
    times.sort();
    [50, 99].map(|rank| times.get(times.len() * rank / 100).copied().unwrap_or_default())
}
