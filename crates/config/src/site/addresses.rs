//! Where the manager and the node listen, and where the node finds its managers.

use std::net::IpAddr;

use toml::Table;

use super::{Reader, list};

const MANAGER: &str = "yarn.resourcemanager";
const NODE: &str = "yarn.nodemanager";
const LOOPBACK: &str = "127.0.0.1";
const EVERYWHERE: &str = "0.0.0.0";

/// One of a daemon's addresses: its property, and its default port.
type Service = (&'static str, u16);

const CLIENTS: Service = ("address", 8032);
const MASTERS: Service = ("scheduler.address", 8030);
const ADMINS: Service = ("admin.address", 8033);
const TRACKER: Service = ("resource-tracker.address", 8031);
const MANAGER_WEB: Service = ("webapp.address", 8088);
/// YARN's default is any free port, but a node keeps its containers only under the same id.
const NODE_RPC: Service = ("address", 8041);
const NODE_WEB: Service = ("webapp.address", 8042);

struct Endpoint {
    /// The property that gave it.
    name: String,
    host: String,
    port: String,
}

impl Reader {
    /// What depends on an address that `overrides` replaces is left out.
    pub(super) fn addresses(&mut self, overrides: &Table) {
        let has_own_rpc =
            |role: &str| overrides.get(role).is_some_and(|it| it.get("rpc").is_some());
        self.site.properties.set_default("yarn.resourcemanager.hostname", LOOPBACK);
        let (ids, own_id) = self.manager_ids();
        if let Some(id) = own_id {
            self.manager(&id, !has_own_rpc("manager"));
        }

        let trackers: Vec<_> = ids.iter().map(|id| self.endpoint(MANAGER, TRACKER, id)).collect();
        let dial = |it: &Endpoint| it.on(Some(LOOPBACK).filter(|_| it.host == EVERYWHERE));
        self.set(&trackers[0].name, "node.managers", trackers.iter().map(dial).collect::<Vec<_>>());
        // Managers on other machines must be able to reach the node.
        let alone = trackers.iter().all(|it| it.host == EVERYWHERE || is_loopback(&it.host));
        self.site
            .properties
            .set_default("yarn.nodemanager.hostname", if alone { LOOPBACK } else { EVERYWHERE });
        self.node(!has_own_rpc("node"));
    }

    /// The suffixes of the managers' properties, such as `.rm1`, and this manager's if it is known.
    fn manager_ids(&mut self) -> (Vec<String>, Option<String>) {
        const IDS: &str = "yarn.resourcemanager.ha.rm-ids";
        let enabled = self
            .get("yarn.resourcemanager.ha.enabled")
            .is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let ids = enabled.then(|| self.get(IDS)).flatten().map_or(Vec::new(), |text| list(&text));
        if ids.is_empty() {
            return (vec![String::new()], Some(String::new()));
        }
        let own = self.get("yarn.resourcemanager.ha.id").map(|id| format!(".{id}"));
        if own.is_none() {
            self.warn(IDS, "nodes try each of these; a manager takes its addresses from here only if yarn.resourcemanager.ha.id is set");
        }
        let ids: Vec<_> = ids.iter().map(|id| format!(".{id}")).collect();
        for (id, (service, _)) in
            ids.iter().flat_map(|id| [CLIENTS, MASTERS, ADMINS, MANAGER_WEB].map(|it| (id, it)))
        {
            self.known.insert(format!("{MANAGER}.{service}{id}"));
        }
        (ids, own)
    }

    fn manager(&mut self, id: &str, with_extras: bool) {
        let bind = self.get("yarn.resourcemanager.bind-host");
        for (service, key) in
            [(CLIENTS, "manager.rpc"), (TRACKER, "manager.tracker"), (MANAGER_WEB, "manager.http")]
        {
            let endpoint = self.endpoint(MANAGER, service, id);
            self.set(&endpoint.name, key, endpoint.on(bind.as_deref()));
        }
        let mut extras = vec![self.endpoint(MANAGER, CLIENTS, id).on(bind.as_deref())];
        for service in [MASTERS, ADMINS] {
            let endpoint = self.endpoint(MANAGER, service, id);
            let address = endpoint.on(bind.as_deref());
            if with_extras && !extras.contains(&address) {
                extras.push(address);
                self.set(&endpoint.name, "manager.extra-rpc", extras[1..].to_vec());
            }
        }
    }

    fn node(&mut self, with_host: bool) {
        let bind = self.get("yarn.nodemanager.bind-host");
        let (mut rpc, web) = (self.endpoint(NODE, NODE_RPC, ""), self.endpoint(NODE, NODE_WEB, ""));
        if rpc.port == "0" {
            rpc.port = NODE_RPC.1.to_string();
        }
        self.set(&rpc.name, "node.rpc", rpc.on(bind.as_deref()));
        self.set(&web.name, "node.http", web.on(bind.as_deref()));
        if with_host && bind.is_some() && rpc.host != EVERYWHERE {
            self.set(&rpc.name, "node.host", rpc.host.as_str());
        }
    }

    fn endpoint(&mut self, daemon: &str, (service, port): Service, id: &str) -> Endpoint {
        let names = [
            format!("{daemon}.{service}{id}"),
            format!("{daemon}.hostname{id}"),
            format!("{daemon}.hostname"),
        ];
        let values = names.clone().map(|name| self.get(&name));
        let given = names.into_iter().zip(values).find_map(|(name, value)| Some((name, value?)));
        let (name, text) = given.unwrap_or((format!("{daemon}.hostname"), LOOPBACK.into()));
        match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => Endpoint { name, host: host.into(), port: port.into() },
            None => Endpoint { name, host: text, port: port.to_string() },
        }
    }
}

impl Endpoint {
    /// The address, on another host if one is given.
    fn on(&self, host: Option<&str>) -> String {
        format!("{}:{}", host.unwrap_or(&self.host), self.port)
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
