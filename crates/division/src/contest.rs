//! Where sibling queues should run, for each to get its share of the whole.
//!
//! Each queue spreads its weight over the sites in proportion to what it gets from them, and each
//! site shares itself out by those bids. Repeating this settles on the weighted max-min fair
//! totals that the places of demand allow: a queue that can run anywhere gives way in the site
//! that another depends on.

use crate::{Row, sum};

const REPEATS: usize = 48;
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
    let is_contested =
        |site| bidders.iter().map(|it| it.claim.wanted[site]).sum::<f64>() > room[site];
    let repeats = if (0..room.len()).any(is_contested) { REPEATS } else { 1 };
    for _ in 0..repeats {
        for (site, room) in room.iter().enumerate() {
            let bids: Vec<_> = bidders.iter().map(|bidder| bidder.bid(site)).collect();
            for (bidder, won) in bidders.iter_mut().zip(fill(*room, &bids)) {
                bidder.row[site] = won;
            }
        }
        bidders.iter_mut().for_each(Bidder::take_stock);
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
        Bid { weight: self.budget * part, cap: self.claim.wanted[site] }
    }

    fn take_stock(&mut self) {
        self.total = sum(self.row).max(TRACE);
        let budget_for = |amount: f64| self.budget * amount / self.total;
        let budget = self.weight.max(budget_for(self.claim.floor));
        let can_overshoot = sum(&self.claim.wanted) > self.claim.reach;
        let most = if can_overshoot { budget_for(self.claim.reach) } else { f64::INFINITY };
        self.budget = budget.min(most).clamp(TRACE, TRACE.recip());
    }
}

struct Bid {
    weight: f64,
    cap: f64,
}

/// Shares by weight. What one bid cannot take goes to the others.
fn fill(mut room: f64, bids: &[Bid]) -> Vec<f64> {
    let mut order: Vec<_> = (0..bids.len()).collect();
    let level = |index: &usize| bids[*index].cap / bids[*index].weight;
    order.sort_by(|one, other| level(other).total_cmp(&level(one)));
    // Weights differ too widely for a running total to be kept by subtraction.
    let totals = order.iter().scan(0.0, |total, index| {
        *total += bids[*index].weight;
        Some((*index, *total))
    });
    let mut shares = vec![0.0; bids.len()];
    for (index, total) in totals.collect::<Vec<_>>().into_iter().rev() {
        shares[index] = bids[index].cap.min(room * (bids[index].weight / total));
        room -= shares[index];
    }
    shares
}
