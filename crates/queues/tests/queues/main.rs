//! Queue files in, queues and messages out.

mod access;
mod capacity;
mod fair;
mod files;
mod import;
mod mistakes;
mod names;
mod native;
mod placement;
mod properties;
mod shares;
