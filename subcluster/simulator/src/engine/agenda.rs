//! What is due to happen, in order of time and then of planning.

use std::collections::BTreeMap;

use creel_model::{ContainerId, Time};

use crate::Scenario;
use crate::workload::Tasks;

/// Apps are known by their place in the scenario.
pub(super) enum Event<'a> {
    Submit(usize),
    Ask(usize, &'a Tasks),
    TaskEnds(ContainerId),
    /// The app's master looks whether to begin a stage, or to leave.
    Advance(usize),
    LifetimeEnds(usize),
    /// Of a subcluster.
    OutageBegins(usize),
    OutageEnds(usize),
}

#[derive(Default)]
pub(super) struct Agenda<'a>(BTreeMap<Time, Vec<Event<'a>>>);

impl<'a> Agenda<'a> {
    pub(super) fn of(scenario: &Scenario) -> Self {
        let mut agenda = Self::default();
        for outage in scenario.layout.iter().flat_map(|layout| &layout.outages) {
            agenda.plan(outage.from, Event::OutageBegins(outage.subcluster));
            if let Some(until) = outage.until {
                agenda.plan(until, Event::OutageEnds(outage.subcluster));
            }
        }
        for (index, app) in scenario.apps.iter().enumerate() {
            agenda.plan(app.at, Event::Submit(index));
        }
        agenda
    }

    pub(super) fn plan(&mut self, at: Time, event: Event<'a>) {
        self.0.entry(at).or_default().push(event);
    }

    pub(super) fn next_time(&self) -> Option<Time> {
        self.0.keys().next().copied()
    }

    pub(super) fn take_due(&mut self, now: Time) -> Option<Vec<Event<'a>>> {
        Some(self.0.first_entry().filter(|first| *first.key() <= now)?.remove())
    }
}
