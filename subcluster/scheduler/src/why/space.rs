//! Waits for nodes, and for space on them.

use creel_model::Explanation;
use creel_queues::{Preemption, Setting};

use super::{Case, advise, explain};
use crate::state::{End, Node, Quantity, QueueIx};

impl Case<'_> {
    /// Such as "node labelled gpu".
    fn node(&self) -> String {
        match self.label() {
            "" if self
                .scheduler
                .cluster
                .partitions
                .iter()
                .skip(1)
                .any(|(_, it)| it.has_nodes()) =>
            {
                "unlabelled node".into()
            }
            "" => "node".into(),
            label => format!("node labelled {label}"),
        }
    }

    fn large_enough(&self) -> impl Iterator<Item = &Node> {
        let nodes = self.scheduler.cluster.large_enough(self.request.partition, self.request.size);
        nodes.map(|(_, node)| node)
    }

    fn with_room(&self) -> impl Iterator<Item = &Node> {
        let (cluster, size) = (&self.scheduler.cluster, self.request.size);
        let nodes =
            cluster.with_room(self.request.partition, size, size.has_named(), End::Emptiest);
        nodes.map(|node| &cluster.nodes[node])
    }

    pub(super) fn no_nodes(&self) -> Option<Explanation> {
        let partition = &self.scheduler.cluster.partitions[self.request.partition];
        let (node, subject) = (self.node(), self.subject());
        let nodes = node.replacen("node", "nodes", 1);
        let message = match (partition.usable_nodes, partition.has_nodes()) {
            (0, false) => format!("The cluster has no {nodes} to run {subject} on. Start one."),
            (0, true) => format!(
                "Every {node} is unhealthy or draining, so none can run {subject}. Mend or add one."
            ),
            _ => return None,
        };
        Some(explain("no-nodes", message))
    }

    pub(super) fn too_large(&self) -> Option<Explanation> {
        let partition = &self.scheduler.cluster.partitions[self.request.partition];
        self.large_enough().next().is_none().then(|| {
            let sizes = partition.models().map(|(capacity, _)| capacity);
            let message = format!(
                "No usable {} could ever hold {}, even if empty: the largest has {}. \
                 Ask for less, or add a larger node.",
                self.node(),
                self.subject(),
                self.scheduler.show(sizes.last().unwrap_or_default()),
            );
            explain("too-large", message)
        })
    }

    /// The app itself rules out every node that is large enough.
    pub(super) fn shunned(&self) -> Option<Explanation> {
        if self.large_enough().any(|node| self.app.accepts(self.request, node).is_some()) {
            return None;
        }
        Some(self.refuses(self.large_enough(), "is large enough"))
    }

    fn refuses<'a>(&self, mut nodes: impl Iterator<Item = &'a Node>, test: &str) -> Explanation {
        let subject = self.subject();
        match nodes.find(|node| self.request.locality_of(node).is_some()) {
            Some(node) => explain(
                "blacklisted",
                format!(
                    "The app has blacklisted every node that {test} for {subject}, such as {}. \
                     Mend what made it do so, or add a node.",
                    node.id.host
                ),
            ),
            None => explain(
                "strict-locality",
                format!(
                    "The app insists on {} for {subject}, and no node there {test}. \
                     Let it relax locality, or make room there.",
                    self.places()
                ),
            ),
        }
    }

    fn places(&self) -> String {
        let places = self.request.places.iter();
        let mut names = places.flat_map(|it| it.hosts.keys().chain(it.racks.keys()));
        let first = names.next().map_or("a place that it has not named", String::as_str);
        let first = creel_model::abridge(first.into(), 256);
        if names.next().is_some() {
            format!("{first} or the other places that it names")
        } else {
            first
        }
    }

    pub(super) fn gang_too_large(&self) -> Option<Explanation> {
        let Self { scheduler, app, request, .. } = *self;
        let masters = app.containers().filter(|(_, it)| it.is_master && app.batch(request) > 1);
        let master = masters.map(|(_, it)| (it.node, it.size)).next();
        let pinned =
            |node, _: &Node| master.filter(|it| it.0 == node).unwrap_or((node, Quantity::ZERO)).1;
        (app.batch(request) > 1 && !scheduler.could_fit(app, request, pinned)).then(|| {
            let message = format!(
                "The cluster could never hold {}: with no other app running, only {} would fit. \
                 Ask for fewer or smaller containers, or add nodes.",
                self.subject(),
                scheduler.slots(app, request, pinned).sum::<f64>(),
            );
            explain("gang-too-large", message)
        })
    }

    pub(super) fn giving_way(&self) -> Option<Explanation> {
        let message = format!(
            "Its ApplicationMaster was stopped to make room for the gang of {}, since neither \
             gang could start beside the other's. It starts again after that gang.",
            self.app.profile.yields_to?
        );
        Some(explain("gang-giving-way", message))
    }

    pub(super) fn no_room(&self) -> Option<Explanation> {
        let Self { scheduler, app, request, .. } = *self;
        let at = request.partition;
        let cramped = scheduler.cramped(app.queue, at, self.need()).is_some();
        let fits = match app.batch(request) {
            1 => self.with_room().next().is_some(),
            _ => scheduler
                .could_fit(app, request, |_, it| if it.is_open() { it.used } else { it.capacity }),
        };
        if fits && !cramped && request.is_asking() {
            return None;
        }
        let usage = &scheduler.tree.queues[QueueIx::ROOT].lanes[at].usage;
        let mut message = format!(
            "No {} has room for {}: {} of {} is in use",
            self.node(),
            self.subject(),
            scheduler.show(usage.allocated()),
            scheduler.show(scheduler.cluster.partitions[at].total),
        );
        if usage.reservations > 0 {
            message += &format!(" and {} is reserved", scheduler.show(usage.reserved));
        }
        message += &format!(", by {}.", scheduler.holders(QueueIx::ROOT, at));
        if let Some(node) = request.reserved.first() {
            message += &format!(" Node {} is reserved for it.", scheduler.cluster.nodes[*node].id);
        }
        Some(self.advise_preemption(explain("cluster-full", message)))
    }

    fn advise_preemption(&self, mut full: Explanation) -> Explanation {
        let Self { scheduler, leaf, .. } = *self;
        let lane = &leaf.lanes[self.request.partition];
        let after = lane.usage.allocated() + self.need();
        let (owed, due) = match scheduler.is_fair() {
            true => (
                !scheduler.is_below(self.app.queue, self.request.partition, lane.fair_share, after),
                "fair share",
            ),
            false => (scheduler.cluster.calculator.fits(after, lane.guaranteed), "guarantee"),
        };
        let others = scheduler.tree.queues[QueueIx::ROOT].app_count > leaf.app_count;
        if !(owed && others) {
            full.message += " Wait for containers to end, or add nodes.";
            return full;
        }
        full.message += &format!(" Queue {} is below its {due}", leaf.spec.path);
        let name = |setting| scheduler.config.setting_name(setting, Some(&leaf.spec), "");
        let untimed = scheduler.is_fair() && leaf.spec.starvation.fair_share_timeout.is_none();
        if untimed {
            full.message += ", but has no timeout after which to preempt.";
            advise(full, name(Setting::FairShareTimeout), Some(scheduler.spell("\"60s\"", "60")))
        } else if scheduler.config.preemption == Preemption::Off {
            full.message += ", but preemption is off.";
            advise(full, name(Setting::Preemption), Some("true".into()))
        } else {
            full.message += ", and preemption takes space back where its settings allow.";
            full
        }
    }

    pub(super) fn held_for_another(&self) -> Option<Explanation> {
        let (scheduler, at) = (self.scheduler, self.request.partition);
        let mut lineage = scheduler.tree.lineage(self.app.queue);
        let (queue, ahead) = lineage.find_map(|(_, it)| Some((it, it.lanes[at].held_for?)))?;
        let ahead = scheduler.apps.get(ahead).filter(|ahead| ahead.id != self.app.id)?;
        let request = ahead.outstanding().find(|request| request.partition == at)?;
        let message = format!(
            "There is room for {}, but the room left in queue {} is kept for {} of {}, which is \
             ahead of it and needs {} at once. Wait for that to start, or raise this app's priority.",
            self.subject(),
            queue.spec.path,
            ahead.id,
            ahead.owner(),
            scheduler.show(request.size * f64::from(ahead.batch(request))),
        );
        Some(explain("held-for-another", message))
    }

    pub(super) fn locality(&self) -> Option<Explanation> {
        if self.app.batch(self.request) > 1 && !self.request.anywhere {
            return Some(self.refuses(std::iter::empty(), "has room for the rest"));
        }
        if !self.with_room().any(|node| self.app.accepts(self.request, node).is_some()) {
            return Some(self.refuses(self.with_room(), "has room"));
        }
        let since = self.request.places.as_ref()?.waiting_since?;
        let until = since + self.scheduler.locality_delay(self.request, crate::Locality::OffSwitch);
        (self.now < until).then(|| {
            let message = format!(
                "It waits up to {} ms more for room on {} before {} takes another node.",
                (until - self.now).as_millis(),
                self.places(),
                self.subject(),
            );
            explain("locality-wait", message)
        })
    }
}
