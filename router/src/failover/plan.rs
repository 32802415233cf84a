//! What to do next about one app. Every rule of failover is here, and nothing that waits.

use std::time::Duration;

use creel_config::{Failover, FailoverMode};
use creel_model::Time;

use crate::home::{Home, Stage, Start};

/// The router that took a submission gets this long to deliver it itself.
const DELIVERY_GRACE: Duration = Duration::from_secs(2);

/// How things stand with an app's subcluster.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Situation {
    pub presence: Presence,
    pub evacuated: bool,
    pub failover_held: bool,
    /// Any of its apps may have containers on a node that has no fence.
    pub stock_nodes: bool,
    pub now: Time,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Presence {
    Answering,
    /// It does not answer, and its lease has not been revoked.
    Away,
    Lost {
        since: Time,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Errand {
    Deliver,
    Kill,
    /// Record that a kill stands, since its subcluster is lost.
    EndKilled,
    /// Have the live manager give it up, and then move it.
    Evict,
    Move,
    GiveUp,
}

impl Home {
    pub fn errand(&self, situation: Situation, settings: &Failover) -> Option<Errand> {
        let Situation { presence, evacuated, failover_held, now, .. } = situation;
        let ordered_out =
            self.stage == Stage::Leaving || (evacuated && self.anchor(settings).is_none());
        match (&self.stage, presence) {
            (Stage::Ended, _) | (_, Presence::Away) => None,
            (Stage::Killing { .. }, Presence::Answering) => Some(Errand::Kill),
            (Stage::Killing { .. }, Presence::Lost { .. }) => Some(Errand::EndKilled),
            (_, Presence::Answering) if ordered_out => Some(Errand::Evict),
            (Stage::Delivering, Presence::Answering) => (self.past.generation > 0
                || now - self.since >= DELIVERY_GRACE)
                .then_some(Errand::Deliver),
            (_, Presence::Answering) => None,
            (_, Presence::Lost { .. }) if ordered_out => Some(Errand::Move),
            (_, Presence::Lost { .. }) if failover_held => None,
            (_, Presence::Lost { since }) => match self.start {
                _ if self.anchor(settings).is_some() => give_up(since, now, settings),
                Start::NotYet => Some(Errand::Move),
                _ if self.restarts_unasked(situation, settings) => {
                    (now - since >= settings.restart_delay).then_some(Errand::Move)
                }
                Start::Fenced | Start::Unfenced => give_up(since, now, settings),
            },
        }
    }

    /// Of an app that has started: a fence has stopped it, or its queue accepts that none has.
    pub fn restarts_unasked(&self, situation: Situation, settings: &Failover) -> bool {
        let queue = &self.report.queue;
        (self.start == Start::Fenced && !situation.stock_nodes)
            || (settings.allows_overlap(queue) && self.restarts_elsewhere(queue, settings))
    }

    /// Why not even an operator can move it.
    pub fn anchor(&self, settings: &Failover) -> Option<&'static str> {
        if self.report.unmanaged {
            return Some("its ApplicationMaster is unmanaged");
        }
        let mode = settings.mode_of(&self.report.queue, &self.report.tags);
        (mode == FailoverMode::Never).then_some("its failover mode is `never`")
    }

    /// Whether an attempt that starts in `queue` may be restarted elsewhere unasked.
    pub fn restarts_elsewhere(&self, queue: &str, settings: &Failover) -> bool {
        let tags = &self.report.tags;
        let consents =
            !self.single_attempt || FailoverMode::tagged(tags) == Ok(Some(FailoverMode::Restart));
        consents && !self.report.unmanaged && settings.mode_of(queue, tags) == FailoverMode::Restart
    }
}

fn give_up(lost: Time, now: Time, settings: &Failover) -> Option<Errand> {
    (now - lost >= settings.give_up_after).then_some(Errand::GiveUp)
}

#[cfg(test)]
mod tests {
    use creel_api::member::Delivery;
    use creel_model::{AppId, Submission};

    use super::*;

    const HOUR: u64 = 3_600_000;
    const LOST: Presence = Presence::Lost { since: Time(0) };

    fn delivery(tags: &[&str]) -> Delivery {
        let mut submission = Submission::new(AppId { cluster_timestamp: 1, sequence: 1 });
        submission.tags = tags.iter().map(|tag| tag.to_string()).collect();
        Delivery {
            submission,
            user: "u".into(),
            groups: Vec::new(),
            submitted: Time(0),
            past: Default::default(),
        }
    }

    fn home(start: Start, tags: &[&str]) -> Home {
        Home { stage: Stage::Delivered, start, ..Home::new("east", &delivery(tags), Time(0)) }
    }

    fn at(presence: Presence, now: u64) -> Situation {
        Situation {
            presence,
            evacuated: false,
            failover_held: false,
            stock_nodes: false,
            now: Time(now),
        }
    }

    fn errand(home: &Home, situation: Situation) -> Option<Errand> {
        home.errand(situation, &Failover::default())
    }

    #[test]
    fn a_wait_for_plugins_does_not_use_up_the_time_that_a_router_has_to_deliver() {
        let placed = Home::new("east", &delivery(&[]), Time(5_000));
        assert_eq!(errand(&placed, at(Presence::Answering, 6_999)), None);
        assert_eq!(errand(&placed, at(Presence::Answering, 7_000)), Some(Errand::Deliver));
    }

    #[test]
    fn nothing_moves_before_the_lease_is_revoked() {
        let evacuated = Situation { evacuated: true, ..at(Presence::Away, HOUR) };
        for start in [Start::NotYet, Start::Fenced, Start::Unfenced] {
            assert_eq!(errand(&home(start, &[]), evacuated), None);
        }
    }

    #[test]
    fn only_what_cannot_be_running_moves_unasked() {
        assert_eq!(errand(&home(Start::NotYet, &[]), at(LOST, 0)), Some(Errand::Move));
        assert_eq!(errand(&home(Start::Fenced, &[]), at(LOST, 0)), Some(Errand::Move));
        let running = home(Start::Unfenced, &["creel.failover=restart"]);
        assert_eq!(errand(&running, at(LOST, HOUR - 1)), None);
        assert_eq!(errand(&running, at(LOST, HOUR)), Some(Errand::GiveUp));
        assert_eq!(
            errand(&running, Situation { evacuated: true, ..at(LOST, 0) }),
            Some(Errand::Move)
        );
    }

    #[test]
    fn a_fence_counts_for_nothing_where_stock_nodes_may_join() {
        let lost = |now| Situation { stock_nodes: true, ..at(LOST, now) };
        assert_eq!(errand(&home(Start::Fenced, &[]), lost(HOUR - 1)), None);
        assert_eq!(errand(&home(Start::Fenced, &[]), lost(HOUR)), Some(Errand::GiveUp));
        assert_eq!(errand(&home(Start::NotYet, &[]), lost(0)), Some(Errand::Move));
    }

    #[test]
    fn a_queue_can_consent_to_overlap_and_an_app_can_still_decline() {
        let consent =
            serde_json::json!({"queues": {"root.a": {"mode": "restart", "overlap": true}}});
        let settings = serde_json::from_value(consent).unwrap();
        let errand = |queue: &str, tags| {
            let mut home = home(Start::Unfenced, tags);
            home.report.queue = queue.into();
            home.errand(at(LOST, 0), &settings)
        };
        assert_eq!(errand("root.a.b", &[]), Some(Errand::Move));
        assert_eq!(errand("root.a", &["creel.failover=pending-only"]), None);
        assert_eq!(errand("root.b", &["creel.failover=restart"]), None);
    }

    #[test]
    fn some_apps_never_move() {
        let mut unmanaged = home(Start::NotYet, &[]);
        unmanaged.report.unmanaged = true;
        for anchored in [unmanaged, home(Start::NotYet, &["creel.failover=never"])] {
            for presence in [LOST, Presence::Answering] {
                assert_eq!(
                    errand(&anchored, Situation { evacuated: true, ..at(presence, 0) }),
                    None
                );
            }
            assert_eq!(errand(&anchored, at(LOST, HOUR)), Some(Errand::GiveUp));
        }
    }

    #[test]
    fn a_hold_stops_moves_and_time_limits_but_not_kills() {
        let held = Situation { failover_held: true, ..at(LOST, HOUR) };
        assert_eq!(errand(&home(Start::Fenced, &[]), held), None);
        assert_eq!(errand(&home(Start::Unfenced, &[]), held), None);
        let killed =
            Home { stage: Stage::Killing { by: None, note: None }, ..home(Start::Fenced, &[]) };
        assert_eq!(errand(&killed, held), Some(Errand::EndKilled));
    }

    #[test]
    fn a_restart_can_be_delayed() {
        let mut settings = Failover::default();
        settings.restart_delay = Duration::from_secs(60);
        assert_eq!(home(Start::Fenced, &[]).errand(at(LOST, 59_999), &settings), None);
        assert_eq!(
            home(Start::Fenced, &[]).errand(at(LOST, 60_000), &settings),
            Some(Errand::Move)
        );
        assert_eq!(home(Start::NotYet, &[]).errand(at(LOST, 0), &settings), Some(Errand::Move));
    }

    #[test]
    fn an_app_with_one_attempt_restarts_only_by_its_own_tag() {
        let mut settings = Failover::default();
        settings.mode = FailoverMode::Restart;
        let restarts = |tags| {
            Home { single_attempt: true, ..home(Start::NotYet, tags) }
                .restarts_elsewhere("root.a", &settings)
        };
        assert!(home(Start::NotYet, &[]).restarts_elsewhere("root.a", &settings));
        assert!(!restarts(&[]));
        assert!(restarts(&["creel.failover=restart"]));
    }
}
