//! The JSON of Hadoop's Scheduler Load Simulator: an object for each job, one after another.
//!
//! Keys that begin with `creel.` are those that `creel trace export` adds.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use anyhow::Result;
use creel_model::{Location, Resource, Time};
use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::cluster::default_node;
use super::{Scenario, Source, room_for_apps};
use crate::workload::{App, DEFAULT_CONTAINER, DEFAULT_RACK, MAX_NODES, Node, Tasks, rack_path};

/// Of the `creel.` keys.
pub(crate) const VERSION: u32 = 1;

const DEFAULT_PRIORITY: i32 = 20;

/// Keys that say nothing that a replay needs.
const IDLE_KEYS: [&str; 4] =
    ["job.end.ms", "container.execution.type", "container.allocation.id", "creel.node"];

/// A job, or the cluster.
#[derive(Deserialize)]
#[serde(expecting = "a job in braces")]
struct Entry {
    #[serde(rename = "creel.version")]
    _version: Option<Version>,
    #[serde(rename = "num.nodes")]
    node_count: Option<Whole>,
    #[serde(rename = "num.racks")]
    rack_count: Option<Whole>,
    #[serde(rename = "creel.nodes", default)]
    nodes: Vec<Node>,
    #[serde(rename = "creel.notes", default)]
    notes: Vec<String>,
    #[serde(rename = "job.id")]
    id: Option<Value>,
    #[serde(rename = "job.user")]
    user: Option<String>,
    #[serde(rename = "job.queue.name")]
    queue: Option<String>,
    #[serde(rename = "job.label.expression")]
    label: Option<String>,
    #[serde(rename = "job.start.ms")]
    start: Option<Whole>,
    #[serde(rename = "job.count")]
    count: Option<Whole>,
    #[serde(rename = "job.tasks")]
    tasks: Option<Vec<Task>>,
    #[serde(rename = "am.type")]
    master_type: Option<String>,
    #[serde(rename = "creel.unmanaged", default)]
    unmanaged: bool,
    #[serde(rename = "creel.linger.ms", default)]
    lingers: Whole,
    #[serde(rename = "creel.groups", default)]
    groups: Vec<String>,
    #[serde(rename = "creel.priority")]
    priority: Option<i32>,
    #[serde(rename = "creel.tags", default)]
    tags: BTreeSet<String>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(expecting = "a task in braces")]
struct Task {
    count: Option<Whole<u32>>,
    #[serde(rename = "container.host")]
    host: Option<String>,
    #[serde(rename = "container.start.ms")]
    start: Option<Whole>,
    #[serde(rename = "container.end.ms")]
    end: Option<Whole>,
    #[serde(rename = "container.duration.ms")]
    duration: Option<Whole>,
    #[serde(rename = "container.request.delay", default)]
    delay: Whole,
    #[serde(rename = "container.priority")]
    priority: Option<Whole<i32>>,
    #[serde(rename = "container.type")]
    kind: Option<String>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

pub(super) fn read(source: &Source) -> Result<Scenario> {
    let mut trace = Trace::default();
    let mut offset = 0;
    // Brackets and commas are passed over, so that an array of jobs reads as the sequence does.
    while let Some(gap) = source.text[offset..].find(|c: char| !"[],\t\r\n ".contains(c)) {
        offset += gap;
        let mut stream = serde_json::Deserializer::from_str(&source.text[offset..]).into_iter();
        let Some(entry) = stream.next() else { break };
        let entry = entry.map_err(|error| syntax_error(source, offset, &error))?;
        trace.add(entry).map_err(|problem| source.error_at(offset, problem))?;
        offset += stream.byte_offset();
    }
    Ok(trace.finish())
}

fn syntax_error(source: &Source, start: usize, error: &serde_json::Error) -> anyhow::Error {
    let text = error.to_string();
    let problem = match error.is_eof() {
        true => "the file ends inside a job; complete that job, or remove it",
        false => text.rsplit_once(" at line ").map_or(&*text, |(problem, _)| problem),
    };
    source.error_on(source.text[..start].matches('\n').count() + error.line(), problem)
}

#[derive(Default)]
struct Trace {
    scenario: Scenario,
    /// The hosts that tasks prefer, and their racks.
    hosts: BTreeMap<String, String>,
    ignored: BTreeSet<String>,
}

impl Trace {
    fn add(&mut self, mut entry: Entry) -> Result<(), String> {
        self.scenario.notes.append(&mut entry.notes);
        match (entry.tasks.take(), entry.node_count) {
            (Some(tasks), _) => self.add_job(entry, tasks),
            (None, Some(Whole(count))) => self.set_nodes(entry, count),
            (None, None) => Err("this job has no \"job.tasks\"; list its containers there".into()),
        }
    }

    fn set_nodes(&mut self, entry: Entry, count: u64) -> Result<(), String> {
        if count > MAX_NODES as u64 {
            return Err(format!("\"num.nodes\" is more than {MAX_NODES}; lower it"));
        }
        let racks = entry.rack_count.map_or(1, |racks| racks.0.max(1));
        let node = |index| default_node(format!("node{index}"), format!("/rack{}", index % racks));
        self.scenario.nodes =
            if entry.nodes.is_empty() { (0..count).map(node).collect() } else { entry.nodes };
        Ok(())
    }

    fn add_job(&mut self, job: Entry, tasks: Vec<Task>) -> Result<(), String> {
        let start =
            job.start.ok_or("this job has no \"job.start.ms\"; say when it is submitted")?;
        // A MapReduce master asks for reduces once its maps are done; a stream asks for all at once.
        let staged = job.master_type.is_none_or(|kind| kind != "stream");
        let mut stages = vec![Vec::new(), Vec::new()];
        for (index, task) in tasks.into_iter().enumerate() {
            let reduces = task.kind.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("reduce"));
            let task =
                self.task(task).map_err(|it| format!("task {} of this job: {it}", index + 1));
            stages[usize::from(staged && reduces)].push(task?);
        }
        let master = self.size("am.", job.others)?;
        let apps = &mut self.scenario.apps;
        let name = match job.id {
            Some(Value::String(name)) => name,
            Some(number) => number.to_string(),
            None => format!("job{}", apps.len() + 1),
        };
        let app = App {
            name,
            user: job.user.unwrap_or("default".into()),
            queue: Some(job.queue.unwrap_or("default".into())),
            at: Time(start.0),
            groups: job.groups,
            priority: job.priority,
            tags: job.tags,
            label: job.label,
            master: (!job.unmanaged).then_some(master),
            stages,
            lingers: Duration::from_millis(job.lingers.0),
            ..App::default()
        };
        let copies = job.count.map_or(1, |count| count.0 as usize);
        room_for_apps(apps.len(), copies)?;
        apps.extend(std::iter::repeat_n(app, copies));
        Ok(())
    }

    fn task(&mut self, task: Task) -> Result<Tasks, String> {
        let duration = match (task.duration, task.start, task.end) {
            (Some(duration), ..) => duration.0,
            (None, Some(start), Some(end)) => end.0.checked_sub(start.0).ok_or(
                "\"container.end.ms\" is before \"container.start.ms\"; correct one of them",
            )?,
            _ => Err("give \"container.duration.ms\", or \"container.start.ms\" and its end")?,
        };
        Ok(Tasks {
            count: task.count.map_or(1, |count| count.0),
            size: self.size("container.", task.others)?,
            duration: Duration::from_millis(duration),
            delay: Duration::from_millis(task.delay.0),
            priority: task.priority.map_or(DEFAULT_PRIORITY, |priority| priority.0),
            places: task.host.into_iter().flat_map(|path| self.place(path.trim())).collect(),
            strict: false,
        })
    }

    fn place(&mut self, path: &str) -> Option<Location> {
        let (rack, host) = path.rsplit_once('/').unwrap_or(("", path));
        let rack = rack_path(if rack.is_empty() { DEFAULT_RACK } else { rack });
        let host = Some(host).filter(|host| !["", "*"].contains(host))?;
        self.hosts.insert(host.into(), rack);
        Some(Location::Host(host.into()))
    }

    /// Reads the keys that are `prefix` and a resource's name, and notes the rest as ignored.
    fn size(&mut self, prefix: &str, keys: BTreeMap<String, Value>) -> Result<Resource, String> {
        let mut size = DEFAULT_CONTAINER;
        for (key, value) in keys.into_iter().filter(|(key, _)| !IDLE_KEYS.contains(&&**key)) {
            let name = match key.strip_prefix(prefix) {
                Some("memory" | "memory.mb") => Resource::MEMORY,
                Some(name) if name.contains('/') || !name.contains('.') => name,
                _ => {
                    self.ignored.insert(key);
                    continue;
                }
            };
            let amount = Whole::deserialize(value).map_err(|error| format!("{key:?}: {error}"))?;
            size = size.with(name, amount.0);
        }
        Ok(size)
    }

    fn finish(self) -> Scenario {
        let Self { mut scenario, hosts, ignored } = self;
        if scenario.nodes.is_empty() {
            scenario.nodes =
                hosts.into_iter().map(|(host, rack)| default_node(host, rack)).collect();
        }
        let mut seen = HashSet::new();
        scenario.nodes.retain(|node| seen.insert(node.host.clone()));
        if !ignored.is_empty() {
            let keys = Vec::from_iter(ignored).join(", ");
            scenario.notes.push(format!("These keys of the trace have no effect: {keys}."));
        }
        scenario
    }
}

/// A number, which SLS also takes in quotes.
#[derive(Clone, Copy, Default)]
struct Whole<T = u64>(T);

impl<'de, T: TryFrom<i64>> Deserialize<'de> for Whole<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(input)?;
        let number = match &value {
            Value::String(text) => text.trim().parse().ok(),
            _ => value.as_f64().filter(|it| it.fract() == 0.0).map(|it| it as i64),
        };
        number.and_then(|number| number.try_into().ok()).map(Self).ok_or_else(|| {
            let found = Unexpected::Other(&value.to_string());
            D::Error::invalid_value(found, &"a whole number that is neither negative nor huge")
        })
    }
}

struct Version;

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        match u32::deserialize(input)? {
            0..=VERSION => Ok(Self),
            newer => Err(D::Error::custom(format!(
                "the trace is of version {newer}, and this Creel reads up to {VERSION}; upgrade Creel"
            ))),
        }
    }
}
