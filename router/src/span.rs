//! A router's part in apps that span subclusters: it says who may lend, and passes calls on.

use std::time::Duration;

use creel_api::span::{Enquiry, Lend, LoanCall, LoanReply, LoanStep, Locate, Market, Offer};
use creel_api::views::{Service, SubclusterState};
use creel_config::ManagerSettings;
use creel_model::QueueReport;
use futures_util::future::join_all;
use tokio::time::timeout;

use crate::Router;
use crate::member::Member;

/// A lender that is slower is taken to have none of the places.
const LOCATE_PATIENCE: Duration = Duration::from_secs(1);

impl Router {
    pub(crate) async fn find_lenders(&self, Enquiry { home, queues, places }: Enquiry) -> Market {
        let ready = self
            .eligible_among(&Vec::from_iter(self.members.values()))
            .into_iter()
            .filter(|(_, tier)| *tier == 0);
        let able = ready.map(|(member, _)| member);
        let able = able.filter(|member| member.name != home && epoch_base(member).is_some());
        let (clashing, lenders): (Vec<_>, Vec<_>) = able.partition(|member| self.clashes(member));

        let offers_to = |queue: String| {
            let allowed = lenders.iter().filter(|lender| self.may_run(&queue, lender));
            let offers = allowed.map(|lender| self.offer(lender, &queue)).collect();
            (queue, offers)
        };
        let offers = queues.into_iter().map(offers_to).collect();
        let asked = lenders.iter().filter(|_| !places.is_empty());
        let locating: Vec<_> =
            asked.map(|it| timeout(LOCATE_PATIENCE, it.call::<Locate>(places.clone()))).collect();
        let found = lenders.iter().zip(join_all(locating).await);
        Market {
            offers,
            places: found
                .filter_map(|(it, its)| Some((it.name.clone(), its.ok()?.ok()?)))
                .collect(),
            clashing: clashing.iter().map(|member| member.name.clone()).collect(),
        }
    }

    /// A queue that the lender has yet to create has the room of those above it.
    fn offer(&self, lender: &Member, queue: &str) -> Offer {
        let is_above = |path: &str| {
            queue.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let status = &lender.contact().status;
        let (mut room, mut largest) = (status.capacity.clone(), &status.maximum_allocation);
        room -= &status.used;
        for above in status.queues.iter().filter(|it| is_above(&it.path)) {
            // A queue's maximum is of the nodes without a label, and its usage is of all.
            if status.node_labels.is_empty() {
                room.memory_mb = room.memory_mb.min(self.memory_below_maximum(lender, above));
            }
            largest = &above.maximum_allocation;
        }
        Offer {
            lender: lender.name.clone(),
            room,
            largest_container: largest.clone(),
            nodes: status.nodes,
            node_labels: status.node_labels.keys().cloned().collect(),
        }
    }

    /// A lender's part of a global maximum grows only once something is asked of it.
    fn memory_below_maximum(&self, lender: &Member, queue: &QueueReport) -> u64 {
        let used_in = |member: &Member| {
            let queues = &member.contact().status.queues;
            queues.iter().find(|it| it.path == queue.path).map_or(0, |it| it.used.memory_mb)
        };
        match lender.contact().status.parts.get(&queue.path) {
            Some(part) => {
                let present = self.members.values().filter(|member| member.is_present());
                part.global.maximum.memory_mb.saturating_sub(present.map(used_in).sum())
            }
            None => queue.maximum.memory_mb.saturating_sub(queue.used.memory_mb),
        }
    }

    /// Whether another member's container ids may be the same as this one's.
    fn clashes(&self, member: &Member) -> bool {
        let others = self.members.values().filter(|other| other.name != member.name);
        let mut gaps =
            others.filter_map(|other| Some(epoch_base(other)?.abs_diff(epoch_base(member)?)));
        gaps.any(|gap| gap < ManagerSettings::EPOCH_RANGE)
    }

    /// Trouble with the lender is an answer, so that the home does not blame this router.
    pub(crate) async fn pass_to_lender(&self, mut call: LoanCall) -> LoanReply {
        let Ok(lender) = self.member(&call.lender) else { return LoanReply::Lost };
        let controls = self.controls();
        let is_evacuated = controls.of(&lender.name).service == Service::Evacuated;
        let is_held = controls.hold_failover && !is_evacuated;
        if self.state_of(lender).0 == SubclusterState::Lost && !is_held {
            return LoanReply::Lost;
        }
        if let LoanStep::Update(wishes) = &mut call.step {
            wishes.recalled = is_evacuated;
            // The home's last survey may be older than the rules or the labels.
            if !self.may_run(&wishes.queue, lender) {
                wishes.asks.clear();
            }
        }
        lender.call::<Lend>(call).await.unwrap_or_else(|error| LoanReply::Away(error.message))
    }
}

fn epoch_base(member: &Member) -> Option<u32> {
    member.contact().status.epoch_base
}
