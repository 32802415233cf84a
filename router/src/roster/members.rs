//! The present members, which follow the roster.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arc_swap::ArcSwap;
use creel_config::SubclusterSettings;
use creel_store::{Store, StoreError};
use futures_util::future::join_all;
use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::{Listing, Roster, for_each};
use crate::FIRST_CONTACT;
use crate::member::Member;
use crate::mirror::Mirror;

/// Joins and changes that one router can follow between two of its starts.
const SEATS: usize = 4096;
const LOOK: Duration = Duration::from_millis(200);

type Connect = Box<dyn Fn(&str, &SubclusterSettings) -> Member + Send + Sync>;

pub(crate) struct Members {
    pub(super) configured: Listing,
    pub(super) roster: Mirror<Roster>,
    connect: Connect,
    /// No seat is used twice, so a call can go on borrowing a member that leaves meanwhile.
    seats: Box<[OnceLock<Box<Seat>>]>,
    /// Indexes of `seats`, by name.
    present: ArcSwap<BTreeMap<String, usize>>,
    /// The roster that `present` reflects.
    adopted: Mutex<Roster>,
}

struct Seat {
    settings: SubclusterSettings,
    member: Member,
}

impl Members {
    pub async fn load(
        configured: &Listing,
        store: Arc<dyn Store>,
        connect: impl Fn(&str, &SubclusterSettings) -> Member + Send + Sync + 'static,
    ) -> Result<Self, StoreError> {
        let mut members = Self {
            configured: configured.clone(),
            roster: Mirror::load(store).await?,
            connect: Box::new(connect),
            seats: (0..SEATS).map(|_| OnceLock::new()).collect(),
            present: ArcSwap::default(),
            adopted: Mutex::default(),
        };
        let roster = members.latest_roster();
        members.present.store(Arc::new(members.seating(&roster)));
        *members.adopted.get_mut() = roster;
        Ok(members)
    }

    pub fn get(&self, name: &str) -> Option<&Member> {
        self.seat_of(name).map(|seat| &seat.member)
    }

    pub fn settings(&self, name: &str) -> Option<&SubclusterSettings> {
        self.seat_of(name).map(|seat| &seat.settings)
    }

    /// In order of name.
    pub fn values(&self) -> std::vec::IntoIter<&Member> {
        let present = self.present.load();
        present.values().map(|index| &self.seat(*index).member).collect::<Vec<_>>().into_iter()
    }

    pub fn keys(&self) -> impl Iterator<Item = &String> {
        self.values().map(|member| &member.name)
    }

    /// Runs `work` for each member, for as long as it is one. Never ends.
    pub async fn each<'a, Work: Future<Output = ()>>(&'a self, work: impl Fn(&'a Member) -> Work) {
        let indexes = || self.present.load().values().copied().collect();
        for_each(indexes, |index: usize| work(&self.seat(index).member)).await;
    }

    /// Never ends.
    pub async fn follow(&self) {
        let adopting = async {
            loop {
                sleep(LOOK).await;
                self.adopt_roster().await;
            }
        };
        tokio::join!(self.roster.follow(), adopting);
    }

    /// A newcomer is asked how it is first, so that a member whose labels change is never away.
    pub(super) async fn adopt_roster(&self) {
        let mut adopted = self.adopted.lock().await;
        let roster = self.latest_roster();
        if *adopted == roster {
            return;
        }
        let (before, seating) = (self.present.load_full(), self.seating(&roster));
        let newcomers = seating.iter().filter(|(name, index)| before.get(*name) != Some(*index));
        let polls: Vec<_> = newcomers.map(|(_, index)| self.seat(*index).member.poll()).collect();
        let _ = timeout(FIRST_CONTACT, join_all(polls)).await;
        self.present.store(Arc::new(seating));
        *adopted = roster;
    }

    fn latest_roster(&self) -> Roster {
        self.roster.cached(Roster::NAME).map(|stored| stored.value.clone()).unwrap_or_default()
    }

    /// Members that have not changed keep their seats.
    fn seating(&self, roster: &Roster) -> BTreeMap<String, usize> {
        let before = self.present.load();
        let place = |(name, settings): (String, SubclusterSettings)| {
            let old = before.get(&name).copied();
            let kept = old.filter(|index| self.seat(*index).settings == settings);
            let index = kept.or_else(|| self.take_seat(&name, settings)).or(old)?;
            Some((name, index))
        };
        roster.applied_to(&self.configured).into_iter().filter_map(place).collect()
    }

    fn take_seat(&self, name: &str, settings: SubclusterSettings) -> Option<usize> {
        let Some(index) = self.seats.iter().position(|seat| seat.get().is_none()) else {
            tracing::error!(
                subcluster = %name,
                "members have changed {SEATS} times; restart this router to follow further changes"
            );
            return None;
        };
        let member = (self.connect)(name, &settings);
        self.seats[index].get_or_init(|| Box::new(Seat { settings, member }));
        Some(index)
    }

    fn seat_of(&self, name: &str) -> Option<&Seat> {
        self.present.load().get(name).map(|index| self.seat(*index))
    }

    fn seat(&self, index: usize) -> &Seat {
        self.seats[index].get().expect("only taken seats are listed")
    }
}
