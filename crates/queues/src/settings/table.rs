use serde::{Deserialize, Serialize};

use super::Kind::{self, Acl, Bound, Flag, Millis, Names, Seconds, Share, Size, Text, Word};
use super::Range;
use crate::SchedulerKind;

const INT_MAX: f64 = i32::MAX as f64;
const NUMBER: Kind = Kind::Number(Range::ANY);
const FACTOR: Kind = Kind::Number(Range { optional: true, ..Range::ANY });
const COUNT: Kind = Kind::Number(Range { high: INT_MAX, whole: true, ..Range::ANY });
const LIMIT: Kind =
    Kind::Number(Range { high: INT_MAX, whole: true, optional: true, ..Range::ANY });
const RANK: Kind = Kind::Number(Range { low: -INT_MAX, high: INT_MAX, whole: true, ..Range::ANY });
const DEPTH: Kind = Kind::Number(Range { low: 1.0, high: 8.0, whole: true, ..Range::ANY });
const PERCENT: Kind = Kind::Number(Range { high: 100.0, ..Range::ANY });
const FRACTION: Kind = Kind::Number(Range { high: 1.0, fraction: true, ..Range::ANY });
const RATIO: Kind = Kind::Number(Range { optional: true, fraction: true, ..Range::ANY });
const ORDER: Kind = Word(&["fifo", "fair", "drf", "utilization", "priority-utilization"]);

/// Where a setting may be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Cluster,
    Queue,
    Leaf,
    Parent,
}

/// One setting in every format. In a Hadoop name, `{}` stands for a label or a user, and a name
/// that starts with `yarn.` is whole; any other capacity name follows `yarn.scheduler.capacity.`,
/// and any other fair name is an element of the allocation file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Row {
    pub(crate) setting: Setting,
    pub(crate) key: &'static str,
    pub(crate) kind: Kind,
    pub(crate) level: Level,
    /// Whether the setting holds one value for each label or user.
    pub(crate) keyed: bool,
    /// Whether a queue's setting may also be given once for the whole cluster.
    pub(crate) has_default: bool,
    pub(crate) capacity: Option<HadoopNames>,
    pub(crate) fair: Option<HadoopNames>,
}

/// An empty name is one that Hadoop lacks, or that its reader treats apart.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HadoopNames {
    pub(crate) cluster: &'static str,
    pub(crate) queue: &'static str,
}

impl Row {
    const fn new(setting: Setting, key: &'static str, level: Level, kind: Kind) -> Self {
        Self {
            setting,
            key,
            kind,
            level,
            keyed: false,
            has_default: false,
            capacity: None,
            fair: None,
        }
    }

    const fn names(&self, name: &'static str) -> Option<HadoopNames> {
        Some(match self.level {
            Level::Cluster => HadoopNames { cluster: name, queue: "" },
            _ => HadoopNames { cluster: "", queue: name },
        })
    }

    const fn capacity(self, name: &'static str) -> Self {
        Self { capacity: self.names(name), ..self }
    }

    const fn fair(self, name: &'static str) -> Self {
        Self { fair: self.names(name), ..self }
    }

    const fn both(self, name: &'static str) -> Self {
        self.capacity(name).fair(name)
    }

    const fn keyed(self) -> Self {
        Self { keyed: true, ..self }
    }

    /// Gives the cluster-wide default's names.
    const fn default(mut self, capacity: &'static str, fair: &'static str) -> Self {
        if let Some(names) = &mut self.capacity {
            names.cluster = capacity;
        }
        if let Some(names) = &mut self.fair {
            names.cluster = fair;
        }
        Self { has_default: true, ..self }
    }

    /// `None` if that scheduler has no such setting.
    pub(crate) fn hadoop(&self, scheduler: SchedulerKind) -> Option<HadoopNames> {
        match scheduler {
            SchedulerKind::Capacity => self.capacity,
            SchedulerKind::Fair => self.fair,
            SchedulerKind::Fifo => self.capacity.filter(|_| FIFO_SETTINGS.contains(&self.setting)),
        }
    }
}

const FIFO_SETTINGS: &[Setting] = {
    use Setting::*;
    &[
        Scheduler,
        Calculator,
        ResourceTypes,
        MinimumAllocation,
        AllocationStep,
        MaximumAllocation,
        MaximumPriority,
        ClusterAdministrators,
    ]
};

macro_rules! settings {
    ($($setting:ident $key:literal $level:ident $kind:expr, $(.$method:ident($($argument:expr),*))*;)*) => {
        /// A setting, whatever format it is written in. See [`crate::QueueConfig::setting_name`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Setting { $($setting),* }

        impl Row {
            pub(crate) const ALL: &[Row] =
                &[$(Row::new(Setting::$setting, $key, Level::$level, $kind)$(.$method($($argument),*))*),*];
        }
    };
}

settings! {
    Scheduler "scheduler" Cluster Word(&["capacity", "fair", "fifo"]), .both("");
    Calculator "calculator" Cluster Word(&["memory", "dominant"]), .capacity("resource-calculator");
    ResourceTypes "resource-types" Cluster Names, .both("yarn.resource-types");
    MinimumAllocation "minimum-allocation" Cluster Size, .both("");
    AllocationStep "allocation-step" Cluster Size, .both("");
    MaximumAllocation "maximum-allocation" Queue Size,
        .capacity("maximum-allocation").fair("maxContainerAllocation").default("", "");
    MaximumPriority "maximum-priority" Cluster RANK, .both("yarn.cluster.max-application-priority");
    ClusterApps "max-cluster-apps" Cluster LIMIT, .capacity("maximum-applications");
    MaxRunningAppsPerUser "max-running-apps-per-user" Cluster LIMIT,
        .capacity("user.max-parallel-apps").fair("userMaxAppsDefault");
    MaxRunningAppsByUser "max-running-apps-by-user" Cluster LIMIT,
        .capacity("user.{}.max-parallel-apps").fair("").keyed();
    SharedLabels "shared-labels" Cluster Names, .capacity("");
    LegacyQueueMode "legacy-queue-mode" Cluster Flag, .capacity("legacy-queue-mode.enabled");
    EnforceAcls "enforce-acls" Cluster Flag, .both("yarn.acl.enable");
    ClusterAdministrators "cluster-administrators" Cluster Acl, .both("");

    NodeLocalityDelay "node-locality-delay" Cluster LIMIT, .capacity("node-locality-delay");
    RackLocalityDelay "rack-locality-additional-delay" Cluster LIMIT,
        .capacity("rack-locality-additional-delay");
    RackLocalityReset "rack-locality-full-reset" Cluster Flag, .capacity("rack-locality-full-reset");
    NodeLocalityThreshold "node-locality-threshold" Cluster RATIO,
        .fair("yarn.scheduler.fair.locality.threshold.node");
    RackLocalityThreshold "rack-locality-threshold" Cluster RATIO,
        .fair("yarn.scheduler.fair.locality.threshold.rack");

    Preemption "preemption" Cluster Flag,
        .capacity("yarn.resourcemanager.scheduler.monitor.enable")
        .fair("yarn.scheduler.fair.preemption");
    PreemptionWait "preemption-wait-before-kill" Cluster Millis,
        .capacity("yarn.resourcemanager.monitor.capacity.preemption.max_wait_before_kill")
        .fair("yarn.scheduler.fair.waitTimeBeforeKill");
    PreemptionInterval "preemption-interval" Cluster Millis,
        .capacity("yarn.resourcemanager.monitor.capacity.preemption.monitoring_interval");
    PreemptionRoundLimit "preemption-round-limit" Cluster FRACTION,
        .capacity("yarn.resourcemanager.monitor.capacity.preemption.total_preemption_per_round");
    PreemptionDeadZone "preemption-dead-zone" Cluster NUMBER,
        .capacity("yarn.resourcemanager.monitor.capacity.preemption.max_ignored_over_capacity");
    PreemptionTerminationFactor "preemption-termination-factor" Cluster FRACTION,
        .capacity("yarn.resourcemanager.monitor.capacity.preemption.natural_termination_factor");
    PreemptionBalance "preemption-balance" Cluster Flag,
        .capacity("yarn.resourcemanager.monitor.capacity.preemption.preemption-to-balance-queue-after-satisfied.enabled");
    PreemptionBalanceWait "preemption-balance-wait" Cluster Millis,
        .capacity("yarn.resourcemanager.monitor.capacity.preemption.preemption-to-balance-queue-after-satisfied.max-wait-before-kill");
    PreemptionThreshold "preemption-utilization-threshold" Cluster FRACTION,
        .fair("yarn.scheduler.fair.preemption.cluster-utilization-threshold");

    PlacementOverrides "placement-overrides" Cluster Flag, .capacity("queue-mappings-override.enable");
    UserAsDefaultQueue "user-as-default-queue" Cluster Flag,
        .fair("yarn.scheduler.fair.user-as-default-queue");
    AllowUndeclaredQueues "allow-undeclared-queues" Cluster Flag,
        .fair("yarn.scheduler.fair.allow-undeclared-pools");
    Placement "placement" Cluster Kind::Rules, .both("");

    Parent "parent" Queue Flag, .fair("");
    State "state" Queue Word(&["running", "stopped"]), .capacity("state").fair("");
    Capacity "capacity" Queue Share, .capacity("capacity");
    Weight "weight" Queue NUMBER, .capacity("").fair("weight");
    Minimum "minimum" Queue Size, .fair("minResources");
    Maximum "maximum" Queue Bound,
        .capacity("maximum-capacity").fair("maxResources").default("", "queueMaxResourcesDefault");
    AllowZeroSum "allow-zero-capacity-sum" Parent Flag, .capacity("allow-zero-capacity-sum");
    Order "order" Queue ORDER,
        .capacity("ordering-policy").fair("schedulingPolicy").default("", "defaultQueueSchedulingPolicy");
    SizeBasedWeight "size-based-weight" Leaf Flag,
        .capacity("ordering-policy.fair.enable-size-based-weight").fair("")
        .default("", "yarn.scheduler.fair.sizebasedweight");
    Priority "priority" Queue RANK, .capacity("priority");
    AmShare "am-share" Leaf RATIO,
        .capacity("maximum-am-resource-percent").fair("maxAMShare")
        .default("maximum-am-resource-percent", "queueMaxAMShareDefault");
    UserLimitFactor "user-limit-factor" Leaf FACTOR,
        .capacity("user-limit-factor").default("user-limit-factor", "");
    MinimumUserLimitPercent "minimum-user-limit-percent" Leaf PERCENT,
        .capacity("minimum-user-limit-percent").default("minimum-user-limit-percent", "");
    UserWeight "user-weights" Queue NUMBER, .capacity("user-settings.{}.weight").keyed();
    MaxApps "max-apps" Leaf LIMIT,
        .capacity("maximum-applications").default("global-queue-max-application", "");
    MaxRunningApps "max-running-apps" Queue LIMIT,
        .capacity("max-parallel-apps").fair("maxRunningApps")
        .default("max-parallel-apps", "queueMaxAppsDefault");
    DefaultAppPriority "default-app-priority" Leaf RANK, .capacity("default-application-priority");
    DefaultLifetime "default-lifetime" Queue Seconds, .capacity("default-application-lifetime");
    MaximumLifetime "maximum-lifetime" Queue Seconds, .capacity("maximum-application-lifetime");

    Labels "labels" Queue Names, .capacity("accessible-node-labels");
    DefaultLabel "default-label" Queue Text, .capacity("default-node-label-expression");
    LabelCapacity "label-capacity" Queue Share, .capacity("accessible-node-labels.{}.capacity").keyed();
    LabelMaximum "label-maximum" Queue Bound,
        .capacity("accessible-node-labels.{}.maximum-capacity").keyed();
    LabelAmShare "label-am-share" Leaf RATIO,
        .capacity("accessible-node-labels.{}.maximum-am-resource-percent").keyed();

    Preemptable "preemptable" Queue Flag, .capacity("disable_preemption").fair("allowPreemptionFrom");
    MinShareTimeout "min-share-timeout" Queue Seconds,
        .fair("minSharePreemptionTimeout").default("", "defaultMinSharePreemptionTimeout");
    FairShareTimeout "fair-share-timeout" Queue Seconds,
        .fair("fairSharePreemptionTimeout").default("", "defaultFairSharePreemptionTimeout");
    FairShareThreshold "fair-share-threshold" Queue FRACTION,
        .fair("fairSharePreemptionThreshold").default("", "defaultFairSharePreemptionThreshold");

    Submitters "submitters" Queue Acl, .capacity("acl_submit_applications").fair("aclSubmitApps");
    Administrators "administrators" Queue Acl, .capacity("acl_administer_queue").fair("aclAdministerApps");
    PriorityAcls "priority-acls" Leaf Kind::PriorityAcls, .capacity("acl_application_max_priority");

    AutoCreate "auto-create" Queue Word(&["flexible", "legacy", "legacy-strict"]), .capacity("");
    AutoCreateDepth "auto-create-depth" Parent DEPTH,
        .capacity("auto-queue-creation-v2.maximum-queue-depth")
        .default("auto-queue-creation-v2.maximum-queue-depth", "");
    MaxCreatedQueues "max-created-queues" Parent COUNT, .both("");
    IdleExpiry "idle-expiry" Queue Seconds,
        .both("").default("auto-queue-creation-v2.queue-expiration-time", "");
}

impl Setting {
    pub(crate) fn row(self) -> &'static Row {
        &Row::ALL[self as usize]
    }
}
