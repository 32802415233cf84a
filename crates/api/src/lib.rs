//! Creel's own interfaces, beside YARN's: the router's HTTP API, and the calls that a router
//! makes to its members.

mod app_ids;
mod client;
pub mod client_settings;
pub mod cost;
pub mod federation;
pub mod history;
pub mod listings;
pub mod member;
pub mod monitoring;
mod node_calls;
pub mod overview;
mod queue_tree;
mod scheduler_address;
pub mod search;
pub mod span;
mod spreadsheet;
pub mod up_file;
pub mod views;

pub use app_ids::{AppIds, id_is_taken};
pub use client::{
    Api, USER_HEADER, Untrusted, current_user, http_client, http_client_for, http_client_from,
};
pub use node_calls::{NodeAdmin, add_node_calls};
pub use queue_tree::{find_queue, merge_queues, merge_totals, queue_info};
pub use scheduler_address::{scheduler_address, scheduler_variable};

/// The type of the apps that `creel run` submits.
pub const BATCH_APP_TYPE: &str = "CREEL";
