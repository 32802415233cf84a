//! Writes a live cluster's history as the SLS JSON that `input::sls` reads.

use std::collections::{BTreeSet, HashMap};

use creel_api::history::{AppHistory, ContainerRun};
use creel_api::views;
use creel_model::{NodeId, Resource, Time};
use serde_json::{Value, json};

use crate::input::TRACE_VERSION;
use crate::workload::{DEFAULT_RACK, Node};

/// The objects of a trace: the cluster, then each app in order of submission.
pub fn trace(nodes: Vec<views::Node>, mut apps: Vec<AppHistory>) -> impl Iterator<Item = Value> {
    apps.sort_by_key(|app| (app.submitted, app.id));
    let start = apps.first().map_or(Time(0), |app| app.submitted);
    let head = cluster(&nodes, &apps);
    let racks: Racks = nodes.into_iter().map(|node| (node.id, node.rack)).collect();
    [head].into_iter().chain(apps.into_iter().map(move |app| job(app, start, &racks)))
}

type Racks = HashMap<NodeId, String>;

fn cluster(nodes: &[views::Node], apps: &[AppHistory]) -> Value {
    let running = apps.iter().filter(|app| app.ended.is_none()).count() as u64;
    let runs = apps.iter().flat_map(|app| &app.containers);
    let merged = runs.map(|run| u64::from(run.count) - 1).sum();
    let dropped = apps.iter().map(|app| app.dropped).sum();
    let subclusters = BTreeSet::from_iter(nodes.iter().map(|it| &it.subcluster));
    let pooled = if subclusters.len() > 1 { subclusters.len() as u64 } else { 0 };
    let caveats = [
        ("Subclusters that are replayed as one pool of nodes", pooled),
        ("Apps that had not ended, whose containers stop at the time of the export", running),
        (
            "Containers past the history's bound, which take the times of others of their size",
            merged,
        ),
        ("Containers past the history's bound, which are missing", dropped),
    ];
    let notes =
        caveats.iter().filter(|(_, count)| *count > 0).map(|(what, n)| format!("{what}: {n}."));
    // Several nodes may share a host, so each goes by its whole address.
    let nodes = nodes.iter().map(|node| Node {
        host: node.id.to_string(),
        rack: node.rack.clone(),
        label: node.label.clone(),
        capacity: node.capacity.clone(),
    });
    json!({
        "creel.version": TRACE_VERSION,
        "num.nodes": nodes.len(),
        "creel.nodes": nodes.collect::<Vec<_>>(),
        "creel.notes": notes.collect::<Vec<_>>(),
    })
}

fn job(app: AppHistory, start: Time, racks: &Racks) -> Value {
    let master_started = app.master_started.unwrap_or(app.submitted);
    let last_end = app.containers.iter().map(end_of).fold(master_started, Time::max);
    let ended = app.ended.unwrap_or(last_end);
    let tasks = app.containers.iter().map(|run| task(run, start, master_started, racks));
    let mut job = json!({
        "am.type": "mapreduce",
        "job.id": app.id,
        "job.user": app.user,
        "job.queue.name": app.queue,
        "job.start.ms": millis(start, app.submitted),
        "job.end.ms": millis(start, ended),
        "job.tasks": tasks.collect::<Vec<_>>(),
        "creel.groups": app.groups,
        "creel.priority": app.priority,
        "creel.tags": app.tags,
        "creel.unmanaged": app.master.is_none(),
        "creel.linger.ms": app.master_started.map_or(0, |_| millis(last_end, ended)),
    });
    if let Some(label) = app.label {
        job["job.label.expression"] = label.into();
    }
    add_size(&mut job, "am", app.master.iter());
    job
}

fn task(run: &ContainerRun, start: Time, master_started: Time, racks: &Racks) -> Value {
    let mut task = json!({
        "count": run.count,
        "container.start.ms": millis(start, run.started),
        "container.end.ms": millis(start, end_of(run)),
        "container.request.delay": millis(master_started, run.asked),
        "container.priority": run.priority,
        "creel.node": run.node,
    });
    if run.node_local {
        let rack = racks.get(&run.node).map_or(DEFAULT_RACK, String::as_str);
        task["container.host"] = format!("{rack}/{}", run.node).into();
    }
    add_size(&mut task, "container", [&run.size].into_iter());
    task
}

fn add_size<'a>(object: &mut Value, prefix: &str, size: impl Iterator<Item = &'a Resource>) {
    for (name, amount) in size.flat_map(Resource::amounts) {
        object[format!("{prefix}.{name}")] = amount.into();
    }
}

fn end_of(run: &ContainerRun) -> Time {
    Time(run.started.0.saturating_add(run.ran_ms / u64::from(run.count.max(1))))
}

fn millis(from: Time, to: Time) -> u64 {
    to.0.saturating_sub(from.0)
}
