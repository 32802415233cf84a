//! Plugins in a running daemon.
//!
//! A daemon runs the built-in defaults, under the plugins of its `creel.toml`, under the
//! [`Release`]s that an administrator has deployed. The [`Gate`] holds the kinds that meet a
//! submission, and [`Scheduling`] the kind that a scheduler consults. Both compile a release on
//! the side, and swap it in between two decisions.

pub mod api;
mod gate;
mod journal;
mod loaded;
mod loader;
pub mod member;
mod meters;
mod release;
mod report;
mod roster;
mod scheduling;
mod shelf;

pub use creel_plugin_host::Kind;
use creel_store::Format;
pub use gate::{Gate, Passed};
pub use journal::{Step, Trace};
pub use loader::Loader;
pub use meters::describe_plugins;
pub use release::{Canary, Release, Scope, Stage};
pub use report::{Standing, Tally};
pub use scheduling::Scheduling;
pub use shelf::{Chunk, Shelf};

/// What this crate stores.
pub const FORMATS: [Format; 3] =
    [Format::of::<member::Rollout>(), Format::of::<Chunk>(), Format::of::<shelf::Label>()];

/// Runs `work` off the async workers.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(done) => done,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is stopping, and will drop this task too.
        Err(_) => std::future::pending().await,
    }
}
