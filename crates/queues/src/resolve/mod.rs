//! Turns a draft into a [`QueueConfig`], and finds what is wrong with it.

mod access;
mod capacities;
mod checks;
mod cluster;
mod prune;
mod queue;
mod rules;

pub(crate) use prune::is_for_leaves;

use crate::draft::{Draft, Section};
use crate::findings::Findings;
use crate::{Queue, QueueConfig};

/// Also removes from `draft` what has no effect.
pub(crate) fn resolve(draft: &mut Draft, findings: &mut Findings) -> QueueConfig {
    // A value that could not be read would only be reported again, as a wrong sum.
    let values_are_sound = !findings.has_errors();
    prune::prune(draft, findings);
    let mut config = cluster::resolve(draft);
    config.root = queue::resolve_root(draft, &config);

    let mut checker = Checker { config: &config, cluster: &draft.cluster, findings };
    checker.allocations();
    checker.tree(&draft.root, &config.root, None);
    checker.preemption(&draft.root);
    if values_are_sound {
        checker.capacities(&draft.root);
        checker.rules();
    }
    config
}

/// Compares the resolved queues with the sections that they came from.
struct Checker<'a> {
    config: &'a QueueConfig,
    cluster: &'a Section,
    findings: &'a mut Findings,
}

/// A queue's children and templates, each beside its section.
fn below<'a>(
    section: &'a Section,
    queue: &'a Queue,
) -> impl Iterator<Item = (&'a Section, &'a Queue)> {
    let creation = queue.auto_creation.as_deref();
    let leaf = section.leaf_template.as_deref().zip(creation.map(|it| &it.leaf));
    let parent = section.parent_template.as_deref().zip(creation.and_then(|it| it.parent.as_ref()));
    section.children.values().zip(&queue.children).chain(leaf).chain(parent)
}
