//! Where every daemon of the federation is. One that is down stays listed, or Prometheus would
//! stop asking for it, and no alert could say so.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use creel_api::monitoring::{Diagnose, Diagnosis, Examined, GetWebPort, TargetGroup};
use creel_config::{Address, Config};
use creel_daemon::{lock, now, recent_log};
use creel_model::{NodeState, Time, Token, YarnError};
use creel_protocol::calls::GetClusterNodes;
use creel_protocol::{Client, Identity, Method, Secret};
use creel_store::{Record, Store, StoreError, Write};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use tokio::time::{sleep, timeout};

use crate::member::Member;
use crate::mirror::Mirror;
use crate::roster::Members;

/// For any one daemon, and for the store. After it, what was last heard stands.
const PATIENCE: Duration = Duration::from_secs(2);
const SIGNING_INTERVAL: Duration = Duration::from_mins(10);
/// A router that has been silent for this long has been retired.
const ROUTER_LIFETIME: Duration = Duration::from_hours(24);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct RouterEntry {
    rpc: String,
    http: String,
    signed: Time,
}

impl Record for RouterEntry {
    const FOLDER: &str = "router-addresses";
    const VERSION: u32 = 1;
}

/// Named by the manager's RPC address, which is all that the settings give.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ManagerEntry {
    http: String,
}

impl Record for ManagerEntry {
    const FOLDER: &str = "manager-addresses";
    const VERSION: u32 = 1;
}

pub(crate) struct Directory {
    own: RouterEntry,
    /// This router's, without secrets.
    settings: String,
    store: Arc<dyn Store>,
    routers: Mirror<RouterEntry>,
    managers: Mirror<ManagerEntry>,
    /// By subcluster, as last heard.
    nodes: Mutex<BTreeMap<String, Vec<String>>>,
    token: Token,
}

impl Directory {
    /// `rpc` and `http` are where this router listens.
    pub async fn load(
        config: &Config,
        [rpc, http]: [SocketAddr; 2],
        store: Arc<dyn Store>,
        secret: &Secret,
    ) -> anyhow::Result<Self> {
        let machine = nix::unistd::gethostname()?;
        let dialled = |written: &str, bound: SocketAddr| match bound.ip().is_unspecified() {
            true => format!("{}:{}", machine.display(), bound.port()),
            false => with_port(written, bound.port()),
        };
        let (rpc, http) = (dialled(&config.router.rpc, rpc), dialled(&config.router.http, http));
        Ok(Self {
            own: RouterEntry { rpc, http, signed: now() },
            settings: config.redacted.clone(),
            routers: Mirror::load(store.clone()).await?,
            managers: Mirror::load(store.clone()).await?,
            store,
            nodes: Mutex::default(),
            token: secret.daemon_token(),
        })
    }

    /// Keeps this router listed, and learns of the others. Never ends.
    pub async fn tend(&self) {
        let signing = async {
            loop {
                sleep(self.sign_in().await.map_or(PATIENCE, |()| SIGNING_INTERVAL)).await;
            }
        };
        tokio::join!(signing, self.routers.follow(), self.managers.follow());
    }

    async fn sign_in(&self) -> Result<(), StoreError> {
        let own = Write::put(&self.own.http, &RouterEntry { signed: now(), ..self.own.clone() })?;
        let retired = self.routers.matching(|router| now() - router.signed > ROUTER_LIFETIME);
        let removals = retired.iter().map(|it| Write::delete::<RouterEntry>(&it.value.http));
        self.store.commit_each(removals.chain([own]).collect()).await
    }

    /// This one first.
    fn routers(&self) -> Vec<RouterEntry> {
        let others = self.routers.matching(|router| router.http != self.own.http);
        [self.own.clone()].into_iter().chain(others.iter().map(|it| it.value.clone())).collect()
    }

    pub async fn targets(&self, members: &Members) -> Vec<TargetGroup> {
        let routers = self.routers().into_iter().map(|router| router.http).collect();
        let subclusters: Vec<_> = members
            .values()
            .filter(|member| !member.is_stock())
            .map(|member| self.targets_in(member, listed(members, member)))
            .collect();
        let subclusters = join_all(subclusters).await.into_iter().flatten();
        [TargetGroup::new("router", None, routers)].into_iter().chain(subclusters).collect()
    }

    async fn targets_in(&self, member: &Member, listed: &[Address]) -> [TargetGroup; 2] {
        let managers = join_all(listed.iter().map(|rpc| self.manager_http(rpc)));
        let (managers, nodes) = tokio::join!(managers, self.nodes_of(member));
        [("manager", managers.into_iter().flatten().collect()), ("node", nodes)]
            .map(|(role, targets)| TargetGroup::new(role, Some(&member.name), targets))
    }

    /// `None` if no router has ever reached it.
    async fn manager_http(&self, rpc: &str) -> Option<String> {
        let known = self.managers.cached(rpc).map(|stored| stored.value.http.clone());
        let Ok(port) = self.ask::<GetWebPort>(rpc, ()).await else { return known };
        let entry = ManagerEntry { http: with_port(rpc, port) };
        if known.as_ref() != Some(&entry.http) {
            // The next caller tries again.
            let _ = timeout(PATIENCE, self.store.put(rpc, &entry)).await;
        }
        Some(entry.http)
    }

    async fn nodes_of(&self, member: &Member) -> Vec<String> {
        use NodeState::*;
        let expected = [Running, Unhealthy, Decommissioning, Lost];
        let heard = timeout(PATIENCE, member.call::<GetClusterNodes>(expected.into())).await;
        let mut nodes = lock(&self.nodes);
        let known = nodes.entry(member.name.clone()).or_default();
        if let Ok(Ok(reports)) = heard {
            *known = reports.into_iter().filter(|node| !node.stock).map(|node| node.http).collect();
        }
        known.clone()
    }

    pub fn own_diagnosis(&self) -> Diagnosis {
        Diagnosis::new(&self.settings, recent_log(), now())
    }

    /// Asks every router and manager.
    pub async fn examine(&self, members: &Members) -> Vec<Examined> {
        let routers = self.routers().into_iter().map(|router| ("router", None, router.rpc));
        let managers = members.values().flat_map(|member| {
            let managers = listed(members, member).iter();
            managers.map(|rpc| ("manager", Some(member.name.clone()), rpc.to_string()))
        });
        let daemons: Vec<_> = routers.chain(managers).collect();
        let answers: Vec<_> =
            daemons.iter().map(|(.., rpc)| self.ask::<Diagnose>(rpc, ())).collect();
        let answers = join_all(answers).await;
        let examined = daemons.into_iter().zip(answers).map(|((role, subcluster, rpc), answer)| {
            let problem = answer.as_ref().err().map(|error| error.message.clone());
            Examined { role: role.into(), subcluster, rpc, diagnosis: answer.ok(), problem }
        });
        examined.collect()
    }

    async fn ask<M: Method>(
        &self,
        rpc: &str,
        request: M::Request,
    ) -> Result<M::Response, YarnError> {
        let client = Client::new(rpc, Identity::Token(self.token.clone())).with_timeout(PATIENCE);
        client.call::<M>(request).await
    }
}

/// The RPC addresses of a member's Creel managers.
fn listed<'a>(members: &'a Members, member: &Member) -> &'a [Address] {
    let own = members.settings(&member.name).filter(|settings| !settings.is_stock());
    own.map_or(&[], |settings| &settings.managers)
}

fn with_port(address: &str, port: u16) -> String {
    format!("{}:{port}", address.rsplit_once(':').map_or(address, |(host, _)| host))
}
