//! The scenario file.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use creel_config::{Failover, Federation};
use creel_model::{Mebibytes, Resource};
use creel_queues::QueueSettings;
use serde::Deserialize;
use toml::{Spanned, Value};

use super::apps::{self, AppEntry};
use super::federation::{Layout, NodeGroup, OutageEntry, SubclusterEntry, Tables};
use super::{Queues, Scenario, Source, read_trace, swim};
use crate::workload::{DEFAULT_RACK, MAX_NODES, Node, rack_path};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct File {
    queues: Option<Value>,
    policy: Option<PathBuf>,
    policy_config: Option<PathBuf>,
    trace: Option<PathBuf>,
    swim: swim::Model,
    nodes: Vec<Spanned<NodeEntry>>,
    apps: Vec<Spanned<AppEntry>>,
    subclusters: BTreeMap<String, SubclusterEntry>,
    outages: Vec<Spanned<OutageEntry>>,
    federation: Option<Federation>,
    failover: Option<Failover>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[nodes]] table")]
struct NodeEntry {
    count: Option<NonZeroUsize>,
    name: Option<String>,
    memory: Mebibytes,
    vcores: u64,
    #[serde(default)]
    resources: BTreeMap<String, u64>,
    #[serde(default)]
    racks: Vec<String>,
    label: Option<String>,
    subcluster: Option<String>,
}

pub(super) fn read(source: &Source) -> Result<Scenario> {
    let file: File = source.toml()?;
    let beside = |path: PathBuf| source.folder().join(path);
    let mut scenario = match file.trace {
        Some(trace) => read_trace(&Source::read(&beside(trace))?, &file.swim)?,
        None if file.nodes.is_empty() => {
            let fix = "there are no nodes; add [[nodes]] with count, memory and vcores";
            return Err(source.error_on(1, fix));
        }
        None => Scenario::default(),
    };
    let (own_nodes, groups) = nodes(source, &file.nodes)?;
    if !own_nodes.is_empty() {
        scenario.nodes = own_nodes;
    }
    let File { subclusters, outages, federation, failover, .. } = file;
    let tables = Tables { subclusters, outages, federation, failover };
    scenario.layout = Layout::read(source, tables, &groups)?;
    let apps = apps::read(source, file.apps, &scenario.nodes, scenario.layout.as_ref())?;
    scenario.apps.extend(apps);
    Ok(Scenario {
        queues: file.queues.map(|value| queues(source, value)).transpose()?,
        policy: file
            .policy
            .map(|name| if name.extension().is_some() { beside(name) } else { name }),
        policy_config: file.policy_config.map(beside),
        ..scenario
    })
}

fn queues(source: &Source, value: Value) -> Result<Queues> {
    if let Value::String(path) = value {
        return Ok(Queues::File(source.folder().join(path)));
    }
    let mut settings: QueueSettings = value.try_into().map_err(|_| {
        let offset = source.text.find("queues").unwrap_or_default();
        source.error_at(offset, "`queues` is a file's path in quotes, or a [queues] table")
    })?;
    settings.note_source(&source.path, &source.text);
    Ok(Queues::Inline(settings.load(source.folder(), None)?.into()))
}

fn nodes(source: &Source, entries: &[Spanned<NodeEntry>]) -> Result<(Vec<Node>, Vec<NodeGroup>)> {
    let (mut nodes, mut groups, mut hosts) = (Vec::new(), Vec::new(), HashSet::new());
    let mut last_numbers = BTreeMap::<&str, usize>::new();
    for entry in entries {
        let refuse = |problem: String| Err(source.error_at(entry.span().start, problem));
        let NodeEntry { count, name, memory, vcores, resources, racks, label, subcluster } =
            entry.get_ref();
        let count = count.map_or(1, NonZeroUsize::get);
        if count > MAX_NODES - nodes.len() {
            return refuse(format!("this makes more than {MAX_NODES} nodes; lower `count`"));
        }
        let (offset, numbers) = (entry.span().start, nodes.len()..nodes.len() + count);
        groups.push(NodeGroup { offset, subcluster: subcluster.clone(), nodes: numbers });
        let name = name.as_deref().unwrap_or("node");
        let capacity = with_named(Resource::new(memory.0, *vcores), resources);
        let mut racks = racks.iter().cycle();
        for _ in 0..count {
            let number = last_numbers.entry(name).and_modify(|last| *last += 1).or_insert(1);
            let host = format!("{name}{number}");
            if !hosts.insert(host.clone()) {
                return refuse(format!("two nodes would be called {host}; choose another `name`"));
            }
            let rack = rack_path(racks.next().map_or(DEFAULT_RACK, String::as_str));
            nodes.push(Node { host, rack, label: label.clone(), capacity: capacity.clone() });
        }
    }
    Ok((nodes, groups))
}

pub(super) fn with_named(size: Resource, named: &BTreeMap<String, u64>) -> Resource {
    named.iter().fold(size, |size, (name, amount)| size.with(name, *amount))
}
