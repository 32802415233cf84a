//! Many subclusters as one: their membership, their queues, and their clients' settings.

mod client_settings;
mod membership;
mod queues;

use creel_api::views::Why;
use creel_model::AppId;

use crate::harness::{Federation, Run, eventually};

/// The message of `creel why`, once it gives `reason`.
#[track_caller]
fn why_when(federation: &Federation, app: AppId, reason: &str) -> String {
    eventually(&format!("{app} to wait for {reason}"), || {
        let why: Why = federation.json(&["why", &app.to_string()]);
        (why.explanation.reason == reason).then_some(why.explanation.message)
    })
}

/// `creel subcluster` with `args`.
#[track_caller]
fn order(federation: &Federation, args: &[&str]) {
    federation.creel(&["subcluster"]).args(args).run().success();
}
