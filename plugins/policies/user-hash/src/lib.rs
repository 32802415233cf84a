//! Keeps each user's apps in one subcluster, where their files are already cached.

use creel_sdk::App;
use creel_sdk::routing::{Routing, Subcluster, best_first};

#[derive(Default)]
struct UserHash;

impl Routing for UserHash {
    fn rank(&mut self, _: u64, app: &App, subclusters: &[Subcluster]) -> Vec<String> {
        best_first(app, subclusters, |subcluster| Some(subcluster.draw(&app.user)))
    }
}

creel_sdk::no_settings!(UserHash);
creel_sdk::export_routing!(UserHash);
