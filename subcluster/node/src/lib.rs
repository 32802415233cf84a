//! The NodeManager: it localises and launches containers, reports them, and serves their logs.
//!
//! `lifecycle` decides, `shell` acts, and the `supervisor` process owns the containers.

mod access;
mod accounts;
mod clerk;
mod daemon;
#[doc(hidden)]
pub mod fence;
mod folders;
mod launch;
mod ledger;
mod lifecycle;
mod localise;
mod logs;
mod metrics;
mod rpc;
mod services;
mod shell;
mod supervisor;
mod tracker;

pub use daemon::run;
pub use supervisor::{stop_containers, supervise};
