//! Apps whose containers run in several subclusters.
//!
//! An app's home [splits](split) its requests, and keeps a [loan](loan) with each lender. What it
//! borrows joins the app's other containers, so its master and its readers see one cluster. A
//! [lender](lending) holds the app as a hidden, unmanaged guest. They talk through the routers.

mod asking;
mod borrowed;
mod borrowing;
mod lending;
mod loan;
mod reporting;
mod split;
#[cfg(test)]
mod split_tests;
mod statement;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_api::federation::Holdings;
use creel_api::span::{Enquiry, LoanCall, Market};
use creel_config::Federation;
use creel_model::{AppId, AttemptId, NodeId, Time, Token};

pub(super) use self::borrowed::Borrowed;
use self::lending::Guest;
use self::loan::Loan;
pub(crate) use self::loan::LoanRecord;
pub(crate) use self::reporting::LoanCensus;
use self::reporting::Tally;
use self::split::Split;
use super::Manager;

/// How often splits are planned, and urgent calls made.
const TICK: Duration = Duration::from_millis(100);
const SHORTEST_TIMEOUT: Duration = Duration::from_millis(500);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(5);

/// Empty, and never visited, while no app is in a queue that spans.
#[derive(Default)]
pub(crate) struct Spans {
    pub rules: Federation,
    borrowers: BTreeMap<AppId, Borrower>,
    guests: BTreeMap<AppId, Guest>,
    /// As last surveyed.
    market: Market,
    surveyed: Time,
    is_surveying: bool,
    next_tick: Time,
    calls: Vec<SpanCall>,
    /// Counts the calls to lenders.
    turn: u64,
    /// By lender.
    tallies: BTreeMap<String, Tally>,
}

#[derive(Default)]
struct Borrower {
    /// From when its master registers until that attempt ends.
    split: Option<(AttemptId, Split)>,
    /// By lender. They last as long as the app, since a lender's nodes serve its shuffle data.
    loans: BTreeMap<String, Loan>,
    /// The latest that lenders have signed.
    node_tokens: BTreeMap<NodeId, Token>,
    /// Those that the master has yet to get, since a lender's keys have rolled.
    renewed: BTreeSet<NodeId>,
}

/// A call to a router. Its outcome comes back to the method named.
pub(crate) enum SpanCall {
    /// [`Manager::surveyed`]
    Survey(Enquiry),
    /// [`Manager::loan_answered`], within the time given.
    Borrow(LoanCall, Duration),
    /// [`Manager::dismiss_orphans`]
    ConfirmGuests(Holdings),
}

impl Spans {
    pub(super) fn due(&self) -> Option<Time> {
        (!self.borrowers.is_empty()).then_some(self.next_tick)
    }

    fn loan(&mut self, app: AppId, lender: &str) -> Option<&mut Loan> {
        self.borrowers.get_mut(&app)?.loans.get_mut(lender)
    }

    fn split(&mut self, attempt: AttemptId) -> Option<&mut Split> {
        let split = self.borrowers.get_mut(&attempt.app)?.split.as_mut();
        split.filter(|(of, _)| *of == attempt).map(|(_, split)| split)
    }

    fn tally(&mut self, lender: &str) -> &mut Tally {
        self.tallies.entry(lender.into()).or_default()
    }

    /// The app's record has gone.
    pub(super) fn forget(&mut self, app: AppId) {
        self.borrowers.remove(&app);
        self.guests.remove(&app);
    }
}

impl Manager {
    /// Comes after scheduling, so that the home has had first choice.
    pub(super) fn tend_spans(&mut self, now: Time) -> Vec<SpanCall> {
        if self.spans.due().is_some_and(|due| due <= now) {
            self.spans.next_tick = now + TICK;
            self.spans.borrowers.retain(|_, it| it.split.is_some() || !it.loans.is_empty());
            self.survey_if_due(now);
            for id in Vec::from_iter(self.spans.borrowers.keys().copied()) {
                self.ask_abroad(id, now);
                self.call_lenders(id, now);
            }
        }
        std::mem::take(&mut self.spans.calls)
    }

    /// A hung router must not use up the lease that borrowed containers run under.
    fn loan_timeout(&self) -> Duration {
        (self.tenure.duration.unwrap_or(Duration::MAX) / 8).clamp(SHORTEST_TIMEOUT, LONGEST_TIMEOUT)
    }
}
