//! Keeping every app in exactly one live home.
//!
//! Any router answers managers (`registry`). One elected router revokes leases and runs errands
//! (`reconciler`). Each of its writes compares versions, so a stale one does no harm.

mod errands;
pub(crate) mod lease;
pub(crate) mod plan;
mod preview;
mod reconciler;
mod registry;
