//! The four decisions that Creel leaves to a policy, as plain traits and types.
//! Nothing here knows of WebAssembly: `creel-plugin-host` implements the traits.

mod admission;
mod app;
mod config;
mod fault;
mod group_mapping;
mod routing;
pub mod scheduling;
mod size;

pub use admission::{AdmissionPolicy, AdmissionRequest, Amendment, Verdict};
pub use app::App;
pub use config::{Capabilities, HttpService, LdapDirectory, PluginConfig};
pub use fault::{Fault, FaultKind};
pub use group_mapping::{GroupMappingPolicy, GroupRequest};
pub use routing::{QueueStanding, RoutingPolicy, RoutingRequest, Subcluster};
pub use size::Size;
