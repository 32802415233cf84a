//! Earliest deadline first within each queue, and latest deadline first when preempting.
//!
//! An app's deadline is a tag such as `deadline=30m`, counted from its submission, or the end of
//! its lifetime, whichever comes first.

use creel_sdk::scheduling::{AppFacts, Cluster, Interests, Key, Row, Scheduling, VictimRow};

#[derive(Default)]
struct Deadline;

fn due(app: &AppFacts) -> f64 {
    let allowed = app.tag("deadline").and_then(|text| humantime::parse_duration(text).ok());
    let tagged = allowed.map(|span| app.submitted + span.as_millis() as f64);
    tagged.into_iter().chain(app.deadline).fold(f64::INFINITY, f64::min)
}

impl Scheduling for Deadline {
    fn interests(&self) -> Interests {
        Interests { reads_apps: true, scores_victims: true, ..Interests::default() }
    }

    fn key(&mut self, cluster: &Cluster, row: &Row) -> Key {
        let configured @ [first, second, _] = cluster.configured_key(row);
        if row.is_app { [due(cluster.app(row.id)), first, second] } else { configured }
    }

    fn score_victim(&mut self, cluster: &Cluster, _: u32, victim: &VictimRow) -> f64 {
        -due(cluster.app(victim.app))
    }
}

creel_sdk::no_settings!(Deadline);
creel_sdk::export_scheduling!(Deadline);
