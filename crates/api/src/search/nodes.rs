//! A page of nodes.

use std::collections::{BTreeMap, BTreeSet};

use creel_model::{NodeId, NodeReport, NodeState, YarnError};
use creel_protocol::native_method;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cursor, Page, text};

native_method!(pub FindNodes: NodeSearch => FoundNodes);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NodeSearch {
    /// In the id, the rack or the label.
    pub text: String,
    /// None means all.
    pub states: BTreeSet<NodeState>,
    pub order: NodeSort,
    pub after: Option<Cursor<NodeId>>,
    pub limit: usize,
}

/// By id, or by what containers hold, the most first.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NodeSort {
    #[default]
    Name,
    Memory,
    Containers,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FoundNodes {
    pub page: Page<NodeId, NodeReport>,
    /// Of all that have the text, in any state.
    pub counts: BTreeMap<NodeState, u64>,
}

impl NodeSearch {
    pub fn in_states(states: BTreeSet<NodeState>) -> Self {
        Self { text: String::new(), states, order: NodeSort::Name, after: None, limit: usize::MAX }
    }

    pub fn run<'a>(
        &self,
        nodes: impl Iterator<Item = &'a NodeReport>,
    ) -> Result<FoundNodes, YarnError> {
        let pattern = text::pattern(&self.text)?;
        let has_text = |node: &&NodeReport| {
            pattern.as_ref().is_none_or(|pattern| {
                let id = node.id.to_string();
                [&id, &node.rack].into_iter().chain(&node.label).any(|it| pattern.is_match(it))
            })
        };
        let (mut found, mut counts) = (Vec::new(), BTreeMap::new());
        for node in nodes.filter(has_text) {
            *counts.entry(node.state).or_default() += 1;
            let weight = match self.order {
                NodeSort::Name => 0,
                NodeSort::Memory => node.used.memory_mb,
                NodeSort::Containers => node.containers.into(),
            };
            let cursor = Cursor::new(weight, node.id.clone());
            let in_state = self.states.is_empty() || self.states.contains(&node.state);
            if in_state && Some(&cursor) > self.after.as_ref() {
                found.push((cursor, node));
            }
        }
        Ok(FoundNodes { page: Page::of(found, self.limit, []).map(NodeReport::clone), counts })
    }
}
