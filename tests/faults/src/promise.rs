//! What happened, and whether it broke the promise.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use creel_model::{AppId, AttemptId, ContainerId};

pub const RARE_FEAT: &str = "started apps that ran again elsewhere after borrowing";

#[derive(Default)]
pub struct Story {
    pub events: Vec<(Duration, String)>,
    pub breaches: Vec<String>,
    restarts_elsewhere: u32,
    /// Containers that have run outside their attempt's home.
    borrowed: BTreeSet<ContainerId>,
    /// Restarts elsewhere of apps that had borrowed.
    restarts_of_borrowers: u32,
    pub rebalanced: u32,
    /// An operator has accepted that unfenced apps may overlap.
    pub evacuated: bool,
    /// A script plays these apps' masters, whose processes only idle.
    pub scripted: BTreeSet<AppId>,
    /// With the homes of their attempts. A frozen container is not running.
    running: BTreeMap<ContainerId, &'static str>,
    latest: BTreeMap<AppId, (AttemptId, &'static str)>,
    launched: BTreeMap<AttemptId, &'static str>,
    finished: BTreeMap<AppId, AttemptId>,
}

impl Story {
    pub fn launched(&mut self, attempt: AttemptId, home: &'static str) {
        if self.launched.insert(attempt, home).is_some() {
            self.breaches.push(format!("{attempt} was launched twice"));
        }
        if let Some(finished) =
            self.finished.get(&attempt.app).filter(|finished| **finished < attempt)
        {
            self.breaches.push(format!("{attempt} was launched after {finished} was let finish"));
        }
    }

    pub fn runs(&mut self, id: ContainerId, place: &'static str, fenced: bool) {
        let subcluster = self.launched.get(&id.attempt).copied().unwrap_or(place);
        self.borrowed.extend((place != subcluster).then_some(id));
        let is_promised = fenced || !self.evacuated;
        let rival =
            self.running.iter().find(|(other, at)| other.app() == id.app() && **at != subcluster);
        if let Some((rival, _)) = rival.filter(|_| is_promised) {
            self.breaches.push(format!("{id} and {rival} ran at once"));
        }
        self.running.insert(id, subcluster);

        let (latest, home) = self.latest.entry(id.app()).or_insert((id.attempt, subcluster));
        if id.attempt > *latest {
            self.restarts_elsewhere += u32::from(*home != subcluster);
            let had_borrowed = self.borrowed.iter().any(|it| it.attempt == *latest);
            self.restarts_of_borrowers += u32::from(*home != subcluster && had_borrowed);
            (*latest, *home) = (id.attempt, subcluster);
        } else if *home != subcluster && is_promised {
            self.breaches.push(format!("{id} ran after its app had moved on to {latest}"));
        }
    }

    /// How often each thing happened that the seeds are meant to bring about.
    pub fn feats(&self) -> [(&'static str, u32); 4] {
        [
            ("started apps that ran again in another subcluster", self.restarts_elsewhere),
            (RARE_FEAT, self.restarts_of_borrowers),
            ("borrowed containers that ran", self.borrowed.len() as u32),
            ("waiting apps that were rebalanced", self.rebalanced),
        ]
    }

    /// Its number, and where it ran.
    pub fn last_attempt(&self, app: AppId) -> Option<(u32, &'static str)> {
        self.latest.get(&app).map(|(attempt, subcluster)| (attempt.number, *subcluster))
    }

    pub fn is_running(&self, id: ContainerId) -> bool {
        self.running.contains_key(&id)
    }

    pub fn stopped(&mut self, id: ContainerId) {
        self.running.remove(&id);
    }

    /// A master that is let finish deletes its staging files.
    pub fn was_let_finish(&mut self, attempt: AttemptId) {
        if let Some((latest, _)) =
            self.latest.get(&attempt.app).filter(|(latest, _)| *latest > attempt)
        {
            self.breaches.push(format!("{attempt} was let finish after {latest} had started"));
        }
        self.finished.insert(attempt.app, attempt);
    }
}

impl fmt::Display for Story {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.events
            .iter()
            .try_for_each(|(at, event)| writeln!(f, "{:7.3} {event}", at.as_secs_f64()))?;
        self.breaches.iter().try_for_each(|breach| writeln!(f, "BREACH: {breach}"))
    }
}
