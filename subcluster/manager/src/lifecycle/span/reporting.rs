//! What masters, users and Prometheus are told of spanning.

use std::collections::BTreeMap;

use creel_model::{AppId, Explanation, Location, Resource, Time};

use super::loan::{Loan, Stage};
use crate::lifecycle::Manager;

/// What has become of one lender's grants.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub granted: u64,
    /// No longer wanted when they came, and given back unseen.
    pub surplus: u64,
    /// With their lender.
    pub lost: u64,
}

#[derive(Default)]
pub(crate) struct LoanCensus {
    /// Live containers, by lender.
    pub borrowed: BTreeMap<String, usize>,
    /// Live containers and what they take, by home.
    pub lent: BTreeMap<String, (usize, Resource)>,
    pub guests: usize,
    pub tallies: BTreeMap<String, Tally>,
}

impl Manager {
    pub(in crate::lifecycle) fn loan_census(&self) -> LoanCensus {
        let (guests, tallies) = (self.spans.guests.len(), self.spans.tallies.clone());
        let mut census = LoanCensus { guests, tallies, ..LoanCensus::default() };
        census.borrowed.extend(census.tallies.keys().map(|lender| (lender.clone(), 0)));
        for (lender, loan) in self.spans.borrowers.values().flat_map(|it| &it.loans) {
            *census.borrowed.entry(lender.clone()).or_default() += loan.held.len();
        }
        for app in self.spans.guests.keys().map(|id| &self.apps[id]) {
            let home = app.record.guest_of.clone().unwrap_or_default();
            let (containers, used) = census.lent.entry(home).or_default();
            *containers += self.containers.count_of(app.id());
            *used += &app.used;
        }
        census
    }

    /// The headroom and the nodes of the cluster that an app's master sees. A lender that has
    /// been asked knows the app's limits there, which a survey does not.
    pub(in crate::lifecycle) fn cluster_seen_by(&self, id: AppId) -> (Resource, u32) {
        let (mut headroom, mut nodes) =
            (self.scheduler.headroom(id), self.publisher.usable_nodes());
        let Some(borrower) = self.spans.borrowers.get(&id) else { return (headroom, nodes) };
        for offer in self.offers_to(id) {
            headroom += borrower.loans.get(&offer.lender).map_or(&offer.room, |it| &it.headroom);
            nodes += offer.nodes;
        }
        (headroom, nodes)
    }

    /// Adds to what holds an app back at home what holds it back elsewhere.
    pub(in crate::lifecycle) fn wait_for_lenders(
        &self,
        id: AppId,
        at_home: Option<Explanation>,
        now: Time,
    ) -> Option<Explanation> {
        let borrower = self.spans.borrowers.get(&id);
        let is_wanting =
            |it: &&super::Borrower| it.split.as_ref().is_some_and(|it| it.1.wanted() > 0);
        let Some(borrower) = borrower.filter(is_wanting) else { return at_home };
        let mut wait = at_home.unwrap_or_else(|| Explanation {
            reason: "data-elsewhere".into(),
            message: "Its requests name nodes outside this subcluster.".into(),
            setting: None,
            suggested_value: None,
        });
        let loans = borrower.loans.iter().filter_map(|(name, loan)| describe(name, loan, now));
        let mut accounts: Vec<_> = loans.collect();
        if accounts.is_empty() {
            accounts.push("No other subcluster that its queue may use has room to lend.".into());
        }
        accounts.extend(self.spans.market.clashing.iter().map(|name| {
            format!("Subcluster {name} cannot lend until its `manager.epoch-base` is its own.")
        }));
        wait.message = format!("{} {}", wait.message, accounts.join(" "));
        Some(wait)
    }
}

fn describe(lender: &str, loan: &Loan, now: Time) -> Option<String> {
    let rows = loan.asks.iter().filter(|ask| ask.location == Location::Any);
    let count: u64 = rows.map(|ask| u64::from(ask.count)).sum();
    match (&loan.stage, &loan.away, &loan.wait) {
        (Stage::Refused { cause, .. }, ..) if loan.is_refused(now) => {
            Some(format!("Subcluster {lender} will not lend to it: {cause}."))
        }
        (_, Some((_, cause)), _) => Some(format!("Subcluster {lender} cannot lend now: {cause}.")),
        _ if count == 0 => None,
        (.., Some(wait)) => {
            Some(format!("It asks subcluster {lender} for {count}: {}", wait.message))
        }
        _ => Some(format!("It asks subcluster {lender} for {count}.")),
    }
}
