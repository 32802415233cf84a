//! The vocabulary that every part of Creel shares. No I/O, and no wire types.

mod blob;
mod container;
mod division;
mod error;
mod ids;
mod launch;
mod master;
mod membership;
mod protection;
mod report;
mod resource;
mod size;
mod submission;
mod text;
mod time;
mod totals;
mod tracker;
mod update;
mod usage;
mod version;
mod web;

pub use blob::Blob;
pub use container::{Ask, Container, ContainerState, ContainerStatus, ExitStatus, Location, Token};
pub use division::{Bounds, Load, Part, Parts, QueueLoad};
pub use error::{ErrorKind, YarnError};
pub use ids::{AppId, AttemptId, ContainerId, NodeId, ParseIdError};
pub use launch::{LaunchContext, LocalResource, ResourceKind, ResourceUrl, Visibility};
pub use master::{Allocate, Allocation, MasterExit, MasterRegistration, MasterWelcome, NodeToken};
pub use membership::{Decommission, NewSize, NodeOrder, Relabelling, SubclusterKind};
pub use protection::Protection;
pub use report::{
    AppFilter, AppReport, AppState, AppUsage, AttemptReport, AttemptState, ClusterMetrics,
    ContainerReport, Explanation, FinalStatus, MasterPlace, NodeReport, NodeState, Preemptions,
    QueueReport, QueueState,
};
pub use resource::Resource;
pub use size::Mebibytes;
pub use submission::{NewApp, PassedOn, Submission};
pub use text::abridge;
pub use time::Time;
pub use totals::QueueTotals;
pub use tracker::{
    Heartbeat, HeartbeatReply, MasterKey, NodeAction, NodeHealth, NodeRegistration, NodeWelcome,
    RecoveredContainer,
};
pub use update::{SignalCommand, UpdateError, UpdateKind, UpdateRequest, UpdatedContainer};
pub use usage::{Consumption, NodeUsage, Utilisation};
pub use version::{VERSION, are_neighbours, check_version};
pub use web::{link_with_tls, web_url};
