//! Localisation: bringing a container's files onto the node.

mod archive;
mod cache;
mod fetch;

pub(crate) use cache::{Cache, CacheKey, Pin};
