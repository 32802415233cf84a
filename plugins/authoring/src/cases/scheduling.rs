//! Asks a scheduling plugin about a scene, with the calls and tie-breaks that the scheduler uses.

use std::cmp::Ordering;

use anyhow::{Result, ensure};
use creel_policy::scheduling::{Key, Row, SchedulingPolicy};
use serde::Deserialize;

use super::same;
use super::scene::{LEAF, Scene};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Choices {
    queues: Option<Vec<String>>,
    apps: Option<Vec<String>>,
    node: Option<String>,
    victims: Option<Vec<String>>,
}

type Policy = dyn SchedulingPolicy + 'static;

pub(super) fn check(policy: &mut Policy, scene: &Scene, expect: &Choices) -> Result<()> {
    let Choices { queues, apps, node, victims } = expect;
    ensure!(
        queues.is_some() || apps.is_some() || node.is_some() || victims.is_some(),
        "the case expects nothing; write expect.queues, .apps, .node or .victims"
    );
    policy.describe_queues(&scene.queue_facts())?;
    if policy.interests(LEAF).reads_apps {
        policy.describe_apps(&scene.app_facts())?;
    }
    if let Some(expected) = queues {
        let names = || scene.queues.iter().map(|queue| &queue.name);
        let keys = keys(policy, scene, &scene.queue_rows())?;
        same(expected, &in_order(names(), keys.iter().zip(names())))?;
    }
    if let Some(expected) = apps {
        let arrivals = scene.apps.iter().map(|app| app.submitted);
        let keys = keys(policy, scene, &scene.app_rows())?;
        same(
            expected,
            &in_order(scene.apps.iter().map(|app| &app.name), keys.iter().zip(arrivals)),
        )?;
    }
    if let Some(expected) = node {
        same(expected, &best_node(policy, scene)?)?;
    }
    if let Some(expected) = victims {
        same(expected, &victims_in_order(policy, scene)?)?;
    }
    Ok(())
}

fn keys(policy: &mut Policy, scene: &Scene, rows: &[Row]) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    policy.keys(scene.now, rows, &mut keys)?;
    Ok(keys)
}

fn best_node(policy: &mut Policy, scene: &Scene) -> Result<String> {
    ensure!(policy.interests(LEAF).scores_nodes, "the plugin's interests lack `scores_nodes`");
    ensure!(!scene.nodes.is_empty(), "to expect a node, write given.nodes");
    let mut scores = Vec::new();
    policy.describe_nodes(&scene.node_facts())?;
    policy.score_nodes(scene.now, &scene.ask_row()?, &scene.node_rows(), &mut scores)?;
    Ok(in_order(scene.nodes.iter().map(|node| &node.host), scores).remove(0))
}

fn victims_in_order(policy: &mut Policy, scene: &Scene) -> Result<Vec<String>> {
    ensure!(policy.interests(LEAF).scores_victims, "the plugin's interests lack `scores_victims`");
    let mut scores = Vec::new();
    policy.score_victims(scene.now, LEAF, &scene.victim_rows()?, &mut scores)?;
    Ok(in_order(scene.containers.iter().map(|container| &container.name), scores))
}

/// Smallest key first, and the earlier on a tie. The host has refused any NaN.
fn in_order<'a, K: PartialOrd>(
    names: impl Iterator<Item = &'a String>,
    keys: impl IntoIterator<Item = K>,
) -> Vec<String> {
    let mut keyed: Vec<_> = keys.into_iter().zip(names).collect();
    keyed.sort_by(|(a, _), (b, _)| a.partial_cmp(b).unwrap_or(Ordering::Equal));
    keyed.into_iter().map(|(_, name)| name.clone()).collect()
}
