//! How the bundled routing policies divide many apps.

use creel_model::Resource;
use creel_policy::{RoutingRequest, Subcluster};

use crate::bundled;

/// The first choice for each of 3,000 apps, each from a user of its own, among idle subclusters.
fn choices(name: &str, config: &str, subclusters: &[&str]) -> Vec<String> {
    let mut policy = bundled(name, config).unwrap().routing().unwrap();
    let idle = |name: &&str| Subcluster {
        name: name.to_string(),
        nodes: 1,
        capacity: Resource::new(8192, 8),
        ..Subcluster::default()
    };
    let subclusters = subclusters.iter().map(idle).collect();
    let mut request = RoutingRequest { subclusters, ..RoutingRequest::default() };
    let choose = |number| {
        (request.app.id.sequence, request.app.user) = (number, format!("user{number}"));
        policy.rank(&request).unwrap().remove(0)
    };
    (0..3000).map(choose).collect()
}

fn count(choices: &[String], name: &str) -> usize {
    choices.iter().filter(|choice| *choice == name).count()
}

#[test]
fn least_loaded_takes_idle_subclusters_in_turn() {
    for run in choices("least-loaded", "", &["east", "west", "north"]).windows(3) {
        assert_eq!(["east", "west", "north"].map(|name| count(run, name)), [1, 1, 1]);
    }
}

#[test]
fn weighted_keeps_its_proportions() {
    let weights = "settings.weights = { east = 3, west = 1.0, north = 0 }";
    let choices = choices("weighted", weights, &["east", "west", "north", "south"]);
    let east = count(&choices, "east");
    assert!(east.abs_diff(2250) < 75, "{east}");
    assert_eq!(count(&choices, "west"), 3000 - east);
}

#[test]
fn user_hash_moves_only_the_users_of_a_subcluster_that_leaves() {
    let before = choices("user-hash", "", &["east", "west", "north"]);
    let after = choices("user-hash", "", &["west", "east"]);
    assert!(count(&before, "north").abs_diff(1000) < 80);
    assert!(before.iter().zip(&after).all(|(before, after)| before == after || before == "north"));
}
