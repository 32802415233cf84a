//! What `creel init` is told about a site, and whether such a site could work.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, ensure};
use creel_config::{Address, Authentication, SecuritySettings, SubclusterSettings};
use creel_model::Protection;

use super::host::{Host, list};

pub const ROUTER_PORT: u16 = 8032;
pub const CONSOLE_PORT: u16 = 8088;
/// Each later subcluster's managers take the next ten, so that they can share a host.
pub const FIRST_MANAGER_PORT: u16 = 8131;
const MOST_SUBCLUSTERS: usize = 128;

#[derive(clap::Args)]
pub struct Site {
    /// The routers' hosts
    #[arg(
        long = "router",
        value_name = "HOST,..",
        value_delimiter = ',',
        default_value = "localhost"
    )]
    pub routers: Vec<Host>,
    /// A subcluster and its managers' hosts. Repeatable [default: `main`, on the routers' hosts]
    #[arg(long = "subcluster", value_name = "NAME=HOST,..")]
    pub subclusters: Vec<Subcluster>,
    /// ZooKeeper's servers, which a second router or a standby manager needs
    #[arg(long, value_name = "HOST:PORT,..", value_delimiter = ',')]
    pub zookeeper: Vec<Address>,
    /// Have callers prove their names, in this realm
    #[arg(long, value_name = "REALM")]
    pub kerberos: Option<String>,
    /// Go without Kerberos: whoever reaches Creel can run commands as any user
    #[arg(long, conflicts_with = "kerberos")]
    pub trust_network: bool,
    /// Serve HTTPS
    #[arg(long)]
    pub tls: bool,
    /// Whose account runs containers [default: submitter with Kerberos, or else shared-account]
    #[arg(long, value_name = "WHO", value_parser = ["submitter", "shared-account", "node"])]
    run_as: Option<String>,
    /// Where daemons keep their data, on each host
    #[arg(long, value_name = "DIR", default_value = "/var/lib/creel")]
    data_dir: String,
}

impl Site {
    /// Fills in the defaults.
    pub fn settle(mut self) -> Result<Self> {
        if self.subclusters.is_empty() {
            self.subclusters
                .push(Subcluster { name: "main".into(), managers: self.routers.clone() });
        }
        self.check_lists()?;
        self.check_reach()?;
        creel_access::Keyring::check(&self.security())?;
        let data_dir = PathBuf::from(&self.data_dir);
        ensure!(
            data_dir.is_absolute(),
            "--data-dir is {data_dir:?}; give a path that starts with /"
        );
        ensure!(
            self.run_as() == "node" || creel_node::is_plain(&data_dir),
            "containers cannot use {data_dir:?}, since clients put it in commands unquoted; give \
             --data-dir a path with only letters, digits and `/._-+@`"
        );
        Ok(self)
    }

    fn check_lists(&self) -> Result<()> {
        let names: Vec<_> = self.subclusters.iter().map(|it| &it.name).collect();
        ensure!(
            names.len() <= MOST_SUBCLUSTERS,
            "a federation has at most {MOST_SUBCLUSTERS} subclusters"
        );
        check_distinct(&names)?;
        for hosts in self.host_lists() {
            check_distinct(hosts)?;
            ensure!(
                hosts.len() == 1 || !self.zookeeper.is_empty(),
                "{} must share a store; name its servers with --zookeeper, or keep one host",
                list(hosts)
            );
        }
        Ok(())
    }

    fn check_reach(&self) -> Result<()> {
        let hosts: BTreeSet<_> = self.host_lists().flatten().collect();
        match hosts.iter().find(|host| host.is_loopback()) {
            Some(local) => ensure!(
                hosts.len() == 1,
                "other hosts cannot reach {local}; give --router and each --subcluster names that they can"
            ),
            None => ensure!(
                self.kerberos.is_some() || self.trust_network,
                "without Kerberos, whoever reaches these hosts could run commands as any user; add \
                 --kerberos REALM, or --trust-network if everyone on the network is trusted"
            ),
        }
        Ok(())
    }

    fn host_lists(&self) -> impl Iterator<Item = &Vec<Host>> {
        [&self.routers].into_iter().chain(self.subclusters.iter().map(|it| &it.managers))
    }

    /// What a daemon binds. A site that is one machine stays on loopback.
    pub fn listening(&self, port: u16) -> String {
        match &self.routers[0] {
            local if local.is_loopback() => local.at(port),
            _ if self.host_lists().flatten().any(Host::is_ipv6) => format!("[::]:{port}"),
            _ => format!("0.0.0.0:{port}"),
        }
    }

    pub fn router_addresses(&self) -> Vec<String> {
        self.routers.iter().map(|host| host.at(ROUTER_PORT)).collect()
    }

    pub fn console_url(&self) -> String {
        let scheme = if self.tls { "https" } else { "http" };
        format!("{scheme}://{}", self.routers[0].at(CONSOLE_PORT))
    }

    pub fn data_dir(&self, role: &str) -> String {
        format!("{}/{role}", self.data_dir.trim_end_matches('/'))
    }

    pub fn run_as(&self) -> &str {
        let default = if self.kerberos.is_some() { "submitter" } else { "shared-account" };
        self.run_as.as_deref().unwrap_or(default)
    }

    pub fn security(&self) -> SecuritySettings {
        let Some(realm) = &self.kerberos else { return SecuritySettings::default() };
        SecuritySettings {
            authentication: Authentication::Kerberos,
            principal: Some(format!("yarn/_HOST@{realm}")),
            protection: vec![Protection::Privacy],
            ..SecuritySettings::default()
        }
    }
}

fn check_distinct<T: PartialEq + fmt::Display>(items: &[T]) -> Result<()> {
    items.iter().enumerate().try_for_each(|(index, item)| {
        ensure!(!items[..index].contains(item), "{item} is named twice; name it once");
        Ok(())
    })
}

#[derive(Clone)]
pub struct Subcluster {
    pub name: String,
    pub managers: Vec<Host>,
}

impl Subcluster {
    pub fn managers_at(&self, port: u16) -> Vec<String> {
        self.managers.iter().map(|host| host.at(port)).collect()
    }
}

impl FromStr for Subcluster {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, hosts) = text.split_once('=').unwrap_or((text, ""));
        ensure!(!hosts.is_empty(), "write a name and its managers' hosts, such as east=rm1,rm2");
        let managers: Vec<Host> = hosts.split(',').map(str::parse).collect::<Result<_>>()?;
        let addresses = managers.iter().flat_map(|host| host.at(FIRST_MANAGER_PORT).parse());
        SubclusterSettings { managers: addresses.collect(), ..Default::default() }
            .check(name.trim())?;
        Ok(Self { name: name.trim().into(), managers })
    }
}
