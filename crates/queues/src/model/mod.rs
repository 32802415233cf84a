//! A queue configuration with every default and inheritance resolved.

mod access;
mod amounts;
mod cluster;
mod entitlement;
mod live;
mod queue;

pub use access::{Acl, PriorityAcl};
pub use amounts::{Amount, Amounts, Ceiling};
pub use cluster::{
    Calculator, CapacityPreemption, Dialect, FairPreemption, Locality, Preemption, QueueConfig,
    SchedulerKind,
};
pub use entitlement::{Entitlement, FixedShares};
pub use live::{Lane, LiveQueue, LiveQueues, LiveUser};
pub use queue::{
    AppCounts, AppLimit, AutoCreation, CreationStyle, Order, Partition, Queue, Starvation, State,
    lineage,
};
