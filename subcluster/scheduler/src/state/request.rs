//! What an app still wants at one priority and request id.

use std::collections::BTreeMap;

use creel_model::{Ask, Location, Time};
use smallvec::SmallVec;

use super::{Change, Node, NodeIx, PartitionIx, Quantity};
use crate::Locality;

/// Requests are served in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RequestKey {
    Master,
    Task { priority: i32, id: i64 },
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) key: RequestKey,
    pub(crate) partition: PartitionIx,
    pub(crate) size: Quantity,
    pub(crate) count: u32,
    /// Whether a node outside the named places will do.
    pub(crate) anywhere: bool,
    /// When it was made, or last got a container.
    pub(crate) unserved_since: Time,
    pub(crate) reserved: SmallVec<[NodeIx; 4]>,
    pub(crate) places: Option<Box<Places>>,
}

/// The hosts and racks that a request names.
#[derive(Clone, Debug, Default)]
pub(crate) struct Places {
    pub(crate) hosts: BTreeMap<String, Place>,
    pub(crate) racks: BTreeMap<String, Place>,
    /// When it first passed up a node in the hope of a closer one.
    pub(crate) waiting_since: Option<Time>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    count: u32,
    /// For a rack: whether its nodes will do even if their hosts are not named.
    pub(crate) relaxed: bool,
}

impl Request {
    pub(crate) fn new(key: RequestKey, now: Time) -> Self {
        Self {
            key,
            partition: PartitionIx::UNLABELLED,
            size: Quantity::ZERO,
            count: 0,
            anywhere: true,
            unserved_since: now,
            reserved: SmallVec::new(),
            places: None,
        }
    }

    pub(crate) fn is_master(&self) -> bool {
        self.key == RequestKey::Master
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.count as usize > self.reserved.len()
    }

    /// Nothing about it is worth remembering.
    pub(crate) fn is_spent(&self) -> bool {
        self.count == 0 && self.places.is_none()
    }

    pub(crate) fn demand(&self) -> Change {
        Change::ask(self.size, self.count.into())
    }

    /// How many hosts and racks it names.
    pub(crate) fn place_count(&self) -> usize {
        self.places.as_ref().map_or(0, |places| places.hosts.len() + places.racks.len())
    }

    /// Takes in a row that names a host or a rack.
    pub(crate) fn set_place(&mut self, ask: &Ask) {
        let places = self.places.get_or_insert_default();
        let (named, name) = match &ask.location {
            Location::Rack(rack) => (&mut places.racks, rack.as_str()),
            other => (&mut places.hosts, other.name()),
        };
        match ask.count {
            0 => named.remove(name),
            count => named.insert(name.into(), Place { count, relaxed: ask.relax_locality }),
        };
        self.forget_empty_places();
    }

    /// How close `node` is, or `None` if the request cannot be relaxed that far.
    #[inline]
    pub(crate) fn locality_of(&self, node: &Node) -> Option<Locality> {
        match &self.places {
            Some(places) => self.locality_among(places, node),
            None => self.anywhere.then_some(Locality::Unasked),
        }
    }

    fn locality_among(&self, places: &Places, node: &Node) -> Option<Locality> {
        if places.hosts.contains_key(&*node.id.host) {
            return Some(Locality::Host);
        }
        match places.racks.get(&*node.rack) {
            Some(rack) => rack.relaxed.then_some(Locality::Rack),
            None => self.anywhere.then_some(Locality::OffSwitch),
        }
    }

    /// Counts one container on `node` as granted.
    pub(crate) fn count_down(&mut self, node: &Node) {
        self.count -= 1;
        let Some(places) = &mut self.places else { return };
        for (named, name) in [(&mut places.hosts, &*node.id.host), (&mut places.racks, &*node.rack)]
        {
            match named.get_mut(name) {
                Some(place) if place.count > 1 => place.count -= 1,
                _ => drop(named.remove(name)),
            }
        }
        self.forget_empty_places();
    }

    fn forget_empty_places(&mut self) {
        if self.place_count() == 0 {
            self.places = None;
        }
    }
}
