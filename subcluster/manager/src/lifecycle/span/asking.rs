//! The home's asks: keeping each split up to date, and learning who could lend.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use creel_api::span::{Enquiry, Market, Offer};
use creel_model::{Allocate, AppId, Ask, AttemptId, Explanation, Location, Submission, Time};
use creel_scheduler::Grant;

use super::SpanCall;
use super::split::{Owner, Plan, Split, times};
use crate::lifecycle::Manager;
use crate::lifecycle::attempt::Stage;

const SURVEY_WHILE_WANTING: Duration = Duration::from_millis(500);
/// Masters are still told of the headroom elsewhere.
const SURVEY_WHILE_CONTENT: Duration = Duration::from_secs(5);
/// The rest wait for the next one.
const MOST_PLACES_PER_SURVEY: usize = 20_000;

/// Whether a scheduler will need more than a moment.
pub(super) fn is_lasting(wait: &Explanation) -> bool {
    !matches!(&*wait.reason, "next-in-line" | "locality-wait")
}

/// A gang is granted whole, which only one scheduler can promise.
fn is_gang(submission: &Submission) -> bool {
    submission.tags.contains(Submission::GANG_TAG)
        || submission.tag(Submission::GANG_TAG) == Some("true")
}

impl Manager {
    /// For an attempt whose master has registered.
    pub(in crate::lifecycle) fn begin_split(&mut self, id: AttemptId) {
        let app = &self.apps[&id.app];
        if self.settings.subcluster.is_some()
            && self.spans.rules.spans(&app.record.queue)
            && !is_gang(app.submission())
        {
            let split = &mut self.spans.borrowers.entry(id.app).or_default().split;
            split.get_or_insert_with(|| (id, Split::new(app.submission().label.clone())));
        }
    }

    pub(in crate::lifecycle) fn end_split(&mut self, id: AppId) {
        self.spans.borrowers.entry(id).and_modify(|borrower| borrower.split = None);
    }

    /// For a call that the scheduler has accepted, before it places anything.
    pub(in crate::lifecycle) fn split_asks(&mut self, id: AttemptId, call: &Allocate, now: Time) {
        let Some(split) = self.spans.split(id) else { return };
        split.blacklist.extend(call.blacklist_additions.iter().cloned());
        call.blacklist_removals.iter().for_each(|name| _ = split.blacklist.remove(name));
        if call.asks.is_empty() {
            return;
        }
        split.note_asks(&call.asks);
        let ours = self.publisher.snapshot().places_among(split.unlocated().cloned().collect());
        split.locate(|place| ours.contains(place).then_some(Owner::Home));
        self.replan(id, false, now);
    }

    /// The containers that an attempt wants, here or elsewhere.
    pub(in crate::lifecycle) fn wanted_by(&mut self, id: AttemptId) -> u64 {
        let of_split = self.spans.split(id).map(|split| split.wanted());
        of_split.unwrap_or_else(|| self.scheduler.pending_containers(id.app))
    }

    pub(in crate::lifecycle) fn count_down_split(&mut self, grant: &Grant) {
        if let Some(split) = self.spans.split(grant.id.attempt) {
            let rack = self.nodes.get(&grant.node).map_or("", |node| &node.spec.rack);
            split.granted_at_home((grant.priority, grant.request_id), &grant.node.host, rack);
        }
    }

    /// Decides what each lender is asked for, and opens a loan with any that is new.
    pub(super) fn ask_abroad(&mut self, id: AppId, now: Time) {
        let attempt = self.apps.get(&id).and_then(|app| app.attempt());
        let asking = attempt.filter(|it| it.stage == Stage::Running).map(|attempt| attempt.id);
        let asking = asking.filter(|id| self.spans.split(*id).is_some_and(|it| it.wanted() > 0));
        let mut plan = asking.map_or_else(Plan::default, |attempt| {
            let home_is_full = self.offers_to(id).any(|offer| offer.room.memory_mb > 0)
                && self.scheduler.why(id, now).is_some_and(|wait| is_lasting(&wait));
            self.replan(attempt, home_is_full, now)
        });

        let Some(borrower) = self.spans.borrowers.get_mut(&id) else { return };
        for (lender, loan) in &mut borrower.loans {
            loan.asks = plan.abroad.remove(lender).unwrap_or_default();
        }
        for (lender, asks) in plan.abroad {
            // Until the next survey, so that a little room does not draw every waiting app.
            let offers = self.spans.market.offers.values_mut().flatten();
            for offer in offers.filter(|offer| offer.lender == lender) {
                let rows = asks.iter().filter(|ask| ask.location == Location::Any);
                rows.for_each(|ask| offer.room -= &times(&ask.size, ask.count));
            }
            borrower.loans.entry(lender).or_default().asks = asks;
        }
    }

    fn replan(&mut self, id: AttemptId, home_is_full: bool, now: Time) -> Plan {
        let offers = self.ranked_offers(id.app, now);
        let plan = self.spans.split(id).map(|split| split.plan(offers, home_is_full, now));
        let plan = plan.unwrap_or_default();
        self.ask_at_home(id, &plan.home, now);
        plan
    }

    /// The scheduler took these rows once, so it refuses them only if nodes or queues have shrunk.
    pub(super) fn ask_at_home(&mut self, id: AttemptId, rows: &[Ask], now: Time) {
        if let Err(error) = self.scheduler.update_asks(id, rows, &[], &[], now) {
            tracing::warn!(attempt = %id, cause = ?error.message, "cannot place a request at home");
        }
    }

    pub(super) fn offers_to(&self, id: AppId) -> impl Iterator<Item = &Offer> {
        let queue = self.apps.get(&id).map(|app| &app.record.queue);
        let queue = queue.filter(|queue| self.spans.rules.spans(queue));
        queue.and_then(|queue| self.spans.market.offers.get(queue)).into_iter().flatten()
    }

    /// An app keeps to few lenders, and those that have let it wait take turns.
    fn ranked_offers(&self, id: AppId, now: Time) -> Vec<Offer> {
        let loan = |offer: &Offer| self.spans.borrowers.get(&id)?.loans.get(&offer.lender);
        let is_usable = |offer: &&Offer| {
            loan(offer).is_none_or(|loan| !loan.is_refused(now) && loan.away.is_none())
        };
        let mut offers: Vec<_> = self.offers_to(id).filter(is_usable).cloned().collect();
        offers.sort_by_key(|offer| {
            let balked = loan(offer).and_then(|loan| loan.balked);
            (balked, loan(offer).is_none(), Reverse(offer.room.memory_mb))
        });
        offers
    }

    /// One survey serves every app.
    pub(super) fn survey_if_due(&mut self, now: Time) {
        if self.spans.is_surveying {
            return;
        }
        let splits = || self.spans.borrowers.values().filter_map(|it| it.split.as_ref());
        let queues: BTreeSet<_> =
            splits().map(|(attempt, _)| &self.apps[&attempt.app].record.queue).collect();
        let unlocated = || splits().flat_map(|(_, split)| split.unlocated());
        let has_questions = unlocated().next().is_some()
            || queues.iter().any(|queue| !self.spans.market.offers.contains_key(*queue));
        let interval = match splits().any(|(_, split)| split.wanted() > 0) {
            true => SURVEY_WHILE_WANTING,
            false => SURVEY_WHILE_CONTENT,
        };
        if has_questions || (!queues.is_empty() && now - self.spans.surveyed >= interval) {
            let places = unlocated().chain(splits().flat_map(|(_, split)| split.missed()));
            let places = places.take(MOST_PLACES_PER_SURVEY).cloned().collect();
            let (home, queues) = (self.subcluster(), queues.into_iter().cloned().collect());
            self.spans.is_surveying = true;
            self.spans.calls.push(SpanCall::Survey(Enquiry { home, queues, places }));
        }
    }

    /// With no answer, nobody is taken to have room or any of the places.
    pub fn surveyed(&mut self, enquiry: Enquiry, market: Option<Market>, now: Time) {
        let mut market = market.unwrap_or_default();
        enquiry.queues.into_iter().for_each(|queue| _ = market.offers.entry(queue).or_default());
        let places = std::mem::take(&mut market.places);
        let owner_of = |place: &Location| match places.iter().find(|(_, its)| its.contains(place)) {
            Some((lender, _)) => Some(Owner::Lender(lender.clone())),
            None => enquiry.places.contains(place).then_some(Owner::Nobody),
        };
        for (_, split) in self.spans.borrowers.values_mut().filter_map(|it| it.split.as_mut()) {
            split.locate(owner_of);
        }
        (self.spans.market, self.spans.surveyed, self.spans.is_surveying) = (market, now, false);
    }
}
