//! A subcluster's lease: one record, which renewal and revocation both compare-and-swap.

use std::time::Duration;

use creel_api::federation::Renewal;
use creel_model::{ErrorKind, Time, YarnError};
use creel_store::{LaterFields, Record, Version};
use serde::{Deserialize, Serialize};

/// Losses further apart than this many leases are not flapping.
const FLAP_MEMORY: u32 = 60;
const LONGEST_DAMPING: u32 = 32;
const SHORTEST_MARGIN: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct LeaseRecord {
    pub epoch: u64,
    pub leader_since: Time,
    /// The longest that any grant may still have to run, as of the last renewal.
    duration: Duration,
    /// While this is set the record does not change, so a move can depend on its version.
    pub revoked: Option<Time>,
    /// Losses in a row, each soon after the last return.
    flaps: u32,
    returned: Option<Time>,
    /// It admits nodes that have no fence.
    #[serde(default)]
    pub stock_nodes: bool,
    #[serde(flatten)]
    later: LaterFields,
}

impl Record for LeaseRecord {
    const FOLDER: &str = "leases";
    const VERSION: u32 = 1;
}

impl LeaseRecord {
    pub fn renewed(
        mut self,
        renewal: &Renewal,
        lease: Duration,
        now: Time,
    ) -> Result<Self, YarnError> {
        if renewal.leader_since < self.leader_since {
            return Err(
                ErrorKind::Refused.because(format!("a later manager leads {}", renewal.subcluster))
            );
        }
        if self.revoked.take().is_some() {
            self.epoch += 1;
            self.returned = Some(now);
        }
        Ok(Self {
            leader_since: renewal.leader_since,
            duration: lease.max(renewal.remaining),
            stock_nodes: renewal.stock_nodes,
            ..self
        })
    }

    pub fn is_of_earlier_leader(&self, renewal: &Renewal) -> bool {
        self.leader_since < renewal.leader_since
    }

    pub fn revoke(self, now: Time) -> Self {
        let flapping =
            self.returned.is_some_and(|returned| now - returned < self.duration * FLAP_MEMORY);
        Self { revoked: Some(now), flaps: if flapping { self.flaps + 1 } else { 0 }, ..self }
    }

    /// A subcluster that was lost again soon after returning is a last resort for a while: two
    /// leases, and twice as long with each further loss.
    pub fn is_damped(&self, now: Time) -> bool {
        let damping = self.duration * 2u32.saturating_pow(self.flaps).min(LONGEST_DAMPING);
        self.flaps > 0 && self.returned.is_some_and(|returned| now - returned < damping)
    }

    /// How long the record must stand still before every holder's time has surely run out.
    pub fn lapses_after(&self, configured: Duration) -> Duration {
        let lease = self.duration.max(configured);
        lease + SHORTEST_MARGIN.max(lease / 4)
    }
}

/// How long one router has itself seen a lease record stand still.
#[derive(Default)]
pub(crate) struct Vigil(Option<Sighting>);

struct Sighting {
    version: Option<Version>,
    first: Time,
    last: Time,
}

impl Vigil {
    /// A gap longer than `longest_gap` starts the count again: while this router could not see
    /// the store, the manager may not have been able to either.
    pub fn saw(&mut self, version: Option<Version>, longest_gap: Duration, now: Time) -> Duration {
        let unbroken =
            self.0.take().filter(|seen| seen.version == version && now - seen.last <= longest_gap);
        let first = unbroken.map_or(now, |seen| seen.first);
        self.0 = Some(Sighting { version, first, last: now });
        now - first
    }

    pub fn lost_contact(&mut self) {
        self.0 = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEASE: Duration = Duration::from_secs(10);

    fn renewal(leader_since: u64) -> Renewal {
        Renewal {
            subcluster: "east".into(),
            leader_since: Time(leader_since),
            remaining: Duration::ZERO,
            stock_nodes: false,
            version: String::new(),
        }
    }

    fn renew(record: LeaseRecord, at: u64) -> LeaseRecord {
        record.renewed(&renewal(5), LEASE, Time(at)).unwrap()
    }

    #[test]
    fn only_the_latest_leader_renews_and_a_return_starts_a_new_epoch() {
        let held = renew(LeaseRecord::default(), 0);
        assert!(held.clone().renewed(&renewal(4), LEASE, Time(1)).is_err());
        assert_eq!(renew(held.clone(), 1).epoch, 0);
        let returned = renew(held.revoke(Time(2)), 3);
        assert_eq!((returned.epoch, returned.revoked), (1, None));
    }

    #[test]
    fn a_shorter_lease_still_waits_out_the_longer_one() {
        let still_long = Renewal { remaining: Duration::from_secs(60), ..renewal(5) };
        let record = LeaseRecord::default().renewed(&still_long, LEASE, Time(0)).unwrap();
        assert_eq!(record.lapses_after(LEASE), Duration::from_secs(75));
    }

    #[test]
    fn each_quick_loss_doubles_the_damping() {
        let once = renew(renew(LeaseRecord::default(), 0).revoke(Time(1)), 2);
        assert!(!once.is_damped(Time(3)));
        let twice = renew(once.revoke(Time(1_000)), 2_000);
        assert!(twice.is_damped(Time(21_999)) && !twice.is_damped(Time(22_000)));
        let thrice = renew(twice.revoke(Time(30_000)), 40_000);
        assert!(thrice.is_damped(Time(79_999)) && !thrice.is_damped(Time(80_000)));
        assert!(!renew(thrice.revoke(Time(700_000)), 700_001).is_damped(Time(700_002)));
    }

    #[test]
    fn a_vigil_counts_only_unbroken_contact() {
        let (mut vigil, gap) = (Vigil::default(), Duration::from_secs(2));
        let mut saw = |at| vigil.saw(None, gap, Time(at)).as_millis();
        assert_eq!([saw(0), saw(2_000), saw(4_001), saw(5_001)], [0, 2_000, 0, 1_000]);
        vigil.lost_contact();
        assert_eq!(vigil.saw(None, gap, Time(5_002)), Duration::ZERO);
    }
}
