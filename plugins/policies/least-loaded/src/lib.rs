//! Sends an app to the subcluster with the least load. Those with about the same load take turns,
//! so that a burst spreads out before any report can show it.

use creel_sdk::App;
use creel_sdk::routing::{Routing, Subcluster, best_first};

/// Loads within one step of the lowest count as the lowest, and so on upwards.
const LOAD_STEP: f64 = 0.1;

#[derive(Default)]
struct LeastLoaded {
    /// The subclusters chosen so far, the latest last.
    turns: Vec<String>,
}

impl Routing for LeastLoaded {
    fn rank(&mut self, _: u64, app: &App, subclusters: &[Subcluster]) -> Vec<String> {
        let lowest = subclusters.iter().map(Subcluster::load).fold(f64::INFINITY, f64::min);
        let ranked = best_first(app, subclusters, |subcluster| {
            let steps = ((subcluster.load() - lowest) / LOAD_STEP) as u64;
            let last_turn = self.turns.iter().position(|name| *name == subcluster.name);
            // The draw keeps freshly started routers from all choosing alike.
            Some((steps, last_turn, subcluster.draw(&app.id)))
        });
        if let Some(chosen) = ranked.first() {
            self.turns.retain(|name| name != chosen);
            self.turns.push(chosen.clone());
        }
        ranked
    }
}

creel_sdk::no_settings!(LeastLoaded);
creel_sdk::export_routing!(LeastLoaded);
