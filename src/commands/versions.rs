//! `creel versions`: how far an upgrade has come.

use std::collections::BTreeMap;

use anyhow::Result;
use creel_api::monitoring::Examined;
use creel_api::views::Node;
use creel_model::NodeState;
use serde::Serialize;

use super::list::Args;

const ADDRESSES_SHOWN: usize = 3;

/// Daemons that differ only in their addresses.
#[derive(Serialize)]
struct Group {
    role: String,
    subcluster: Option<String>,
    version: Option<String>,
    addresses: Vec<String>,
    /// Why there is no version.
    problem: Option<String>,
}

pub async fn run(args: Args) -> Result<()> {
    let api = args.partial_view().await?;
    let daemons = api.get::<Vec<Examined>>(&["diagnoses"]).await?.into_iter().map(alone);
    let groups: Vec<_> = daemons.chain(by_version(api.nodes().await?)).collect();
    args.show(&groups, ["ROLE", "SUBCLUSTER", "VERSION", "COUNT", "ADDRESSES", "PROBLEM"], row)
}

fn alone(Examined { role, subcluster, rpc, diagnosis, problem }: Examined) -> Group {
    let version = diagnosis.map(|diagnosis| diagnosis.version);
    Group { role, subcluster, version, addresses: vec![rpc], problem }
}

fn by_version(nodes: Vec<Node>) -> impl Iterator<Item = Group> {
    use NodeState::{Decommissioning, Running, Unhealthy};
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for Node { id, subcluster, state, version, .. } in nodes {
        if matches!(state, Running | Unhealthy | Decommissioning) {
            groups.entry((subcluster, version)).or_default().push(id.to_string());
        }
    }
    groups.into_iter().map(|((subcluster, version), addresses)| Group {
        role: "node".into(),
        subcluster: Some(subcluster),
        problem: version.is_empty().then(|| "its manager or this router does not say".into()),
        version: Some(version).filter(|version| !version.is_empty()),
        addresses,
    })
}

fn row(Group { role, subcluster, version, addresses, problem }: &Group) -> [String; 6] {
    let shown = addresses.iter().take(ADDRESSES_SHOWN).map(String::as_str);
    let more = (addresses.len() > ADDRESSES_SHOWN).then_some("…");
    [
        role.clone(),
        subcluster.clone().unwrap_or_default(),
        version.clone().unwrap_or_default(),
        addresses.len().to_string(),
        shown.chain(more).collect::<Vec<_>>().join(" "),
        problem.clone().unwrap_or_default(),
    ]
}
