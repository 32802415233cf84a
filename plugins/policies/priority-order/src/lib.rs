//! Fills subclusters in a fixed order, and spills to the next when one is full.

use creel_sdk::App;
use creel_sdk::routing::{Routing, Subcluster, best_first};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct PriorityOrder {
    /// A subcluster that is not listed gets no apps.
    order: Vec<String>,
    /// The load at which a subcluster counts as full; 1 if unset.
    spill_at: Option<f64>,
}

impl Routing for PriorityOrder {
    fn rank(&mut self, _: u64, app: &App, subclusters: &[Subcluster]) -> Vec<String> {
        best_first(app, subclusters, |subcluster| {
            let place = self.order.iter().position(|name| *name == subcluster.name)?;
            let overload =
                Some(subcluster.load()).filter(|load| *load >= self.spill_at.unwrap_or(1.0));
            Some((overload, place))
        })
    }
}

creel_sdk::export_routing!(PriorityOrder);
