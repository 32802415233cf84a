//! The latest that scheduling plugins were told about each app, and answered.
//!
//! It is written at each placement, so it holds plain copies, and makes JSON only when asked.

use std::collections::VecDeque;
use std::sync::Arc;

use creel_model::{AppId, Time};
use creel_policy::scheduling::{AppFacts, AskRow, Key, NodeFacts, NodeRow, Row, VictimRow};
use serde_json::{Value, json};

use crate::loaded::Loaded;
use crate::{Release, Stage, Step};

/// Ended apps that are remembered after their ids have gone to others.
const MOST_PAST_APPS: usize = 1024;

#[derive(Default)]
pub(super) struct Notes {
    /// By the scheduler's id.
    apps: Vec<Option<AppNotes>>,
    past: VecDeque<AppNotes>,
    hosts: Vec<Arc<str>>,
}

#[derive(Clone)]
pub(super) struct AppNotes {
    facts: AppFacts,
    /// Unless the plugin reads no facts.
    described: Option<Note<()>>,
    key: Option<Note<(Row, Key)>>,
    shadow_key: Option<Note<(Row, Key)>>,
    nodes: Option<Note<(AskRow, Vec<ScoredNode>)>>,
    victim: Option<Note<(VictimRow, f64)>>,
}

type ScoredNode = (Arc<str>, NodeRow, f64);

#[derive(Clone)]
struct Note<T> {
    by: Arc<Release>,
    at: f64,
    what: T,
}

fn note<T>(plugin: &Loaded, at: f64, what: T) -> Note<T> {
    Note { by: plugin.release.clone(), at, what }
}

/// The scheduler's ids are small and are used again, so a vector serves as a map.
pub(super) fn slot<T: Default>(by_id: &mut Vec<T>, id: u32) -> &mut T {
    let index = id as usize;
    by_id.resize_with(by_id.len().max(index + 1), T::default);
    &mut by_id[index]
}

impl Notes {
    pub fn described(&mut self, plugin: &Loaded, app: &AppFacts, was_told: bool) {
        let described = was_told.then(|| note(plugin, app.submitted, ()));
        match slot(&mut self.apps, app.id) {
            Some(known) if known.facts.application_id == app.application_id => {
                known.described = described;
                if known.facts != *app {
                    known.facts = app.clone();
                }
            }
            place => {
                self.past.extend(place.replace(AppNotes {
                    facts: app.clone(),
                    described,
                    key: None,
                    shadow_key: None,
                    nodes: None,
                    victim: None,
                }));
                self.past.drain(..self.past.len().saturating_sub(MOST_PAST_APPS));
            }
        }
    }

    pub fn name_nodes(&mut self, nodes: &[NodeFacts]) {
        nodes.iter().for_each(|node| *slot(&mut self.hosts, node.id) = node.host.as_str().into());
    }

    pub fn keyed(&mut self, plugin: &Loaded, now: f64, rows: &[Row], keys: &[Key]) {
        for (row, key) in rows.iter().zip(keys).filter(|(row, _)| row.is_app) {
            // A shadow runs behind, and the id may have gone to another app since.
            if let Some(app) = self.app(row.id).filter(|app| app.facts.submitted == row.submitted) {
                let is_shadow = plugin.release.stage == Stage::Shadow;
                let latest = if is_shadow { &mut app.shadow_key } else { &mut app.key };
                *latest = Some(note(plugin, now, (*row, *key)));
            }
        }
    }

    pub fn scored_nodes(
        &mut self,
        plugin: &Loaded,
        now: f64,
        ask: &AskRow,
        nodes: &[NodeRow],
        scores: &[f64],
    ) {
        let host = |node: &NodeRow| self.hosts.get(node.id as usize).cloned().unwrap_or_default();
        let scored = nodes.iter().zip(scores).map(|(node, score)| (host(node), *node, *score));
        let scored = scored.collect();
        if let Some(app) = self.app(ask.app) {
            app.nodes = Some(note(plugin, now, (*ask, scored)));
        }
    }

    /// Keeps, for each app, the container that is the nearest to being taken.
    pub fn scored_victims(
        &mut self,
        plugin: &Loaded,
        now: f64,
        rows: &[VictimRow],
        scores: &[f64],
    ) {
        for (victim, score) in rows.iter().zip(scores) {
            if let Some(app) = self.app(victim.app)
                && app.victim.as_ref().is_none_or(|last| last.at < now || *score < last.what.1)
            {
                app.victim = Some(note(plugin, now, (*victim, *score)));
            }
        }
    }

    pub fn about(&self, app: AppId) -> Option<AppNotes> {
        let (id, mut all) =
            (app.to_string(), self.apps.iter().flatten().chain(self.past.iter().rev()));
        all.find(|notes| notes.facts.application_id == id).cloned()
    }

    fn app(&mut self, id: u32) -> Option<&mut AppNotes> {
        self.apps.get_mut(id as usize)?.as_mut()
    }
}

impl<T> Note<T> {
    fn step(&self, exchange: impl FnOnce(&T) -> (Value, Value)) -> Step {
        let (told, answered) = exchange(&self.what);
        Step::new(&self.by, Time(self.at as u64), &told, Ok(&answered))
    }
}

/// JSON has no infinities.
fn number(value: f64) -> Value {
    if value.is_finite() { value.into() } else { value.to_string().into() }
}

impl AppNotes {
    pub fn steps(&self) -> Vec<Step> {
        let facts = |_: &()| (json!({ "app": self.facts }), Value::Null);
        let described = self.described.iter().map(|note| note.step(facts));
        let keys = [&self.key, &self.shadow_key].into_iter().flatten().map(|note| {
            note.step(|(row, key)| (json!({ "row": row }), json!({ "key": key.map(number) })))
        });
        let nodes = self.nodes.iter().map(|note| {
            note.step(|(ask, scored)| {
                let node = |(host, row, _): &ScoredNode| json!({ "host": host, "row": row });
                let nodes: Vec<_> = scored.iter().map(node).collect();
                let scores: Vec<_> = scored.iter().map(|(.., score)| number(*score)).collect();
                (json!({ "ask": ask, "nodes": nodes }), json!({ "scores": scores }))
            })
        });
        let victim = self.victim.iter().map(|note| {
            note.step(|(row, score)| (json!({ "victim": row }), json!({ "score": number(*score) })))
        });
        described.chain(keys).chain(nodes).chain(victim).collect()
    }
}
