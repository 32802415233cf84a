//! Who a caller is, and what they may do.

mod keyring;
mod proxy_users;

pub use keyring::Keyring;
pub use proxy_users::ProxyUsers;
