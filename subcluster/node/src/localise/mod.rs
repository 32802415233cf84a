//! Localisation: bringing a container's files onto the node.

mod archive;
mod cache;
mod fetch;
mod localiser;
mod source;
mod tally;

pub(crate) use cache::{CacheKey, Pin};
pub(crate) use localiser::{Localiser, Want, outage_in};
