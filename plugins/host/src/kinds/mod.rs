//! Each trait of `creel-policy`, served by a sandbox. Replies are checked here, so that callers
//! can trust them.

mod admission;
mod application;
mod group_mapping;
mod routing;
mod scheduling;

pub(crate) use admission::Admission;
use creel_policy::FaultKind;
pub(crate) use group_mapping::GroupMapping;
pub(crate) use routing::Routing;
pub(crate) use scheduling::Scheduling;

use crate::limits::MAX_NAME_BYTES;

fn invalid_reply(what_it_did: impl Into<String>) -> wasmtime::Error {
    FaultKind::InvalidReply.because(what_it_did).into()
}

/// Checks that each of `names` could name a queue, a tag or a group.
fn check_names<'a>(
    what: &str,
    names: impl IntoIterator<Item = &'a String>,
) -> wasmtime::Result<()> {
    let unfit = |name: &&String| {
        name.trim().is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control)
    };
    match names.into_iter().find(unfit) {
        Some(name) => Err(invalid_reply(format!("gave {name:?}, which cannot name a {what}"))),
        None => Ok(()),
    }
}
