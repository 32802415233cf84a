//! What should run where, and how it came to. It does no I/O.

use std::collections::VecDeque;

use creel_model::{ErrorKind, Time, YarnError, abridge};
use creel_releases::api::{Action, Event, Selector};
use creel_releases::member::Rollout;
use creel_releases::{Kind, Release, Scope, Stage};
use creel_store::{LaterFields, Record};
use serde::{Deserialize, Serialize};

/// How far back each seat can be rolled.
const RELEASES_PER_SEAT: usize = 8;
const MOST_SEATS: usize = 100;
/// All releases as stored, settings included. The rest of the record is for the history.
const LARGEST_RELEASES: usize = 256 << 10;
const MOST_EVENTS: usize = 200;
const LARGEST_HISTORY: usize = 200 << 10;
const LONGEST_CAUSE: usize = 600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Plan {
    /// Follows the clock, so that managers also take up the plan of a store that was replaced.
    pub revision: u64,
    last_number: u64,
    /// Oldest first. In each seat, the last that is not on trial is in charge.
    pub releases: Vec<Release>,
    /// Oldest first.
    pub history: VecDeque<Event>,
    /// Rises to make every router forget the groups that it has cached.
    pub group_refreshes: u64,
    #[serde(flatten)]
    later: LaterFields,
}

impl Record for Plan {
    const FOLDER: &str = "plugin-plan";
    const VERSION: u32 = 1;
}

/// Who makes a change, and when.
pub(super) struct Author {
    pub name: Option<String>,
    pub at: Time,
}

type Changed = Result<Event, YarnError>;

fn refused(message: String) -> YarnError {
    ErrorKind::Refused.because(message)
}

fn stored_size(value: &impl Serialize) -> usize {
    serde_json::to_vec(value).map_or(usize::MAX, |stored| stored.len())
}

impl Plan {
    pub fn revise(&mut self, now: Time) {
        self.revision = now.0.max(self.revision + 1);
    }

    pub fn rollout_for(&self, subcluster: &str) -> Rollout {
        let needed = self.releases.iter().filter(|release| release.schedules_in(Some(subcluster)));
        Rollout { revision: self.revision, releases: needed.cloned().collect() }
    }

    /// A seat has one trial at a time, so a new one ends the last.
    pub fn deploy(&mut self, mut release: Release, author: &Author) -> Changed {
        self.last_number += 1;
        release.number = Some(self.last_number);
        if release.is_trial() {
            self.releases.retain(|other| !(other.is_trial() && other.shares_seat(&release)));
        }
        let action = if release.stage == Stage::Removed { Action::Remove } else { Action::Deploy };
        self.add(release, action, author)
    }

    pub fn promote(&mut self, selector: &Selector, author: &Author) -> Changed {
        let index = self.latest(selector, Release::is_trial).ok_or_else(|| {
            refused(format!(
                "no such {} release is a shadow or a canary; `creel plugin list` shows what is",
                selector.kind
            ))
        })?;
        let release = Release { stage: Stage::Live, ..self.releases.remove(index) };
        self.add(release, Action::Promote, author)
    }

    /// Takes back the latest deployment, promotion or removal that `selector` matches.
    pub fn roll_back(&mut self, selector: &Selector, author: &Author) -> Changed {
        let index = self.latest(selector, |_| true).ok_or_else(|| {
            refused(format!(
                "there is no such {} release to roll back; what runs is the default, or comes \
                 from creel.toml",
                selector.kind
            ))
        })?;
        let release = self.releases.remove(index);
        Ok(self.note(&release, Action::Rollback, author, None))
    }

    /// Rolls back a release that has done harm, unless someone has already.
    pub fn withdraw(&mut self, number: u64, cause: &str, at: Time) -> Changed {
        let index = self.releases.iter().position(|release| release.number == Some(number));
        let index = index.ok_or_else(|| refused(format!("release {number} is gone already")))?;
        let (release, cause) = (self.releases.remove(index), abridge(cause.into(), LONGEST_CAUSE));
        Ok(self.note(&release, Action::Rollback, &Author { name: None, at }, Some(cause)))
    }

    fn latest(&self, selector: &Selector, also: fn(&Release) -> bool) -> Option<usize> {
        let Selector { kind, name, scope: Scope { subcluster, queue } } = selector;
        self.releases.iter().rposition(|release| {
            release.kind == *kind
                && name.as_ref().is_none_or(|name| *name == release.name)
                && (subcluster.is_none() || *subcluster == release.scope.subcluster)
                && (queue.is_none() || *queue == release.scope.queue)
                && also(release)
        })
    }

    fn add(&mut self, release: Release, action: Action, author: &Author) -> Changed {
        self.releases.push(release.clone());
        if self.past_of(&release).count() > RELEASES_PER_SEAT {
            self.forget_oldest(&release);
        }
        while stored_size(&self.releases) > LARGEST_RELEASES {
            let superseded = self.releases.iter().find(|old| self.past_of(old).count() > 1);
            let superseded = superseded.cloned().ok_or_else(|| {
                refused(format!(
                    "the releases' settings would take over {} KiB; grant the plugin a file for \
                     what is large",
                    LARGEST_RELEASES >> 10
                ))
            })?;
            self.forget_oldest(&superseded);
        }
        if self.seats() > MOST_SEATS {
            return Err(refused(format!(
                "a federation can have {MOST_SEATS} admission links and scheduling scopes; \
                 remove or roll back some"
            )));
        }
        Ok(self.note(&release, action, author, None))
    }

    /// Where the releases that have been in charge of a seat are, oldest first.
    fn past_of(&self, seat: &Release) -> impl Iterator<Item = usize> {
        let held = |other: &Release| other.shares_seat(seat) && !other.is_trial();
        (0..self.releases.len()).filter(move |index| held(&self.releases[*index]))
    }

    /// The next oldest takes its position, which is a link's place in the admission chain.
    fn forget_oldest(&mut self, seat: &Release) {
        if let [oldest, next, ..] = self.past_of(seat).collect::<Vec<_>>()[..] {
            self.releases.swap(oldest, next);
            self.releases.remove(next);
        }
    }

    fn seats(&self) -> usize {
        let is_last = |index: usize, release: &Release| {
            !self.releases[index + 1..].iter().any(|later| later.shares_seat(release))
        };
        let all = self.releases.iter().enumerate();
        all.filter(|(index, release)| release.stage != Stage::Removed && is_last(*index, release))
            .count()
    }

    fn note(
        &mut self,
        release: &Release,
        action: Action,
        author: &Author,
        cause: Option<String>,
    ) -> Event {
        let Release { number, kind, name, scope, stage, digest, .. } = release.clone();
        let (at, by, release) = (author.at, author.name.clone(), number.unwrap_or_default());
        let event = Event { at, by, action, release, kind, name, digest, scope, stage, cause };
        self.history.push_back(event.clone());
        while self.history.len() > MOST_EVENTS || stored_size(&self.history) > LARGEST_HISTORY {
            self.history.pop_front();
        }
        event
    }
}

/// The release that empties a seat.
pub(super) fn removal(kind: Kind, name: String, scope: Scope) -> Release {
    let (digest, config) = Default::default();
    Release { number: None, kind, name, scope, stage: Stage::Removed, digest, config }
}

#[cfg(test)]
mod tests {
    use creel_store::Write;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const ADA: Author = Author { name: None, at: Time(1) };

    fn release(kind: Kind, name: &str, stage: Stage) -> Release {
        Release { stage, ..removal(kind, name.into(), Scope::default()) }
    }

    fn any(kind: Kind) -> Selector {
        Selector { kind, name: None, scope: Scope::default() }
    }

    fn names(plan: &Plan) -> Vec<&str> {
        plan.releases.iter().map(|release| release.name.as_str()).collect()
    }

    #[test]
    fn a_rollback_undoes_the_latest_change_of_its_kind() {
        let mut plan = Plan::default();
        plan.deploy(release(Kind::Scheduling, "first trial", Stage::Shadow), &ADA).unwrap();
        plan.deploy(release(Kind::Scheduling, "trial", Stage::Shadow), &ADA).unwrap();
        plan.deploy(release(Kind::Scheduling, "fifo", Stage::Live), &ADA).unwrap();
        plan.deploy(release(Kind::Routing, "weighted", Stage::Live), &ADA).unwrap();
        plan.promote(&any(Kind::Scheduling), &ADA).unwrap();
        assert_eq!(names(&plan), ["fifo", "weighted", "trial"]);
        assert!(plan.promote(&any(Kind::Scheduling), &ADA).is_err());

        for expected in ["trial", "fifo"] {
            assert_eq!(plan.roll_back(&any(Kind::Scheduling), &ADA).unwrap().name, expected);
        }
        assert!(plan.roll_back(&any(Kind::Scheduling), &ADA).is_err());
        assert_eq!(names(&plan), ["weighted"]);
    }

    #[test]
    fn a_link_keeps_its_place_in_the_chain_however_often_it_is_deployed() {
        let mut plan = Plan::default();
        for name in ["first", "second"].into_iter().chain(["first"; 3 * MOST_EVENTS / 2]) {
            plan.deploy(release(Kind::Admission, name, Stage::Live), &ADA).unwrap();
        }
        assert_eq!(names(&plan)[..2], ["first", "second"]);
        assert_eq!((plan.releases.len(), plan.history.len()), (RELEASES_PER_SEAT + 1, MOST_EVENTS));
    }

    #[test]
    fn seats_are_limited_and_a_removal_frees_one() {
        let mut plan = Plan::default();
        let link = |name: usize, stage| release(Kind::Admission, &name.to_string(), stage);
        (0..MOST_SEATS).for_each(|name| drop(plan.deploy(link(name, Stage::Live), &ADA).unwrap()));
        let error = plan.clone().deploy(link(MOST_SEATS, Stage::Live), &ADA).unwrap_err();
        assert!(error.message.contains("100 admission links"), "{error}");
        plan.deploy(link(0, Stage::Removed), &ADA).unwrap();
        plan.deploy(link(MOST_SEATS, Stage::Live), &ADA).unwrap();
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 4,
            rng_seed: RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_plan_always_fits_its_record_and_keeps_what_is_in_charge(
            changes in prop::collection::vec((0..4usize, 0..120_000usize, prop::bool::ANY), 20)
        ) {
            let (mut plan, mut in_charge) = (Plan::default(), [None; 4]);
            for (seat, bytes, is_trial) in changes {
                let stage = if is_trial { Stage::Shadow } else { Stage::Live };
                let mut release = release(Kind::Admission, &seat.to_string(), stage);
                release.config.settings.insert("text".into(), "x".repeat(bytes).into());
                let mut changed = plan.clone();
                if let Ok(event) = changed.deploy(release, &ADA) {
                    plan = changed;
                    in_charge[seat] = if is_trial { in_charge[seat] } else { Some(event.release) };
                }
                prop_assert!(Write::put("plan", &plan).is_ok());
                for number in in_charge.iter().filter(|number| number.is_some()) {
                    prop_assert!(plan.releases.iter().any(|release| release.number == *number));
                }
            }
        }
    }
}
