//! Cluster-wide properties, which mostly live in `yarn-site.xml`, and Hadoop's defaults.

use creel_model::Resource;

use super::reader::Reader;
use super::{FAIR_FILE_PROPERTY, Properties, values};
use crate::draft::{Draft, Section, Value};
use crate::findings::Findings;
use crate::settings::{Row, allocation_name, capacity_key};
use crate::{Acl, Amounts, SchedulerKind, Setting};

pub(super) const SCHEDULER_CLASS: &str = "yarn.resourcemanager.scheduler.class";
const MONITOR_POLICIES: &str = "yarn.resourcemanager.scheduler.monitor.policies";
const OBSERVE_ONLY: &str = "yarn.resourcemanager.monitor.capacity.preemption.observe_only";

/// The scheduler that `yarn-site.xml` chooses.
pub(crate) fn scheduler_of(site: &Properties, findings: &mut Findings) -> SchedulerKind {
    let (mut draft, origin) = (Draft::default(), site.origin_of(SCHEDULER_CLASS));
    let class = site.get(SCHEDULER_CLASS);
    if let Some(word) =
        class.and_then(|it| values::read(Setting::Scheduler, &it, &origin, findings))
    {
        draft.cluster.imply(Setting::Scheduler, word);
    }
    draft.scheduler()
}

/// Supplies Hadoop's defaults where Creel's differ.
pub(super) fn imply_defaults(cluster: &mut Section, scheduler: SchedulerKind, has_site: bool) {
    let size = |memory_mb, vcores| Value::Amounts(Amounts::from(&Resource::new(memory_mb, vcores)));
    cluster.imply(Setting::Scheduler, Value::Text(scheduler.name().into()));
    cluster.imply(Setting::MinimumAllocation, size(1024, 1));
    cluster.imply(Setting::MaximumAllocation, size(8192, 4));
    if scheduler == SchedulerKind::Fifo {
        return cluster.imply(Setting::Calculator, Value::Text("memory".into()));
    }
    cluster.imply(Setting::MaximumPriority, Value::Number(0.0));
    // Without a `yarn-site.xml` to say otherwise, an ACL is taken at its word.
    if has_site {
        cluster.imply(Setting::EnforceAcls, Value::Flag(false));
    }
    if scheduler == SchedulerKind::Fair {
        cluster.imply(Setting::AllocationStep, size(1024, 1));
        cluster.imply(Setting::AmShare, Value::Number(0.5));
        cluster.imply(Setting::UserAsDefaultQueue, Value::Flag(true));
        cluster.imply(Setting::AllowUndeclaredQueues, Value::Flag(true));
    } else {
        cluster.imply(Setting::Calculator, Value::Text("memory".into()));
        cluster.imply(Setting::ClusterApps, Value::Number(10_000.0));
        cluster.imply(Setting::LegacyQueueMode, Value::Flag(true));
        cluster.imply(Setting::AmShare, Value::Number(0.1));
        cluster.imply(Setting::UserLimitFactor, Value::Number(1.0));
    }
}

pub(super) fn imply_root_defaults(root: &mut Section, scheduler: SchedulerKind) {
    if scheduler != SchedulerKind::Fifo {
        root.imply(Setting::Administrators, Value::Acl(Acl::Everyone));
    }
    if scheduler == SchedulerKind::Fair {
        root.imply(Setting::Parent, Value::Flag(true));
    }
}

impl Reader<'_> {
    pub(super) fn cluster(&mut self, cluster: &mut Section) {
        for row in Row::ALL {
            match row.hadoop(self.scheduler).map_or("", |names| names.cluster) {
                "" => {}
                // The others are elements of the allocation file.
                name if self.scheduler == SchedulerKind::Fair && !name.starts_with("yarn.") => {}
                name => self.copy(row, &capacity_key(name), cluster),
            }
        }
        self.allocations(cluster);
        self.scheduler_class();
        if self.scheduler == SchedulerKind::Capacity {
            self.monitors(cluster);
            // Hadoop takes 0 here to mean "unset".
            cluster.entries.retain(|(setting, _), entry| {
                *setting != Setting::MaxApps || entry.value != Value::Number(0.0)
            });
        }
    }

    fn allocations(&mut self, cluster: &mut Section) {
        let mut resources = vec![Resource::MEMORY.to_owned(), Resource::VCORES.to_owned()];
        resources.extend_from_slice(cluster.get(Setting::ResourceTypes).map_or(&[], Value::names));
        let mut bounds =
            vec![(Setting::MinimumAllocation, "minimum"), (Setting::MaximumAllocation, "maximum")];
        if self.scheduler == SchedulerKind::Fair {
            bounds.push((Setting::AllocationStep, "increment"));
        }
        for (setting, bound) in bounds {
            for resource in &resources {
                let by_type = format!("yarn.resource-types.{resource}.{bound}-allocation");
                for name in allocation_name(setting, resource).into_iter().chain([by_type]) {
                    self.copy_amount(setting, resource, &name, cluster);
                }
            }
        }
    }

    fn scheduler_class(&mut self) {
        if self.scheduler == SchedulerKind::Fair {
            self.take(FAIR_FILE_PROPERTY);
        }
        if let Some((_, origin)) = self.take(SCHEDULER_CLASS)
            && scheduler_of(self.properties, self.findings) != self.scheduler
        {
            let chosen = self.scheduler.name();
            self.findings
                .warn(&origin, format!("has no effect: the queues are for the {chosen} scheduler"));
        }
    }

    /// The monitor switch turns preemption on only if a monitor that preempts is listed.
    fn monitors(&mut self, cluster: &mut Section) {
        let policies = self.take(MONITOR_POLICIES);
        if let Some((_, origin)) =
            policies.filter(|(list, _)| !list.contains("ProportionalCapacityPreemptionPolicy"))
        {
            cluster.set(Setting::Preemption, "", Value::Flag(false), &origin);
        }
        if let Some((true, origin)) = self.switch(OBSERVE_ONLY) {
            self.findings.warn(
                &origin,
                "turns preemption off; Creel does not log what it would have preempted",
            );
            cluster.set(Setting::Preemption, "", Value::Flag(false), &origin);
        }
    }
}
