//! Creel's own interfaces, beside YARN's: the router's HTTP API, and the calls that a router
//! makes to its members.

mod app_ids;
mod client;
pub mod federation;
pub mod history;
pub mod member;
pub mod monitoring;
mod node_calls;
mod queue_tree;
pub mod up_file;
pub mod views;

pub use app_ids::AppIds;
pub use client::{Api, USER_HEADER, current_user, http_client, http_client_from};
pub use node_calls::{NodeAdmin, add_node_calls};
pub use queue_tree::{find_queue, queue_info};
