//! What plugins were told about recent apps, and what they answered.

use std::collections::{BTreeSet, HashMap, VecDeque};

use creel_model::{AppId, Time, abridge};
use creel_plugin_host::Kind;
use creel_policy::Fault;
use creel_store::known_fields;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use utoipa::ToSchema;

use crate::{Release, Stage};

const MOST_APPS: usize = 1024;
/// What is told and answered for one app, over all its steps.
const LARGEST_TRACE: usize = 64 << 10;
/// A longer question or answer is abridged.
const LARGEST_PART: usize = 24 << 10;

/// One question to one plugin.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Step {
    pub at: Time,
    pub kind: Kind,
    pub name: String,
    pub release: Option<u64>,
    #[serde(deserialize_with = "known_fields")]
    pub stage: Stage,
    #[schema(value_type = Value)]
    pub told: Box<RawValue>,
    #[schema(value_type = Value)]
    pub answered: Box<RawValue>,
}

impl Step {
    pub(crate) fn new(
        release: &Release,
        at: Time,
        told: &impl Serialize,
        answered: Result<&impl Serialize, &Fault>,
    ) -> Self {
        Self {
            at,
            kind: release.kind,
            name: release.name.clone(),
            release: release.number,
            stage: release.stage.clone(),
            told: part(told),
            answered: answered.map_or_else(|fault| part(&json!({ "fault": fault })), part),
        }
    }

    fn size(&self) -> usize {
        self.told.get().len() + self.answered.get().len()
    }
}

fn part(value: &impl Serialize) -> Box<RawValue> {
    let whole = to_raw_value(value).unwrap_or_default();
    if whole.get().len() <= LARGEST_PART {
        return whole;
    }
    // Quoting can double it.
    to_raw_value(&abridge(whole.get().into(), LARGEST_PART / 2)).unwrap_or_default()
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Trace {
    pub app: AppId,
    pub steps: Vec<Step>,
}

#[derive(Default)]
pub(crate) struct Journal {
    steps: HashMap<AppId, Vec<Step>>,
    /// Oldest first.
    apps: VecDeque<AppId>,
    changed: BTreeSet<AppId>,
}

impl Journal {
    pub fn add(&mut self, app: AppId, step: Step) {
        if !self.steps.contains_key(&app) {
            self.apps.push_back(app);
        }
        for oldest in self.apps.drain(..self.apps.len().saturating_sub(MOST_APPS)) {
            self.steps.remove(&oldest);
            self.changed.remove(&oldest);
        }
        let steps = self.steps.entry(app).or_default();
        steps.push(step);
        while steps.iter().map(Step::size).sum::<usize>() > LARGEST_TRACE {
            steps.remove(0);
        }
        self.changed.insert(app);
    }

    pub fn trace(&self, app: AppId) -> Option<Trace> {
        Some(Trace { app, steps: self.steps.get(&app)?.clone() })
    }

    pub fn take_changed(&mut self) -> Vec<Trace> {
        std::mem::take(&mut self.changed).into_iter().filter_map(|app| self.trace(app)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn step(told: &str) -> Step {
        Step {
            at: Time(0),
            kind: Kind::Admission,
            name: "any".into(),
            release: None,
            stage: Stage::Live,
            told: part(&told),
            answered: part(&()),
        }
    }

    #[test]
    fn it_keeps_the_latest_apps_and_each_app_s_latest_steps() {
        let app = |sequence| AppId { cluster_timestamp: 1, sequence };
        let mut journal = Journal::default();
        (0..=MOST_APPS as u32).for_each(|sequence| journal.add(app(sequence), step("hello")));
        assert!(journal.trace(app(0)).is_none());
        assert_eq!(journal.take_changed().len(), MOST_APPS);

        (0..10).for_each(|_| journal.add(app(1), step(&"\"".repeat(LARGEST_TRACE))));
        journal.add(app(1), step("last"));
        let [Trace { steps, .. }] = &journal.take_changed()[..] else { panic!("one app changed") };
        assert!(steps.iter().map(Step::size).sum::<usize>() <= LARGEST_TRACE);
        assert!(steps[0].told.get().contains("left out"));
        assert_eq!(steps.last().unwrap().told.get(), "\"last\"");
    }
}
