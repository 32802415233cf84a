//! Divides apps among subclusters in proportion to fixed weights.

use std::collections::BTreeMap;

use creel_sdk::App;
use creel_sdk::routing::{Routing, Subcluster, best_first};
use serde::Deserialize;

#[derive(Deserialize)]
struct Weighted {
    /// A subcluster that is not listed, or has weight 0, gets no apps.
    weights: BTreeMap<String, Weight>,
}

#[derive(Deserialize)]
#[serde(try_from = "f64")]
struct Weight(f64);

impl TryFrom<f64> for Weight {
    type Error = &'static str;

    fn try_from(weight: f64) -> Result<Self, Self::Error> {
        if weight >= 0.0 { Ok(Self(weight)) } else { Err("a weight cannot be negative") }
    }
}

impl Routing for Weighted {
    fn rank(&mut self, _: u64, app: &App, subclusters: &[Subcluster]) -> Vec<String> {
        best_first(app, subclusters, |subcluster| {
            let Weight(weight) = *self.weights.get(&subcluster.name)?;
            // Of exponential variables, each is the smallest in proportion to its rate.
            (weight > 0.0).then(|| -subcluster.draw(&app.id).ln() / weight)
        })
    }
}

creel_sdk::export_routing!(Weighted);
