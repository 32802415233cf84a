//! The queue model, and the files that it is read from.
//!
//! The readers in `hadoop` and `native` turn each format into a `draft`. `resolve` applies
//! defaults and inheritance, checks the result, and yields a [`QueueConfig`]. `settings` is the
//! one list of what can be set, and under which names.

mod draft;
mod findings;
mod hadoop;
mod load;
mod model;
mod native;
mod placement;
mod resolve;
mod settings;
mod source;

pub use findings::{LoadError, did_you_mean};
pub use hadoop::{Hosts, Properties, is_scheduler_property, read_hosts};
pub use load::{FileKind, Imported, Loaded, QueueSettings, load_file, load_text};
pub use model::{
    Acl, Amount, Amounts, AppCounts, AppLimit, AutoCreation, Calculator, CapacityPreemption,
    Ceiling, CreationStyle, Dialect, Entitlement, FairPreemption, FixedShares, Lane, LiveQueue,
    LiveQueues, LiveUser, Locality, Order, Partition, Preemption, PriorityAcl, Queue, QueueConfig,
    SchedulerKind, Starvation, State, lineage,
};
pub use placement::{Action, Applicant, Fallback, Matcher, Placed, QueueView, Rule};
pub use settings::Setting;
