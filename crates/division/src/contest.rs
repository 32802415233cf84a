//! Where sibling queues should run, for each to get its share of the whole.
//!
//! Each queue spreads its weight over the sites in proportion to what it gets from them, and each
//! site shares itself out by those bids. Repeating this settles on the weighted max-min fair
//! totals that the places of demand allow: a queue that can run anywhere gives way in the site
//! that another depends on.

use crate::{Row, sum};

const MOST_REPEATS: usize = 48;
/// No total or budget changes by more than this fraction once a contest has settled.
const SETTLED: f64 = 1e-3;
/// Stands in for a weight or a bid of zero, which could never grow.
const TRACE: f64 = 1e-9;

/// One queue's claim on one resource.
pub(crate) struct Claim {
    pub weight: f64,
    /// It is due this much over all sites, whatever its weight.
    pub floor: f64,
    /// The most that it can use over all sites.
    pub reach: f64,
    pub used: Row,
    pub wanted: Row,
}

/// Gives each claim a row. No site gives out more than its `room`.
pub(crate) fn contest(room: &[f64], claims: &[&Claim]) -> Vec<Row> {
    let mut rows = vec![vec![0.0; room.len()]; claims.len()];
    let mut bidders = Vec::new();
    let heaviest = claims.iter().map(|claim| claim.weight).fold(TRACE, f64::max);
    for (claim, row) in claims.iter().zip(&mut rows).filter(|(claim, _)| claim.reach > 0.0) {
        // Among equally fair outcomes, starting from today's use finds one that is near it.
        for (site, start) in row.iter_mut().enumerate() {
            *start = claim.used[site] + claim.wanted[site].min(room[site]);
        }
        let weight = (claim.weight / heaviest).max(TRACE);
        bidders.push(Bidder { claim, weight, budget: weight, total: sum(row), row });
    }
    let mut sites: Vec<_> = (0..room.len()).collect();
    let mut bids = vec![Bid::default(); bidders.len()];
    for _ in 0..MOST_REPEATS {
        // A site that has served everyone in full would do so again.
        sites.retain(|&site| {
            for (bidder, bid) in bidders.iter().zip(&mut bids) {
                *bid = bidder.bid(site);
            }
            let is_contested = fill(room[site], &mut bids);
            for (bidder, bid) in bidders.iter_mut().zip(&bids) {
                bidder.row[site] = bid.won;
            }
            is_contested
        });
        if bidders.iter_mut().map(Bidder::take_stock).fold(0.0, f64::max) < SETTLED {
            break;
        }
    }
    for Bidder { claim, row, total, .. } in bidders {
        row.iter_mut().for_each(|amount| *amount *= (claim.reach / total).min(1.0));
    }
    rows
}

struct Bidder<'a> {
    claim: &'a Claim,
    weight: f64,
    /// Its weight, raised while it is below its floor and lowered while it is above its reach.
    budget: f64,
    row: &'a mut Row,
    total: f64,
}

impl Bidder<'_> {
    fn bid(&self, site: usize) -> Bid {
        let part = (self.row[site] / self.total.max(TRACE)).max(TRACE);
        Bid { weight: self.budget * part, cap: self.claim.wanted[site], won: 0.0 }
    }

    /// Returns the fraction by which its total or its budget has changed.
    fn take_stock(&mut self) -> f64 {
        let (old_total, old_budget) = (self.total, self.budget);
        self.total = sum(self.row).max(TRACE);
        let budget_for = |amount: f64| self.budget * amount / self.total;
        let budget = self.weight.max(budget_for(self.claim.floor));
        let can_overshoot = sum(&self.claim.wanted) > self.claim.reach;
        let most = if can_overshoot { budget_for(self.claim.reach) } else { f64::INFINITY };
        self.budget = budget.min(most).clamp(TRACE, TRACE.recip());
        (old_total / self.total - 1.0).abs().max((old_budget / self.budget - 1.0).abs())
    }
}

#[derive(Clone, Default)]
struct Bid {
    weight: f64,
    cap: f64,
    won: f64,
}

/// Shares by weight, and what one bid cannot take goes to the others. Returns whether any is left
/// short.
fn fill(room: f64, bids: &mut [Bid]) -> bool {
    loop {
        let (mut left, mut weights) = (room, 0.0);
        for bid in &*bids {
            if bid.won < bid.cap {
                weights += bid.weight;
            } else {
                left -= bid.cap;
            }
        }
        let mut has_surplus = false;
        for bid in &mut *bids {
            if bid.won < bid.cap {
                bid.won = bid.cap.min(left.max(0.0) * (bid.weight / weights));
                has_surplus |= bid.won == bid.cap;
            }
        }
        if !has_surplus {
            return weights > 0.0;
        }
    }
}
