//! The queue model, and the files that it is read from.
#![allow(dead_code, unused_imports)]

mod findings;
mod load;
mod model;
mod native;
mod placement;
mod settings;

pub use findings::{LoadError, did_you_mean};
pub use load::{Loaded, Properties, QueueSettings, load_file, load_text};
pub use model::{
    Acl, Amount, Amounts, AppCounts, AppLimit, AutoCreation, Calculator, CapacityPreemption,
    Ceiling, CreationStyle, Dialect, Entitlement, FairPreemption, Locality, Order, Partition,
    Preemption, PriorityAcl, Queue, QueueConfig, SchedulerKind, Starvation, State,
};
pub use placement::{Action, Applicant, Fallback, Matcher, Placed, QueueView, Rule};
pub use settings::Setting;
