//! Creel's own interfaces, beside YARN's: the router's HTTP API, and the calls that a router
//! makes to its members.

mod client;
pub mod member;
pub mod up_file;
pub mod views;

pub use client::{Api, USER_HEADER, current_user, http_client};
