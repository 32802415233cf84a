//! Tells which of a queue's children is the first to want something.

use std::hint::select_unpredictable;

use super::crowd::Crowd;
use super::{Entry, Wants};

/// Entries change more often than the first is sought. So up to `FEW` lie in no order, where a
/// change is one write, and only more than that are kept sorted.
#[derive(Debug)]
#[repr(C)]
pub(crate) struct Ranking<const FEW: usize> {
    wants: Wants,
    /// While there is one, it has all the entries.
    crowd: Option<Box<Crowd>>,
    count: usize,
    few: [Entry; FEW],
}

/// The entry that an app, a user or a queue has in a ranking.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Seat {
    pub(crate) entry: Entry,
    /// Where it last was among the few.
    guess: usize,
}

impl<const FEW: usize> Default for Ranking<FEW> {
    fn default() -> Self {
        Self { wants: Wants::NOTHING, crowd: None, count: 0, few: [Entry::default(); FEW] }
    }
}

impl<const FEW: usize> Ranking<FEW> {
    /// All that its entries want.
    pub(crate) fn wants(&self) -> Wants {
        self.wants
    }

    /// In no particular order.
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Entry> {
        let crowd = self.crowd.iter().flat_map(|crowd| crowd.wanting(Wants::ALL));
        self.few().iter().chain(crowd)
    }

    fn few(&self) -> &[Entry] {
        &self.few[..self.count]
    }

    /// The first that wants any of `offer`.
    #[inline]
    pub(crate) fn first(&self, offer: Wants) -> Option<&Entry> {
        match (self.few(), &self.crowd) {
            ([only], _) => Some(only).filter(|only| only.wants.meets(offer)),
            (_, Some(crowd)) => crowd.first(offer),
            (few, None) => earliest(few, offer),
        }
    }

    /// The same where each entry stands for a `member`, which comes no earlier than the entry.
    pub(crate) fn first_member<'a>(
        &self,
        offer: Wants,
        member: impl Fn(&Entry) -> &'a Entry,
    ) -> Option<&'a Entry> {
        let first = self.first(offer)?;
        let mut best = member(first);
        if best.rank == first.rank {
            return Some(best);
        }
        let few = self.few().iter().filter(|entry| entry.wants.meets(offer));
        for entry in few.chain(self.crowd.iter().flat_map(|crowd| crowd.wanting(offer))) {
            if entry.rank.precedes(&best.rank) {
                best = std::cmp::min_by_key(best, member(entry), |it| it.rank);
            } else if self.crowd.is_some() {
                break;
            }
        }
        Some(best)
    }

    /// Puts `new` in place of the seat's entry, both there and here. Tells whether that changed
    /// what the entries want.
    #[inline(always)]
    pub(crate) fn update(&mut self, seat: &mut Seat, new: Entry) -> bool {
        match self.few[..self.count].get_mut(seat.guess) {
            Some(entry) if entry.id == new.id && new.is_ranked() => *entry = new,
            _ => self.reseat(seat, new),
        }
        let (before, dropped) = (self.wants, seat.entry.wants & !new.wants);
        (seat.entry, self.wants) = (new, before | new.wants);
        if dropped.is_any() {
            self.forget_unless_wanted(dropped);
        }
        self.wants != before
    }

    #[inline(always)]
    fn reseat(&mut self, seat: &mut Seat, new: Entry) {
        if let Some(crowd) = &mut self.crowd {
            crowd.update(&seat.entry, new);
            if crowd.len() <= FEW / 2 {
                self.disperse();
            }
            return;
        }
        if seat.entry.is_ranked() {
            let place = self.few().iter().position(|entry| entry.id == new.id);
            self.count -= 1;
            self.few[place.expect("a seat's entry is ranked")] = self.few[self.count];
        }
        if !new.is_ranked() {
            return;
        }
        match self.few.get_mut(self.count) {
            Some(free) => (*free, seat.guess, self.count) = (new, self.count, self.count + 1),
            None => self.gather(new),
        }
    }

    #[cold]
    fn gather(&mut self, new: Entry) {
        let crowd = Crowd::new(self.few.into_iter().chain([new]));
        (self.crowd, self.count) = (Some(Box::new(crowd)), 0);
    }

    #[cold]
    fn disperse(&mut self) {
        let Some(crowd) = self.crowd.take() else { return };
        self.few.iter_mut().zip(crowd.wanting(Wants::ALL)).for_each(|(few, entry)| *few = *entry);
        self.count = crowd.len();
    }

    fn forget_unless_wanted(&mut self, dropped: Wants) {
        let strike = |left: Wants, wanted: Wants| Some(left & !wanted).filter(|it| it.is_any());
        let unwanted = match &self.crowd {
            Some(crowd) => crowd.wants().try_fold(dropped, strike),
            None => self.few().iter().map(|entry| entry.wants).try_fold(dropped, strike),
        };
        self.wants = self.wants & !unwanted.unwrap_or_default();
    }
}

/// Kept out of line, where its loop has the registers to itself.
#[inline(never)]
fn earliest<'a>(entries: &'a [Entry], offer: Wants) -> Option<&'a Entry> {
    let earlier = |first: &'a Entry, next: &'a Entry| {
        select_unpredictable(next.wants.meets(offer) & next.rank.precedes(&first.rank), next, first)
    };
    // Each comparison waits for the one before it, so two searches run side by side.
    let (pairs, odd) = entries.as_chunks();
    let start = odd.first().filter(|odd| odd.wants.meets(offer)).unwrap_or(&Entry::NOBODY);
    let (mut one, mut other) = (start, &Entry::NOBODY);
    for [left, right] in pairs {
        (one, other) = (earlier(one, left), earlier(other, right));
    }
    Some(earlier(one, other)).filter(|first| first.is_ranked())
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::state::standing::Rank;

    const SEATS: u32 = 150;

    fn entry(id: u32, key: [i8; 3], wants: u64) -> Entry {
        Entry { rank: Rank::new(&key.map(f64::from), id.into()), id, lead: id, wants: Wants(wants) }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 48, ..Default::default()
        })]

        #[test]
        fn agrees_with_a_sorted_list(
            ids in prop::sample::select(&[4, 7, SEATS][..]),
            updates in vec((0..SEATS, [-1..2_i8, -1..2, -1..2], 0..8_u64), 0..600),
        ) {
            let mut ranking = Ranking::<4>::default();
            let mut seats = [Seat::default(); SEATS as usize];
            let mut members = [Entry::default(); SEATS as usize];
            let drain = (0..ids).map(|id| (id, [0; 3], 0));
            for (id, [first, second, third], wants) in updates.into_iter().chain(drain) {
                let (id, before) = (id % ids, ranking.wants());
                let new = entry(id, [first, second, third], wants);
                let changed = ranking.update(&mut seats[id as usize], new);
                // Two entries in three stand for a member that is further back.
                members[id as usize] = entry(id, [first + (id % 3) as i8, second, third], wants);

                let mut all: Vec<_> = seats.iter().map(|seat| &seat.entry).collect();
                all.retain(|entry| entry.is_ranked());
                all.sort_by_key(|entry| entry.rank);
                let mut listed: Vec<_> = ranking.iter().collect();
                listed.sort_by_key(|entry| entry.rank);
                prop_assert_eq!(&listed, &all);
                prop_assert_eq!(ranking.wants().0, all.iter().fold(0, |all, it| all | it.wants.0));
                prop_assert_eq!(changed, ranking.wants() != before);

                let offer = Wants::shape(0);
                all.retain(|entry| entry.wants.meets(offer));
                prop_assert_eq!(ranking.first(offer), all.first().copied());
                let member = |entry: &Entry| &members[entry.id as usize];
                let first_member = all.into_iter().map(member).min_by_key(|it| it.rank);
                prop_assert_eq!(ranking.first_member(offer, member), first_member);
            }
        }
    }
}
