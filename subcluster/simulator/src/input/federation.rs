//! A scenario's subclusters, the router's settings, and outages.

use std::collections::BTreeMap;
use std::ops::Range;

use anyhow::Result;
use creel_config::{Failover, Federation};
use creel_model::Time;
use serde::Deserialize;
use toml::Spanned;

use super::Source;
use super::apps::Span;

const MAX_SUBCLUSTERS: usize = 128;

/// Subclusters are known by their place in `subclusters`.
pub(crate) struct Layout {
    pub(crate) subclusters: Vec<Subcluster>,
    pub(crate) outages: Vec<Outage>,
    pub(crate) federation: Federation,
    pub(crate) failover: Failover,
}

pub(crate) struct Subcluster {
    pub(crate) name: String,
    pub(crate) labels: BTreeMap<String, String>,
    /// By their place in the scenario.
    pub(crate) nodes: Vec<usize>,
}

pub(crate) struct Outage {
    pub(crate) subcluster: usize,
    pub(crate) from: Time,
    /// `None` if it never returns.
    pub(crate) until: Option<Time>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [subclusters.NAME] table")]
pub(super) struct SubclusterEntry {
    labels: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[outages]] table")]
pub(super) struct OutageEntry {
    subcluster: String,
    at: Span,
    duration: Option<Span>,
}

/// The nodes of one `[[nodes]]` table.
pub(super) struct NodeGroup {
    pub(super) offset: usize,
    pub(super) subcluster: Option<String>,
    pub(super) nodes: Range<usize>,
}

/// The parts of a scenario file that describe a federation.
pub(super) struct Tables {
    pub(super) subclusters: BTreeMap<String, SubclusterEntry>,
    pub(super) outages: Vec<Spanned<OutageEntry>>,
    pub(super) federation: Option<Federation>,
    pub(super) failover: Option<Failover>,
}

impl Layout {
    /// `None` for a scenario of one cluster.
    pub(super) fn read(
        source: &Source,
        tables: Tables,
        groups: &[NodeGroup],
    ) -> Result<Option<Self>> {
        let Tables { subclusters: described, outages, federation, failover } = tables;
        let is_federated = groups.iter().any(|group| group.subcluster.is_some())
            || !(described.is_empty() && outages.is_empty())
            || federation.is_some()
            || failover.is_some();
        if !is_federated {
            return Ok(None);
        }
        let mut layout = Self {
            subclusters: subclusters(source, groups)?,
            outages: Vec::new(),
            federation: federation.unwrap_or_default(),
            failover: failover.unwrap_or_default(),
        };
        let near = |word: &str| source.text.find(word).unwrap_or_default();
        layout
            .federation
            .validate()
            .map_err(|bad| source.error_at(near("[federation"), bad.to_string()))?;
        layout
            .failover
            .validate()
            .map_err(|bad| source.error_at(near("[failover"), bad.to_string()))?;
        for (name, entry) in described {
            let found = layout.find(&name).map_err(|bad| source.error_at(near(&name), bad))?;
            layout.subclusters[found].labels = entry.labels;
        }
        for entry in outages {
            let added = layout.add_outage(entry.get_ref());
            added.map_err(|bad| source.error_at(entry.span().start, bad))?;
        }
        Ok(Some(layout))
    }

    pub(crate) fn find(&self, name: &str) -> Result<usize, String> {
        self.subclusters.iter().position(|it| it.name == name).ok_or_else(|| {
            let example = &self.subclusters[0].name;
            format!("no [[nodes]] are in subcluster {name:?}; name one that has some, such as {example:?}")
        })
    }

    fn add_outage(
        &mut self,
        OutageEntry { subcluster: name, at, duration }: &OutageEntry,
    ) -> Result<(), String> {
        let (subcluster, from) = (self.find(name)?, Time(0) + at.0);
        let until = duration.map(|duration| from + duration.0);
        let overlaps = |other: &Outage| {
            other.subcluster == subcluster
                && until.is_none_or(|until| other.from <= until)
                && other.until.is_none_or(|end| from <= end)
        };
        if self.outages.iter().any(overlaps) {
            return Err(format!("this meets another outage of {name}; make them one"));
        }
        self.outages.push(Outage { subcluster, from, until });
        Ok(())
    }
}

fn subclusters(source: &Source, groups: &[NodeGroup]) -> Result<Vec<Subcluster>> {
    let unplaced = "in a federation every node is in a subcluster; add [[nodes]] with a line \
                    such as subcluster = \"east\"";
    let mut nodes = BTreeMap::<&String, Vec<usize>>::new();
    for group in groups {
        let name =
            group.subcluster.as_ref().ok_or_else(|| source.error_at(group.offset, unplaced))?;
        nodes.entry(name).or_default().extend(group.nodes.clone());
        if nodes.len() > MAX_SUBCLUSTERS {
            let problem = format!("this makes more than {MAX_SUBCLUSTERS} subclusters; join some");
            return Err(source.error_at(group.offset, problem));
        }
    }
    if nodes.is_empty() {
        return Err(source.error_on(1, unplaced));
    }
    let subcluster = |(name, nodes): (&String, _)| Subcluster {
        name: name.clone(),
        labels: BTreeMap::new(),
        nodes,
    };
    Ok(nodes.into_iter().map(subcluster).collect())
}
