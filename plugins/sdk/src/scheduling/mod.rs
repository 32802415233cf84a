//! Order queues and apps, and choose nodes and preemption victims.
//!
//! The host owns limits and shares, and offers only what it would allow anyway, so no answer can
//! break a limit. Times are in milliseconds.

mod cluster;
mod exports;
mod orders;
mod policy;
mod rows;

pub use cluster::Cluster;
pub use orders::key_by;
pub use policy::Scheduling;
pub use rows::{AskRow, Interests, Key, NodeRow, Row, Share, VictimRow};

pub use crate::bindings::scheduling::exports::creel::plugin::scheduling::{
    AppFacts, NodeFacts, Ordering, QueueFacts,
};

impl AppFacts {
    /// The value of a tag written `key=value`.
    pub fn tag(&self, key: &str) -> Option<&str> {
        crate::app::tag_value(&self.tags, key)
    }
}
