//! The NodeManager: it localises and launches containers, reports them, and serves their logs.
//!
//! `lifecycle` decides, `shell` acts, and the `supervisor` process owns the containers.

mod access;
mod accounts;
mod cgroup;
mod clerk;
mod daemon;
#[doc(hidden)]
pub mod fence;
mod folders;
mod health;
mod launch;
mod ledger;
mod lifecycle;
mod localise;
mod logs;
mod machine;
mod metrics;
mod rest;
mod rpc;
mod scratch;
mod services;
mod shell;
mod supervision;
mod supervisor;
mod survey;
mod tracker;
mod viewers;

pub use daemon::run;
pub use folders::is_plain;
pub use supervisor::{stop_containers, supervise};
pub use survey::Survey;
