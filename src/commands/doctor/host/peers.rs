//! Whether the servers that the settings name answer, and take this host's secrets.

use std::time::Duration;

use anyhow::{Context, Result};
use creel_api::monitoring::GetWebPort;
use creel_config::{Address, Config};
use creel_model::ErrorKind;
use creel_protocol::calls::GetGroupsForUser;
use creel_protocol::{Client, Identity, Secret};
use futures_util::future::join_all;
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::{Host, Role, secrets, wait};
use crate::commands::doctor::finding::{Level, Verdict, failure, ok, warning};

const PATIENCE: Duration = Duration::from_secs(5);

async fn connect(address: &Address) -> Result<()> {
    let connected = timeout(PATIENCE, TcpStream::connect(&**address)).await;
    let connected = connected.unwrap_or_else(|late| Err(late.into()));
    connected.map(drop).with_context(|| format!("cannot reach {address}"))
}

fn advice(key: &str) -> String {
    format!("start it, open its port to this host, or correct `{key}`")
}

pub(super) fn zookeeper(host: &Host) -> Vec<Verdict> {
    if !host.uses_zookeeper() {
        return Vec::new();
    }
    let store = &host.config.store;
    let away =
        wait(join_all(store.zookeeper.iter().map(connect))).into_iter().filter_map(Result::err);
    let mut verdicts: Vec<_> =
        away.map(|cause| warning(cause, advice("store.zookeeper"))).collect();
    if verdicts.len() == store.zookeeper.len() {
        verdicts.push(failure("no server takes a connection", "see to those above"));
    } else if secrets::read(&store.password_file).is_some() {
        verdicts.push(match wait(creel_store::probe_zookeeper(store)) {
            Ok(()) => ok(format!("it gives a session, and lets this host read {}", store.root)),
            Err(cause) => failure(cause, "mend the ensemble, or `[store]`"),
        });
    }
    verdicts
}

/// Those of one setting, of which the role needs one.
struct Peers<'a> {
    key: String,
    addresses: &'a [Address],
    /// Hadoop's daemons have none.
    secret: Option<(&'static str, String)>,
}

pub(super) fn daemons(Host { config, role, .. }: &Host) -> Vec<Verdict> {
    let Config { manager, node, subclusters, .. } = config;
    let secret = match role {
        Role::Node => secrets::read(&config.node_secret_file).map(|it| ("node-secret-file", it)),
        _ => secrets::read(&config.secret_file).map(|it| ("secret-file", it)),
    };
    let groups = match role {
        Role::Router if subclusters.is_empty() => {
            return vec![failure(
                "no subcluster is named",
                "add `[subclusters.NAME]` with its `managers`",
            )];
        }
        Role::Router => Vec::from_iter(subclusters.iter().map(|(name, settings)| Peers {
            key: format!("subclusters.{name}.managers"),
            addresses: &settings.managers,
            secret: secret.clone().filter(|_| !settings.is_stock()),
        })),
        Role::Manager if manager.routers.is_empty() => Vec::new(),
        Role::Manager => {
            vec![Peers { key: "manager.routers".into(), addresses: &manager.routers, secret }]
        }
        Role::Node => {
            vec![Peers { key: "node.managers".into(), addresses: &node.managers, secret }]
        }
    };
    wait(join_all(groups.iter().map(|peers| peers.check(*role)))).into_iter().flatten().collect()
}

impl Peers<'_> {
    async fn check(&self, role: Role) -> Vec<Verdict> {
        let key = &self.key;
        let mut verdicts = join_all(self.addresses.iter().map(|it| self.greet(it, role))).await;
        if verdicts.is_empty() {
            verdicts.push(failure(format!("`{key}` is empty"), "list at least one address"));
        // A router is started first, and is of use while a subcluster is away.
        } else if role != Role::Router && verdicts.iter().all(|it| it.level == Level::Warning) {
            verdicts.push(failure(format!("nothing in `{key}` answers"), "see to those above"));
        }
        verdicts
    }

    async fn greet(&self, address: &Address, role: Role) -> Verdict {
        if let Err(cause) = connect(address).await {
            return warning(cause, advice(&self.key));
        }
        let Some((file, secret)) = &self.secret else {
            return ok(format!("{address} takes connections"));
        };
        let identity = Identity::Token(Secret::new(secret.clone()).daemon_token());
        let client = Client::new(&**address, identity).with_timeout(PATIENCE);
        // The answer does not matter, only that the handshake was passed.
        let refusal = match role {
            Role::Router => client.call::<GetWebPort>(()).await.err(),
            _ => client.call::<GetGroupsForUser>(creel_api::current_user()).await.err(),
        };
        match refusal {
            None => ok(format!("{address} answers, and has the same secret")),
            Some(it) if it.message.contains("is a standby") => {
                ok(format!("{address} stands by, and has the same secret"))
            }
            Some(it) if it.kind == ErrorKind::InvalidToken => failure(
                format!("{address} refuses this host's `{file}`"),
                format!(
                    "copy that file from there, and check that `{}` has the right port",
                    self.key
                ),
            ),
            Some(it) => warning(format!("{address} answers: {}", it.message), advice(&self.key)),
        }
    }
}
