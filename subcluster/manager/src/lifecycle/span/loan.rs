//! The home's side of its dealings with one lender, for one app.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_api::span::{Stamp, Wishes};
use creel_model::{
    Ask, Consumption, ContainerId, Explanation, NodeId, Resource, SignalCommand, Time,
};
use serde::{Deserialize, Serialize};

/// Stored before anything is borrowed, so that the home's successor knows whom to ask.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LoanRecord {
    /// The master has been told that its containers there are lost, and the lender has not.
    pub written_off: bool,
    pub consumed: Consumption,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Stage {
    #[default]
    Opening,
    /// Its record is being saved.
    Recording,
    Open,
    Refused {
        cause: String,
        until: Time,
    },
}

#[derive(Default)]
pub(super) struct Loan {
    pub stage: Stage,
    /// As last planned.
    pub asks: Vec<Ask>,
    pub held: BTreeSet<ContainerId>,
    /// Kept until a call that carries them is answered.
    pub changes: BTreeMap<ContainerId, Option<NodeId>>,
    pub signals: Vec<(ContainerId, SignalCommand)>,
    /// Ended, and left with the lender until the master has heard, in case the home restarts.
    pub ending: BTreeSet<ContainerId>,
    /// The lender knows what the home counts.
    pub is_in_step: bool,
    /// An earlier manager made it, so the master may have containers that this one has not seen.
    pub is_inherited: bool,
    /// Those containers are the app's still.
    pub adopts: bool,

    pub is_calling: bool,
    /// When the last call ended.
    pub called: Time,
    /// The last call brought no statement.
    pub has_failed: bool,
    /// The lender may still have asks.
    pub has_asked: bool,
    /// Since when the routers have been unable to reach the lender, and why.
    pub away: Option<(Time, String)>,

    pub stamp: Option<Stamp>,
    pub node_key: Option<i32>,
    pub headroom: Resource,
    pub wait: Option<Explanation>,
    /// When it last had asks that it could not serve, unless it has granted since.
    pub balked: Option<Time>,
}

impl Loan {
    pub fn inherited(record: &LoanRecord) -> Self {
        Self {
            stage: Stage::Open,
            is_inherited: true,
            adopts: !record.written_off,
            ..Self::default()
        }
    }

    pub fn is_refused(&self, now: Time) -> bool {
        matches!(self.stage, Stage::Refused { until, .. } if now < until)
    }

    /// A call that fails is repeated only after `interval`, however much there is to say.
    pub fn is_due(&self, is_closing: bool, interval: Duration, now: Time) -> bool {
        let has_news = is_closing
            || self.has_asked
            || !self.is_in_step
            || !(self.asks.is_empty() && self.changes.is_empty() && self.signals.is_empty());
        !self.is_calling && ((has_news && !self.has_failed) || now - self.called >= interval)
    }

    pub fn take(&mut self, id: ContainerId, node: NodeId) {
        self.held.insert(id);
        self.changes.insert(id, Some(node));
    }

    pub fn give_back(&mut self, id: ContainerId) {
        self.held.remove(&id);
        self.changes.insert(id, None);
    }

    /// Whether the home has dealt with a container that the lender still reports.
    pub fn knows(&self, id: ContainerId) -> bool {
        self.held.contains(&id) || self.changes.contains_key(&id) || self.ending.contains(&id)
    }

    /// The lender has acted on `sent`.
    pub fn acknowledge(&mut self, sent: &Wishes) {
        self.changes.retain(|id, change| sent.changes.get(id) != Some(change));
        self.signals.retain(|signal| !sent.signals.contains(signal));
        self.has_asked = !sent.asks.is_empty();
        (self.is_in_step, self.away) = (true, None);
    }
}
