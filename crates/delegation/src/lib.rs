//! Delegation tokens: those that Creel issues, and those that apps bring.
//!
//! Both live in the store of whoever clients talk to: the routers, or a manager on its own.

mod calls;
mod census;
mod custody;
mod issuer;
#[cfg(test)]
mod tests;

use creel_model::{ErrorKind, YarnError};
use creel_store::{Format, StoreError};

pub use crate::calls::{Tokens, add_delegation_calls};
pub use crate::custody::{Apps, Custodian};
pub use crate::issuer::Delegations;

/// What this crate stores.
pub const FORMATS: [Format; 2] = [Format::of::<custody::Custody>(), Format::of::<issuer::Issued>()];

type Result<T> = std::result::Result<T, YarnError>;

/// Lost races for one record before the caller is told to come back.
const MOST_TRIES: usize = 20;

/// Whatever is wrong with the store, the caller should try again.
fn unavailable(error: StoreError) -> YarnError {
    ErrorKind::Unavailable.because(error.to_string())
}
