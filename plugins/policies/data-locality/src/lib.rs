//! Sends an app to the subcluster nearest its files, and otherwise to the least loaded.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use creel_sdk::App;
use creel_sdk::routing::{Routing, Subcluster, best_first};
use serde::Deserialize;

#[derive(Deserialize)]
struct DataLocality {
    /// For each subcluster, the hosts and HDFS name services that are near it.
    hosts: BTreeMap<String, Vec<String>>,
}

impl Routing for DataLocality {
    fn rank(&mut self, _: u64, app: &App, subclusters: &[Subcluster]) -> Vec<String> {
        let holds_a_file =
            |near: &&String| app.file_hosts.iter().any(|host| host.eq_ignore_ascii_case(near));
        best_first(app, subclusters, |subcluster| {
            let near = self.hosts.get(&subcluster.name).into_iter().flatten();
            let hosts = near.filter(holds_a_file).count();
            Some((Reverse(hosts), subcluster.load(), subcluster.draw(&app.id)))
        })
    }
}

creel_sdk::export_routing!(DataLocality);
