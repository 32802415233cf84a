//! The files of a site, and the hosts that need each.

use creel_config::{Address, ManagerSettings};

use super::host::list;
use super::site::{CONSOLE_PORT, FIRST_MANAGER_PORT, ROUTER_PORT, Site, Subcluster};
use super::template::Template;
use crate::hadoop_site::{self, RouterAddresses};

const PROXY_PORT: u16 = 8089;
const NODE_PORT: u16 = 8041;
const NODE_HTTP_PORT: u16 = 8042;

const EVERY_HOST: &str = "every host";
const LEADING_HOSTS: &str = "routers and managers";
const ZOOKEEPER_PASSWORD: &str = "secrets/zookeeper.password";

pub struct File {
    pub name: String,
    /// A secret has none until it is written.
    pub text: Option<String>,
    pub goes_to: String,
}

impl File {
    fn new(name: impl Into<String>, text: String, goes_to: impl Into<String>) -> Self {
        Self { name: name.into(), text: Some(text), goes_to: goes_to.into() }
    }

    fn secret(name: &str, goes_to: impl Into<String>) -> Self {
        Self { name: name.into(), text: None, goes_to: goes_to.into() }
    }
}

pub fn plan(site: &Site) -> Vec<File> {
    let routers = format!("routers: {}", list(&site.routers));
    let mut files = vec![
        File::new("site.toml", for_every_host(site), EVERY_HOST),
        File::new("environment", include_str!("templates/environment").into(), EVERY_HOST),
        File::secret("secrets/node.secret", EVERY_HOST),
        File::new("federation.toml", for_federation(site), LEADING_HOSTS),
        File::secret("secrets/federation.secret", LEADING_HOSTS),
    ];
    if !site.zookeeper.is_empty() {
        files.push(File::secret(ZOOKEEPER_PASSWORD, LEADING_HOSTS));
    }
    files.push(File::new("router.toml", for_routers(site), &routers));
    files.push(File::secret("secrets/admin.token", routers));
    for member @ Member { subcluster: Subcluster { name, managers }, .. } in members(site) {
        let hosts = format!("{name}'s managers: {}", list(managers));
        files.push(File::new(format!("manager-{name}.toml"), member.for_managers(site), hosts));
    }
    files.push(File::new("nodes.toml", for_nodes(site), "every node"));
    for member @ Member { subcluster: Subcluster { name, .. }, .. } in members(site) {
        files.push(File::new(
            format!("node-{name}.toml"),
            member.for_nodes(),
            format!("{name}'s nodes"),
        ));
    }
    for (name, properties) in for_clients(site).into_iter().filter(|(_, it)| !it.is_empty()) {
        let goes_to = "clients and nodes: add it to Hadoop's own";
        files.push(File::new(
            format!("hadoop-conf/{name}"),
            hadoop_site::xml(&properties),
            goes_to,
        ));
    }
    files
}

fn for_every_host(site: &Site) -> String {
    let (kerberos, principal) = (site.kerberos.is_some(), site.security().principal);
    Template::new(include_str!("templates/site.toml"))
        .set_if(site.trust_network, "security.trust-network", true)
        .set_if(kerberos, "security.authentication", "kerberos")
        .set_if(kerberos, "security.principal", principal.unwrap_or_default())
        .set_if(kerberos, "security.keytab-file", "secrets/yarn.keytab")
        .set_if(kerberos, "security.protection", vec!["privacy"])
        .set_if(site.tls, "tls.certificate-file", "host.pem")
        .set_if(site.tls, "tls.key-file", "secrets/host.key")
        .set_if(site.tls, "tls.ca-file", "ca.pem")
        .render()
}

fn for_federation(site: &Site) -> String {
    let servers: Vec<_> = site.zookeeper.iter().map(Address::to_string).collect();
    Template::new(include_str!("templates/federation.toml"))
        .set_if(!servers.is_empty(), "store.password-file", ZOOKEEPER_PASSWORD)
        .set_if(!servers.is_empty(), "store.zookeeper", servers)
        .render()
}

fn for_routers(site: &Site) -> String {
    let own = Template::new(include_str!("templates/router.toml"))
        .set("router.rpc", site.listening(ROUTER_PORT))
        .set("router.http", site.listening(CONSOLE_PORT))
        .set("router.proxy", site.listening(PROXY_PORT))
        .set_if(site.routers.len() == 1, "router.url", site.console_url())
        .set("router.data-dir", site.data_dir("router"));
    members(site).fold(own.render(), |text, member| text + &member.for_routers())
}

fn for_nodes(site: &Site) -> String {
    Template::new(include_str!("templates/nodes.toml"))
        .set("node.rpc", site.listening(NODE_PORT))
        .set("node.http", site.listening(NODE_HTTP_PORT))
        .set("node.data-dir", site.data_dir("node"))
        .set("node.isolation.run-as", site.run_as())
        .render()
}

fn for_clients(site: &Site) -> [(&'static str, hadoop_site::Properties); 3] {
    let routers = site.routers.iter();
    let routers =
        routers.map(|it| RouterAddresses { rpc: it.at(ROUTER_PORT), http: it.at(CONSOLE_PORT) });
    let yarn = hadoop_site::for_routers(&routers.collect::<Vec<_>>(), site.tls, None);
    [
        ("yarn-site.xml", [yarn, hadoop_site::principal(&site.security())].concat()),
        ("core-site.xml", hadoop_site::for_login(&site.security())),
        ("mapred-site.xml", vec![("mapreduce.framework.name".into(), "yarn".into())]),
    ]
}

/// A subcluster, with the numbers that its place in the list gives it.
#[derive(Clone, Copy)]
struct Member<'a> {
    subcluster: &'a Subcluster,
    epoch_base: u32,
    tracker_port: u16,
    rpc_port: u16,
    http_port: u16,
}

fn members(site: &Site) -> impl Iterator<Item = Member<'_>> {
    site.subclusters.iter().zip(0u16..).map(|(subcluster, index)| {
        let port = FIRST_MANAGER_PORT + 10 * index;
        let epoch_base = u32::from(index) * ManagerSettings::EPOCH_RANGE;
        Member {
            subcluster,
            epoch_base,
            tracker_port: port,
            rpc_port: port + 1,
            http_port: port + 2,
        }
    })
}

impl Member<'_> {
    fn for_routers(self) -> String {
        let entry = Template::new(include_str!("templates/subcluster.toml"))
            .set("managers", self.subcluster.managers_at(self.rpc_port));
        // A subcluster's name has only what a bare key may.
        format!("\n[subclusters.{}]\n{}", self.subcluster.name, entry.render())
    }

    fn for_managers(self, site: &Site) -> String {
        let name = self.subcluster.name.as_str();
        Template::new(include_str!("templates/manager.toml"))
            .set("manager.subcluster", name)
            .set("manager.epoch-base", self.epoch_base)
            .set("manager.routers", site.router_addresses())
            .set("manager.rpc", site.listening(self.rpc_port))
            .set("manager.tracker", site.listening(self.tracker_port))
            .set("manager.http", site.listening(self.http_port))
            .set("manager.data-dir", site.data_dir(&format!("manager-{name}")))
            .render()
    }

    fn for_nodes(self) -> String {
        Template::new(include_str!("templates/node.toml"))
            .set("node.managers", self.subcluster.managers_at(self.tracker_port))
            .render()
    }
}
