//! Who a caller is, and what they may do.
//!
//! A daemon puts a [`Guard`] around its RPC methods and its HTTP routes. For each request the guard
//! finds the rule in `table`, asks `decision` whether the caller meets it, and writes the audit
//! line. What has no rule is refused. Handlers check no permissions of their own, except between a
//! token and the thing that it names.

mod calls;
mod decision;
mod http;
mod keyring;
mod party;
mod policy;
mod proxy_users;
mod records;
mod screen;
mod table;

use std::sync::Arc;

pub use async_trait::async_trait;
pub use http::{LogPasses, Refusal, TOKEN_HEADER, Visitor};
pub use keyring::Keyring;
pub use policy::Policy;
use proxy_users::ProxyUsers;
pub use records::{NoRecords, Ownership, Records, queue_administrators};
pub use table::credentials_for;

/// The log target under which a guard lists what it was put around, at the level `debug`.
const INVENTORY: &str = "inventory";

/// The decision point.
#[derive(Clone)]
pub struct Guard {
    policy: Arc<Policy>,
    records: Arc<dyn Records>,
}

impl Guard {
    pub fn new(policy: Arc<Policy>, records: Arc<dyn Records>) -> Self {
        Self { policy, records }
    }
}
