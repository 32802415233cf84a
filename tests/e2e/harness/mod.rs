//! Real processes in a temporary folder, which are all ended when a test is.

mod checkout;
mod clients;
mod federation;
mod hdfs;
mod http;
mod java;
mod job;
mod kdc;
mod network;
mod object_server;
mod ports;
mod processes;
mod relay;
mod resources;
mod sandbox;
mod stock;
mod turns;
mod wait;

pub use checkout::in_checkout;
pub use clients::{Clients, Spark};
pub use federation::Federation;
pub use hdfs::Hdfs;
pub use http::{get, metric};
pub use java::{QUICK_JVM, compile, hadoop_home, hadoop_jars, site_xml, tool};
pub use job::{Job, Output, Run};
pub use kdc::{Kdc, REALM};
pub use network::on_its_own_network;
pub use object_server::ObjectServer;
pub use ports::reserve;
pub use processes::{
    cgroup_text, cgroups_of, is_alive, is_frozen, is_named, parent_of, peak_mib, private_mib,
    signal,
};
pub use relay::Relay;
pub use resources::{resource_at, resource_of};
pub use sandbox::Sandbox;
pub use stock::Stock;
pub use turns::{Turn, heavy_turn};
pub use wait::{eventually, wait_until};

/// Asserts that a text holds each of some phrases.
macro_rules! assert_mentions {
    ($text:expr, $($phrase:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(
            let phrase = $phrase.to_string();
            assert!(text.contains(&phrase), "expected {phrase:?} in:\n{text}");
        )+
    }};
}
pub(crate) use assert_mentions;

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}
