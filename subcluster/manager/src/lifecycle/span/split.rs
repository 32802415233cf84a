//! How one attempt's requests are divided between its home and lenders. No I/O or clock.
//!
//! The home's scheduler keeps every request, except for a while those whose data is with a lender.
//! What it cannot place is asked of lenders as well, and the first grant wins: a [`Split`] counts
//! each down, and refuses one that is no longer wanted before the master hears of it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use creel_api::span::{Lent, Offer};
use creel_model::{Ask, Location, Resource, Time};

/// How long a request is kept from the home for a lender that has its data, and grants nothing.
pub(super) const PATIENCE_FOR_DATA: Duration = Duration::from_secs(3);

/// A priority and a request id.
pub(super) type Key = (i32, i64);

/// Its size is bounded by the scheduler, which has accepted each row first.
#[derive(Debug, Default)]
pub(super) struct Split {
    /// For asks that name none.
    label: Option<String>,
    requests: BTreeMap<Key, Request>,
    pub blacklist: BTreeSet<String>,
}

#[derive(Debug)]
struct Request {
    /// The row for `*`, with the count that is still wanted.
    row: Ask,
    places: BTreeMap<Location, Place>,
    /// The count that the home's scheduler has.
    at_home: u32,
    /// Since when it could have been served beside its data, and was not.
    withheld_since: Option<Time>,
}

#[derive(Debug)]
struct Place {
    count: u32,
    relax_locality: bool,
    owner: Owner,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Owner {
    Home,
    Lender(String),
    /// Or a subcluster that could not lend when it was asked.
    Nobody,
    Unknown,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Plan {
    /// Changes for the home's scheduler.
    pub home: Vec<Ask>,
    /// All that is wanted of each lender.
    pub abroad: BTreeMap<String, Vec<Ask>>,
}

impl Split {
    pub fn new(label: Option<String>) -> Self {
        Self { label, ..Self::default() }
    }

    /// Takes in rows that the home's scheduler has just been given.
    pub fn note_asks(&mut self, asks: &[Ask]) {
        for ask in asks {
            let key = (ask.priority, ask.request_id);
            let request = self.requests.entry(key).or_insert_with(|| Request::new(ask));
            request.note(ask);
            self.forget_if_spent(key);
        }
    }

    /// The containers still wanted.
    pub fn wanted(&self) -> u64 {
        self.requests.values().map(|request| u64::from(request.row.count)).sum()
    }

    /// The hosts and racks whose owners are unknown.
    pub fn unlocated(&self) -> impl Iterator<Item = &Location> {
        let places = self.requests.values().flat_map(|request| &request.places);
        places.filter(|(_, place)| place.owner == Owner::Unknown).map(|(name, _)| name)
    }

    /// Those that nobody had, of requests that can go nowhere else.
    pub fn missed(&self) -> impl Iterator<Item = &Location> {
        let strict = self.requests.values().filter(|it| it.row.count > 0 && !it.row.relax_locality);
        let places = strict.flat_map(|request| &request.places);
        places.filter(|(_, place)| place.owner == Owner::Nobody).map(|(name, _)| name)
    }

    pub fn locate(&mut self, owner_of: impl Fn(&Location) -> Option<Owner>) {
        let places = self.requests.values_mut().flat_map(|request| &mut request.places);
        let open =
            places.filter(|(_, place)| matches!(place.owner, Owner::Unknown | Owner::Nobody));
        for (name, place) in open {
            if let Some(owner) = owner_of(name) {
                place.owner = owner;
            }
        }
    }

    /// The home's scheduler has counted this grant down itself.
    pub fn granted_at_home(&mut self, key: Key, host: &str, rack: &str) {
        if let Some(request) = self.requests.get_mut(&key) {
            request.at_home = request.at_home.saturating_sub(1);
            request.count_down(host, rack);
            self.forget_if_spent(key);
        }
    }

    /// The rows that bring the home's scheduler up to date, or `None` if `lent` is not wanted.
    pub fn accept(&mut self, lent: &Lent) -> Option<Vec<Ask>> {
        let key = (lent.priority, lent.request_id);
        let request = self.requests.get_mut(&key)?;
        let names = [&*lent.node.host, &lent.rack, &lent.node.to_string()];
        let is_shunned = names.iter().any(|name| self.blacklist.contains(*name));
        // A lender that does not count vcores grants one, whatever was asked.
        let fits = Resource { vcores: 0, ..request.row.size.clone() }.fits_in(&lent.size);
        if request.row.count == 0 || is_shunned || !fits {
            return None;
        }
        let mut rows = request.count_down(&lent.node.host, &lent.rack);
        request.at_home = request.at_home.min(request.row.count);
        request.withheld_since = None;
        rows.push(Ask { count: request.at_home, ..request.row.clone() });
        self.forget_if_spent(key);
        Some(rows)
    }

    /// `offers` come best first. No lender is asked for more than its room, nor all of them
    /// together for more than is wanted.
    pub fn plan(&mut self, mut offers: Vec<Offer>, home_is_full: bool, now: Time) -> Plan {
        let mut plan = Plan::default();
        for request in self.requests.values_mut().filter(|request| request.row.count > 0) {
            let label = request.row.label.as_ref().or(self.label.as_ref());
            let suits = |offer: &&mut Offer| suits(offer, &request.row.size, label);
            let suitable = offers.iter_mut().filter(suits);
            let mut shares: Vec<_> = suitable.map(|offer| Share { offer, count: 0 }).collect();

            let at_home = request.row.count - request.follow_data(&mut shares, now);
            if home_is_full {
                request.overflow(at_home, &mut shares);
            }
            if std::mem::replace(&mut request.at_home, at_home) != at_home {
                plan.home.push(Ask { count: at_home, ..request.row.clone() });
            }
            for Share { offer, count } in shares.into_iter().filter(|share| share.count > 0) {
                offer.room -= &times(&request.row.size, count);
                let rows = plan.abroad.entry(offer.lender.clone()).or_default();
                rows.extend(request.rows_for(&offer.lender, count));
            }
        }
        plan
    }

    fn forget_if_spent(&mut self, key: Key) {
        if self.requests[&key].row.count == 0 && self.requests[&key].places.is_empty() {
            self.requests.remove(&key);
        }
    }
}

pub(super) fn times(size: &Resource, count: u32) -> Resource {
    let scale = |all: Resource, (name, amount): (_, u64)| {
        all.with(name, amount.saturating_mul(count.into()))
    };
    size.amounts().fold(Resource::default(), scale)
}

fn suits(offer: &Offer, size: &Resource, label: Option<&String>) -> bool {
    let label = label.map(|label| label.trim()).filter(|label| !label.is_empty());
    size.fits_in(&offer.largest_container)
        && label.is_none_or(|label| offer.node_labels.contains(label))
}

/// One lender's part of one request.
struct Share<'a> {
    offer: &'a mut Offer,
    count: u32,
}

impl Share<'_> {
    /// Takes as many of `wanted` as there is room for. Vcores are left to the lender, which may
    /// not count them.
    fn take(&mut self, wanted: u32, size: &Resource) -> u32 {
        let counted = size.amounts().filter(|(name, _)| *name != Resource::VCORES);
        let fitting = counted.map(|(name, amount)| self.offer.room.get(name) / amount.max(1));
        let left = fitting.min().unwrap_or(0).saturating_sub(self.count.into());
        let taken = left.min(wanted.into()) as u32;
        self.count += taken;
        taken
    }
}

impl Request {
    fn new(ask: &Ask) -> Self {
        let row = Ask { location: Location::Any, count: 0, ..ask.clone() };
        Self { row, places: BTreeMap::new(), at_home: 0, withheld_since: None }
    }

    fn note(&mut self, ask: &Ask) {
        let Ask { count, relax_locality, .. } = *ask;
        if ask.location == Location::Any {
            (self.row, self.at_home) = (ask.clone(), count);
            self.withheld_since.take_if(|_| count == 0);
        } else if count == 0 {
            self.places.remove(&ask.location);
        } else {
            let owner = self.places.remove(&ask.location).map_or(Owner::Unknown, |it| it.owner);
            self.places.insert(ask.location.clone(), Place { count, relax_locality, owner });
        }
    }

    /// Returns the rows of the places that it changes.
    fn count_down(&mut self, host: &str, rack: &str) -> Vec<Ask> {
        self.row.count = self.row.count.saturating_sub(1);
        let mut rows = Vec::new();
        for name in [Location::Host(host.into()), Location::Rack(rack.into())] {
            let Some(place) = self.places.get_mut(&name) else { continue };
            place.count -= 1;
            rows.push(place.row(&name, &self.row));
            if place.count == 0 {
                self.places.remove(&name);
            }
        }
        rows
    }

    /// How often each owner's hosts are named or, if no host is, its racks.
    fn weights(&self) -> BTreeMap<&Owner, u64> {
        let is_host = |name: &Location| matches!(name, Location::Host(_));
        let names_hosts = self.places.keys().any(is_host);
        let mut weights = BTreeMap::new();
        for (_, place) in self.places.iter().filter(|(name, _)| is_host(name) == names_hosts) {
            *weights.entry(&place.owner).or_default() += u64::from(place.count);
        }
        weights
    }

    /// Gives lenders their part of the request by their part of its places, since one container
    /// may name several replicas. Returns how many containers the home should leave alone.
    fn follow_data(&mut self, shares: &mut [Share], now: Time) -> u32 {
        let (mut weights, count) = (self.weights(), u64::from(self.row.count));
        let total = weights.values().sum::<u64>().max(count);
        weights.retain(|owner, _| !matches!(owner, Owner::Home | Owner::Nobody));
        let foreign = u128::from(weights.values().sum::<u64>());
        let quota = (u128::from(count) * foreign / u128::from(total)) as u32;

        let mut heaviest_first = Vec::from_iter(weights);
        heaviest_first.sort_by_key(|(_, weight)| Reverse(*weight));
        let mut withheld = 0;
        for (owner, weight) in heaviest_first {
            let due = weight.min((quota - withheld).into()) as u32;
            withheld += match owner {
                Owner::Lender(name) => {
                    let share = shares.iter_mut().find(|share| share.offer.lender == *name);
                    share.map_or(0, |share| share.take(due, &self.row.size))
                }
                _ => due,
            };
        }
        self.withheld_since = (withheld > 0).then(|| self.withheld_since.unwrap_or(now));
        if self.withheld_since.is_some_and(|since| now - since >= PATIENCE_FOR_DATA) {
            shares.iter_mut().for_each(|share| share.count = 0);
            return 0;
        }
        withheld
    }

    /// A request that cannot be relaxed goes only to lenders that have one of its places.
    fn overflow(&self, mut left: u32, shares: &mut [Share]) {
        for share in shares {
            if self.row.relax_locality || self.places_of(&share.offer.lender).next().is_some() {
                left -= share.take(left, &self.row.size);
            }
        }
    }

    fn places_of(&self, lender: &str) -> impl Iterator<Item = (&Location, &Place)> {
        let owns = move |owner: &Owner| matches!(owner, Owner::Lender(name) if name == lender);
        self.places.iter().filter(move |(_, place)| owns(&place.owner))
    }

    fn rows_for(&self, lender: &str, count: u32) -> impl Iterator<Item = Ask> {
        let places = self.places_of(lender).map(|(name, place)| place.row(name, &self.row));
        places.chain([Ask { count, ..self.row.clone() }])
    }
}

impl Place {
    fn row(&self, name: &Location, of: &Ask) -> Ask {
        let Self { count, relax_locality, .. } = *self;
        Ask { location: name.clone(), count, relax_locality, label: None, ..of.clone() }
    }
}
