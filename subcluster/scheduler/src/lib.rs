//! Divides a cluster among queues and apps, as YARN's capacity, fair and FIFO schedulers do.
//!
//! [`Scheduler`] is a state machine with no I/O, clock or threads. Tell it what changed, then call
//! [`Scheduler::schedule`], and call that again at [`Scheduler::next_wakeup`].
//!
//! - `state` is the data: nodes by free space, the queue tree, apps and their requests.
//! - `intake` checks each input and enters it in the books.
//! - `limits` has YARN's formulas, and the gate that an app passes before it may start.
//! - `placement` keeps apps in their policy's order, and finds nodes for the first in line.
//! - `preemption` takes containers back, and `why` explains a wait.
//!
//! A placement scans nothing. Only what could use free space is in an ordered index, and whatever
//! fails to use it steps aside until the cause changes.

mod api;
mod audit;
mod intake;
mod limits;
mod live;
mod placement;
mod preemption;
mod report;
mod scheduler;
mod state;
mod why;

pub use api::{Admitted, AppSpec, Decision, Grant, Locality, NodeSpec};
pub use scheduler::Scheduler;
