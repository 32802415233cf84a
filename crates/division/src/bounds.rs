//! Guarantees and maxima that lead each site's own scheduler to the outcome of a contest.

use crate::contest::{Claim, contest};
use crate::{Row, sum};

/// A queue is held by its maximum if the contest gives it this much of it.
const AT_MAXIMUM: f64 = 0.99;
/// Keeps a rounding error from costing a whole container or vcore.
pub(crate) const NUDGE: f64 = 1e-6;

/// One queue's terms for one resource.
pub(crate) struct Terms {
    pub claim: Claim,
    pub promise: f64,
    /// `None` if it is bounded by its parent alone.
    pub maximum: Option<f64>,
    /// The size of the containers that it waits for.
    pub grain: Row,
    pub allowed: Vec<bool>,
}

pub(crate) struct Allotment {
    /// Where it should run.
    pub ideal: Row,
    pub promise: Row,
    pub maximum: Row,
}

impl Allotment {
    pub fn split(&self, children: &[Terms]) -> Vec<Self> {
        let claims: Vec<_> = children.iter().map(|terms| &terms.claim).collect();
        let mut ideals = contest(&self.ideal, &claims);
        children
            .iter()
            .zip(&mut ideals)
            .for_each(|(terms, ideal)| terms.round_to_containers(ideal));
        let promises = self.promises(children, &ideals);
        let allot = |(terms, (ideal, promise)): (&Terms, (Row, Row))| {
            let maximum = terms.maxima(&self.maximum, &ideal, &promise);
            Self { ideal, promise, maximum }
        };
        children.iter().zip(ideals.into_iter().zip(promises)).map(allot).collect()
    }

    /// A guarantee goes where its queue should run. What the queue has no use for is spread over
    /// the room that is left, to be there when work comes.
    fn promises(&self, children: &[Terms], ideals: &[Row]) -> Vec<Row> {
        let follow =
            |(terms, ideal): (&Terms, &Row)| {
                let mut row = vec![0.0; ideal.len()];
                top_up(&mut row, terms.promise, |site| {
                    if terms.allowed[site] { ideal[site] } else { 0.0 }
                });
                row
            };
        let mut rows: Vec<Row> = children.iter().zip(ideals).map(follow).collect();
        let mut room = self.promise.clone();
        for (site, room) in room.iter_mut().enumerate() {
            let asked: f64 = rows.iter().map(|row| row[site]).sum();
            if asked > *room {
                rows.iter_mut().for_each(|row| row[site] *= *room / asked);
            }
            *room = (*room - asked).max(0.0);
        }
        let mut choosiest_first: Vec<_> = children.iter().zip(&mut rows).collect();
        choosiest_first.sort_by_key(|(terms, _)| terms.allowed.iter().filter(|it| **it).count());
        for (terms, row) in choosiest_first {
            let before = row.clone();
            let free = |site: usize| if terms.allowed[site] { room[site] } else { 0.0 };
            top_up(row, terms.promise, |site| before[site] + free(site));
            for (site, room) in room.iter_mut().enumerate() {
                *room = (*room - (row[site] - before[site])).max(0.0);
            }
        }
        rows
    }
}

impl Terms {
    /// Half a container in each of two sites would run none.
    fn round_to_containers(&self, ideal: &mut Row) {
        let Some(maximum) = self.maximum.filter(|maximum| sum(ideal) >= maximum * AT_MAXIMUM)
        else {
            return;
        };
        let mut offcuts = Vec::new();
        for (site, amount) in
            ideal.iter_mut().enumerate().filter(|(site, _)| self.grain[*site] > 0.0)
        {
            let (growth, grain) = ((*amount - self.claim.used[site]).max(0.0), self.grain[site]);
            let offcut = (growth - (growth / grain + NUDGE).floor() * grain).max(0.0);
            *amount -= offcut;
            offcuts.push((site, offcut));
        }
        offcuts.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        let mut left = maximum - sum(ideal);
        for (site, _) in offcuts {
            let grain = self.grain[site];
            if grain <= left.min(self.claim.wanted[site] - ideal[site]) + NUDGE {
                ideal[site] += grain;
                left -= grain;
            }
        }
        top_up(ideal, maximum, |site| self.claim.wanted[site]);
    }

    /// Apps that run where the rules no longer allow them are not starved.
    fn maxima(&self, parent: &[f64], ideal: &[f64], promise: &[f64]) -> Row {
        let Claim { used, wanted, .. } = &self.claim;
        let is_open = |site: usize| self.allowed[site] || used[site] > 0.0;
        let limit = |site: usize| if is_open(site) { parent[site] } else { 0.0 };
        let Some(maximum) = self.maximum else { return (0..parent.len()).map(limit).collect() };
        let mut row: Row = (0..parent.len()).map(|site| promise[site].min(limit(site))).collect();
        for goal in [ideal, used, wanted, parent] {
            top_up(&mut row, maximum, |site| goal[site].min(limit(site)));
        }
        // One site may grow into what another still holds only once that has let it go.
        let mut safe: Row = row.iter().zip(used).map(|(bound, used)| bound.min(*used)).collect();
        let overdrawn = sum(used) - sum(&safe);
        top_up(&mut safe, maximum - overdrawn, |site| row[site]);
        safe
    }
}

/// Raises `row` until it adds up to `total`, each amount by the same part of the way to its cap.
fn top_up(row: &mut Row, total: f64, cap: impl Fn(usize) -> f64) {
    let gaps: Row = row.iter().enumerate().map(|(site, has)| (cap(site) - has).max(0.0)).collect();
    let (left, all) = (total - sum(row), sum(&gaps));
    if left > 0.0 && all > 0.0 {
        row.iter_mut().zip(gaps).for_each(|(has, gap)| *has += gap * (left / all).min(1.0));
    }
}
