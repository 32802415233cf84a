//! Which subclusters may be given new work.

use creel_api::views::{Service, SubclusterState};
use creel_daemon::now;

use crate::Router;
use crate::member::Member;

impl Router {
    /// The gravest thing that is true of a member, and the details.
    pub(crate) fn state_of(&self, member: &Member) -> (SubclusterState, Option<String>) {
        let (contact, lease) = (member.contact(), self.leases.cached(&member.name));
        let (status, lease) = (&contact.status, lease.as_ref().map(|stored| &stored.value));
        let say = |problem: &str| Some(problem.to_owned());
        match self.controls().of(&member.name).service {
            _ if lease.is_some_and(|lease| lease.revoked.is_some()) => (
                SubclusterState::Lost,
                contact.problem.clone().or(say("its manager has not renewed its lease")),
            ),
            _ if contact.problem.is_some() => {
                (SubclusterState::Unreachable, contact.problem.clone())
            }
            Service::Drained => (SubclusterState::Drained, None),
            Service::Evacuated => (SubclusterState::Evacuated, None),
            Service::Serving if status.stalled.is_some() => {
                (SubclusterState::Stalled, status.stalled.clone())
            }
            Service::Serving if status.full.is_some() => {
                (SubclusterState::Full, status.full.clone())
            }
            Service::Serving if !status.leased => {
                (SubclusterState::Degraded, say("its manager holds no lease"))
            }
            Service::Serving if lease.is_some_and(|lease| lease.is_damped(now())) => (
                SubclusterState::Degraded,
                say("it has been lost repeatedly, so it is a last resort for a while"),
            ),
            Service::Serving if member.standby => (SubclusterState::Standby, None),
            Service::Serving => (SubclusterState::Running, None),
        }
    }

    /// Members that may be tried, each with its tier: 0 first. A full one comes last, and speaks
    /// for itself.
    pub(crate) fn eligible_among<'a>(&self, members: &[&'a Member]) -> Vec<(&'a Member, u8)> {
        use SubclusterState::*;
        let states: Vec<_> =
            members.iter().map(|member| (*member, self.state_of(member).0)).collect();
        let mut regular =
            states.iter().filter(|(member, _)| !member.standby).map(|(_, state)| state);
        let disaster = regular.clone().any(|state| matches!(state, Lost | Evacuated))
            || regular.all(|state| !matches!(state, Running | Degraded | Full));
        let tier = |(member, state): &(&Member, _)| match state {
            _ if member.standby && !disaster => None,
            Running | Standby => Some(0),
            Degraded => Some(1),
            Full => Some(2),
            Lost | Unreachable | Stalled | Drained | Evacuated => None,
        };
        states.iter().filter_map(|entry| Some((entry.0, tier(entry)?))).collect()
    }
}
