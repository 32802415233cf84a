//! What apps really use, added up from their nodes' measurements.
//!
//! Nodes repeat each container's running totals, even to a restarted manager. So a container's
//! totals go into its app's record only when it ends, and are never counted twice.

use std::collections::BTreeMap;

use creel_model::{AppUsage, Consumption, ContainerId, NodeId, NodeUsage, Resource, Utilisation};
use serde::{Deserialize, Serialize};

use super::Manager;
use super::app::App;

/// The part that is stored with an app.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Measured {
    pub(super) granted: u64,
    ended: Totals,
    master: Peak,
    others: Option<Peak>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Peak {
    used: Utilisation,
    size: Resource,
}

impl Peak {
    fn raise(&mut self, used: Utilisation, size: &Resource) {
        self.used = self.used.max_each(used);
        self.size = std::mem::take(&mut self.size).max_each(size);
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Totals {
    memory_mb_millis: u64,
    cpu_millis: u64,
}

impl Totals {
    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            memory_mb_millis: operation(self.memory_mb_millis, other.memory_mb_millis),
            cpu_millis: operation(self.cpu_millis, other.cpu_millis),
        }
    }
}

/// The totals of an app's live containers.
#[derive(Default)]
pub(super) struct Meters {
    each: BTreeMap<ContainerId, Totals>,
    sum: Totals,
}

impl App {
    fn meter(&mut self, id: ContainerId, size: &Resource, consumed: Consumption) {
        let Consumption { memory_mb_millis, cpu_millis, peak: used } = consumed;
        let Meters { each, sum } = &mut self.meters;
        let totals = each.entry(id).or_default();
        let growth = Totals { memory_mb_millis, cpu_millis }.combine(*totals, u64::saturating_sub);
        *totals = totals.combine(growth, u64::saturating_add);
        *sum = sum.combine(growth, u64::saturating_add);

        let peak = match self.is_master(id) {
            true => &mut self.record.measured.master,
            false => self.record.measured.others.get_or_insert_default(),
        };
        peak.raise(used, size);
    }

    pub(super) fn close_meter(&mut self, id: ContainerId) {
        let Some(totals) = self.meters.each.remove(&id) else { return };
        self.meters.sum = self.meters.sum.combine(totals, u64::saturating_sub);
        let ended = &mut self.record.measured.ended;
        *ended = ended.combine(totals, u64::saturating_add);
    }

    /// By its containers in this subcluster. The peak leaves the master out.
    pub(super) fn consumed(&self) -> Consumption {
        let Measured { ended, others, .. } = &self.record.measured;
        let Totals { memory_mb_millis, cpu_millis } =
            ended.combine(self.meters.sum, u64::saturating_add);
        let peak = others.as_ref().map(|peak| peak.used).unwrap_or_default();
        Consumption { memory_mb_millis, cpu_millis, peak }
    }

    /// A lender measures what is used, and the home knows the sizes.
    pub(super) fn note_borrowed_peak(&mut self, used: Utilisation, size: &Resource) {
        self.record.measured.others.get_or_insert_default().raise(used, size);
    }

    /// The fields of its usage that come from measurements.
    pub(super) fn measured_usage(&self, held: usize) -> AppUsage {
        let Measured { granted, master, others, .. } = &self.record.measured;
        let everywhere = self.record.loans.values().map(|it| it.consumed).chain([self.consumed()]);
        let totals = everywhere.fold(Totals::default(), |sum, it| {
            let Consumption { memory_mb_millis, cpu_millis, .. } = it;
            sum.combine(Totals { memory_mb_millis, cpu_millis }, u64::saturating_add)
        });
        let peak = others.as_ref().unwrap_or(master);
        AppUsage {
            measured_memory_mb_seconds: totals.memory_mb_millis / 1000,
            measured_cpu_millis: totals.cpu_millis,
            peak_memory_mb: peak.used.memory_mb,
            peak_millicores: peak.used.millicores,
            largest_container: peak.size.clone(),
            // A restart loses the grants made since the record was last saved.
            granted_containers: (*granted).max(held as u64),
            ..AppUsage::default()
        }
    }
}

impl Manager {
    /// Comes before the rest of a heartbeat, which may end the containers that it measures.
    pub(super) fn meter(&mut self, id: &NodeId, usage: NodeUsage) {
        let Some(node) = self.nodes.get_mut(id) else { return };
        let now_used = (usage.containers, usage.machine);
        if (node.utilisation, node.machine_utilisation) != now_used {
            (node.utilisation, node.machine_utilisation) = now_used;
            self.publisher.node_changed(id);
        }
        for (container, consumed) in usage.consumed {
            if let Some(live) = self.containers.get(container).filter(|it| it.grant.node == *id)
                && let Some(app) = self.apps.get_mut(&container.app())
            {
                app.meter(container, &live.grant.size, consumed);
            }
        }
    }
}
