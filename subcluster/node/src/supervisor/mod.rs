//! The supervisor: a small process that owns a node's containers, so that they and their exit
//! codes outlive the daemon.
//!
//! ```text
//! daemon ── socket ── supervisor ─┬─ keeper ── a container's processes
//!                                 └─ keeper ── another's
//! ```

mod clock;
mod containers;
mod enclosure;
mod keeper;
mod limits;
mod link;
mod meter;
mod peer;
mod server;
mod signals;
mod succession;
mod tree;
mod wire;

use std::path::Path;

pub(crate) use clock::since_boot;
pub(crate) use limits::Limits;
pub use link::stop_containers;
pub(crate) use link::{Link, Reports};
pub(crate) use meter::Reading;
pub(crate) use wire::{Launch, Order, Report, Stop};

/// Supervises the containers of the node whose data folder is `dir`, until nothing needs it.
///
/// It forks, so the process must have no other thread.
pub fn supervise(dir: &Path) -> anyhow::Result<()> {
    let Some(supervisor) = server::Supervisor::open(dir)? else {
        return Ok(());
    };
    match supervisor.serve()? {
        server::Outcome::Done => Ok(()),
        server::Outcome::Forked(keeper) => std::process::exit(keeper.keep()),
    }
}
