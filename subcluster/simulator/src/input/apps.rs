//! A scenario's `[[apps]]`.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::Result;
use creel_model::{Location, Mebibytes, Resource, Submission, Time};
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::scenario::with_named;
use super::{Layout, Source, room_for_apps};
use crate::workload::{App, DEADLINE_TAG, DEFAULT_CONTAINER, Node, Tasks, rack_path};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "an [[apps]] table")]
pub(super) struct AppEntry {
    name: Option<String>,
    user: Option<String>,
    groups: Vec<String>,
    queue: Option<String>,
    subclusters: Vec<String>,
    at: Span,
    count: Option<NonZeroU32>,
    every: Span,
    priority: Option<i32>,
    tags: Vec<String>,
    label: Option<String>,
    gang: bool,
    deadline: Option<Span>,
    lifetime: Option<Span>,
    am_memory: Option<Mebibytes>,
    am_vcores: Option<u64>,
    stages: Vec<Spanned<Stage>>,
    // A stage's keys. `flatten` would let misspelt ones through.
    containers: Option<u32>,
    memory: Option<Mebibytes>,
    vcores: Option<u64>,
    resources: Option<BTreeMap<String, u64>>,
    duration: Option<Span>,
    prefer: Option<Vec<String>>,
    relax_locality: Option<bool>,
}

/// What a stage leaves out, it takes from its app.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "an [[apps.stages]] table")]
struct Stage {
    containers: Option<u32>,
    memory: Option<Mebibytes>,
    vcores: Option<u64>,
    resources: Option<BTreeMap<String, u64>>,
    duration: Option<Span>,
    prefer: Option<Vec<String>>,
    relax_locality: Option<bool>,
}

pub(super) fn read(
    source: &Source,
    entries: Vec<Spanned<AppEntry>>,
    nodes: &[Node],
    layout: Option<&Layout>,
) -> Result<Vec<App>> {
    let places: HashSet<&str> = nodes.iter().flat_map(|node| [&*node.host, &*node.rack]).collect();
    let (mut apps, mut names) = (Vec::new(), HashSet::new());
    for (index, entry) in entries.into_iter().enumerate() {
        let (start, entry) = (entry.span().start, entry.into_inner());
        let refuse = |problem| source.error_at(start, problem);
        let homes = entry.homes(layout).map_err(refuse)?;
        let mut app = App { subcluster: homes.first().copied(), ..entry.app(index) };
        if entry.stages.is_empty() {
            app.stages.push(vec![entry.tasks(&Stage::default(), &places).map_err(refuse)?]);
        }
        for stage in &entry.stages {
            let tasks = entry.tasks(stage.get_ref(), &places);
            app.stages.push(vec![tasks.map_err(|it| source.error_at(stage.span().start, it))?]);
        }
        if !names.insert(app.name.clone()) {
            return Err(refuse(format!("another app is called {:?}; rename one", app.name)));
        }
        let Some(count) = entry.count else {
            apps.push(app);
            continue;
        };
        room_for_apps(apps.len(), count.get() as usize).map_err(refuse)?;
        apps.extend((0..count.get()).map(|copy| App {
            name: format!("{}-{}", app.name, copy + 1),
            at: app.at + entry.every.0.saturating_mul(copy),
            subcluster: homes.get(copy as usize % homes.len().max(1)).copied(),
            ..app.clone()
        }));
    }
    Ok(apps)
}

impl AppEntry {
    fn homes(&self, layout: Option<&Layout>) -> Result<Vec<usize>, String> {
        let lone =
            "no [[nodes]] are in a subcluster; give each a `subcluster`, or remove `subclusters`";
        self.subclusters.iter().map(|name| layout.ok_or(lone)?.find(name)).collect()
    }

    fn app(&self, index: usize) -> App {
        let gang = self.gang.then(|| Submission::GANG_TAG.into());
        let deadline = self.deadline.map(|span| format!("{DEADLINE_TAG}{}ms", span.0.as_millis()));
        let managed = self.am_memory.is_some() || self.am_vcores.is_some();
        App {
            name: self.name.clone().unwrap_or_else(|| format!("app{}", index + 1)),
            user: self.user.clone().unwrap_or("user".into()),
            groups: self.groups.clone(),
            queue: Some(self.queue.clone().unwrap_or("default".into())),
            at: Time(0) + self.at.0,
            priority: self.priority,
            tags: self
                .tags
                .iter()
                .map(|tag| tag.to_lowercase())
                .chain(gang)
                .chain(deadline)
                .collect(),
            label: self.label.clone(),
            lifetime: self.lifetime.map(|span| span.0),
            master: managed.then(|| size(self.am_memory, self.am_vcores)),
            ..App::default()
        }
    }

    fn tasks(&self, stage: &Stage, known: &HashSet<&str>) -> Result<Tasks, String> {
        let missing = |line| format!("a key is missing; add a line such as {line}");
        let size = size(stage.memory.or(self.memory), stage.vcores.or(self.vcores));
        let named = stage.resources.as_ref().or(self.resources.as_ref());
        let preferred = stage.prefer.as_ref().or(self.prefer.as_ref()).into_iter().flatten();
        let places: Vec<Location> =
            preferred.map(|name| place(name, known)).collect::<Result<_, _>>()?;
        let strict = stage.relax_locality.or(self.relax_locality) == Some(false);
        if strict && places.is_empty() {
            return Err(missing("prefer = [\"node1\"], or remove relax-locality"));
        }
        Ok(Tasks {
            count: stage
                .containers
                .or(self.containers)
                .ok_or_else(|| missing("containers = 10"))?,
            size: with_named(size, named.unwrap_or(&BTreeMap::new())),
            duration: stage
                .duration
                .or(self.duration)
                .ok_or_else(|| missing("duration = \"5m\""))?
                .0,
            places,
            strict,
            ..Tasks::default()
        })
    }
}

fn size(memory: Option<Mebibytes>, vcores: Option<u64>) -> Resource {
    let Resource { memory_mb, vcores: default_vcores, .. } = DEFAULT_CONTAINER;
    Resource::new(memory.map_or(memory_mb, |memory| memory.0), vcores.unwrap_or(default_vcores))
}

fn place(name: &str, known: &HashSet<&str>) -> Result<Location, String> {
    let found = [name.into(), rack_path(name)].into_iter().find(|it| known.contains(it.as_str()));
    found.map(Location::named).ok_or_else(|| {
        let example = known.iter().filter(|it| !it.starts_with('/')).min().unwrap_or(&"node1");
        format!("no node or rack is called {name:?}; in `prefer`, name one such as {example:?}")
    })
}

/// A length of time, with its unit.
#[derive(Clone, Copy, Default)]
pub(super) struct Span(pub(super) Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        struct Text;

        impl Visitor<'_> for Text {
            type Value = Span;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a time with its unit, in quotes, such as \"90s\" or \"1h 30m\"")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Span, E> {
                // In capitals, M would be months.
                let parsed = humantime::parse_duration(&text.trim().to_lowercase());
                parsed.map(Span).map_err(|_| E::invalid_value(de::Unexpected::Str(text), &self))
            }
        }

        input.deserialize_str(Text)
    }
}
