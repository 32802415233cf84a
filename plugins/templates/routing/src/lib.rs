//! An app tagged `site=NAME` prefers that subcluster. Others go where there is most room.

use creel_sdk::App;
use creel_sdk::routing::{Routing, Subcluster, best_first};

/// The fields are the `[settings]` of plugin.toml.
#[derive(serde::Deserialize)]
struct Policy {
    /// Subclusters that take only the apps that ask for them.
    #[serde(default)]
    reserved: Vec<String>,
}

impl Routing for Policy {
    fn rank(&mut self, _now: u64, app: &App, subclusters: &[Subcluster]) -> Vec<String> {
        // The smallest key goes first, and `None` rules a subcluster out.
        best_first(app, subclusters, |subcluster| {
            let wanted = app.tag("site") == Some(&subcluster.name);
            let open = wanted || !self.reserved.contains(&subcluster.name);
            open.then(|| (!wanted, subcluster.load(), subcluster.draw(&app.id)))
        })
    }
}

creel_sdk::export_routing!(Policy);
