//! Where each queue's apps may run.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use creel_queues::lineage;
use serde::Deserialize;

use crate::by_queue::check_paths;

/// Rules can name a subcluster as if it had this label.
pub(crate) const NAME_LABEL: &str = "subcluster";

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Federation {
    pub span: bool,
    /// Guarantees and maxima are the federation's, and not each subcluster's.
    pub global_queues: bool,
    /// Apps that have not started move to where there is room.
    pub rebalance: bool,
    #[serde(with = "humantime_serde")]
    pub rebalance_after: Duration,
    /// By queue path.
    queues: BTreeMap<String, QueueRules>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct QueueRules {
    /// A subcluster must match every one of these labels,
    only: BTreeMap<String, Values>,
    /// and none of these.
    never: BTreeMap<String, Values>,
    span: Option<bool>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a label's value in quotes, or a list of them")]
enum Values {
    One(String),
    Any(Vec<String>),
}

impl Default for Federation {
    fn default() -> Self {
        Self {
            span: false,
            global_queues: false,
            rebalance: true,
            rebalance_after: Duration::from_secs(10),
            queues: BTreeMap::new(),
        }
    }
}

impl Federation {
    /// Whether the containers of an app in `queue` may run in several subclusters.
    pub fn spans(&self, queue: &str) -> bool {
        lineage(queue).find_map(|path| self.queues.get(path)?.span).unwrap_or(self.span)
    }

    /// The queue whose rule keeps `queue` out of a subcluster: itself or an ancestor.
    pub fn barring<'a>(
        &self,
        queue: &'a str,
        subcluster: &str,
        labels: &BTreeMap<String, String>,
    ) -> Option<&'a str> {
        let bars = |rules: &QueueRules| !rules.allow(subcluster, labels);
        lineage(queue).find(|path| self.queues.get(*path).is_some_and(bars))
    }

    /// The queues whose rules keep them, and all below them, out of a subcluster.
    pub fn barred(&self, subcluster: &str, labels: &BTreeMap<String, String>) -> BTreeSet<String> {
        let barred = self.queues.iter().filter(|(_, rules)| !rules.allow(subcluster, labels));
        barred.map(|(path, _)| path.clone()).collect()
    }

    pub fn validate(&self) -> Result<()> {
        for (path, rules) in &self.queues {
            for (label, values) in &rules.only {
                ensure!(
                    !values.all().is_empty(),
                    "`federation.queues.{path:?}.only` lists no value of {label:?}, so no \
                     subcluster could match; list one, or leave the label out"
                );
            }
        }
        check_paths("federation.queues", &self.queues)
    }
}

impl QueueRules {
    fn allow(&self, subcluster: &str, labels: &BTreeMap<String, String>) -> bool {
        let matches = |(label, values): (&String, &Values)| {
            let own = match label.as_str() {
                NAME_LABEL => Some(subcluster),
                _ => labels.get(label).map(String::as_str),
            };
            values.all().iter().any(|value| Some(value.as_str()) == own)
        };
        self.only.iter().all(matches) && !self.never.iter().any(matches)
    }
}

impl Values {
    fn all(&self) -> &[String] {
        match self {
            Self::One(value) => std::slice::from_ref(value),
            Self::Any(values) => values,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: &str = r#"
        [queues."root.eu"]
        only = { region = ["de", "fr"] }
        span = true
        [queues."root.eu.ml"]
        only = { hardware = "gpu" }
        never = { subcluster = "lab" }
    "#;

    #[test]
    fn the_rules_of_a_queue_and_of_its_ancestors_all_hold() {
        let federation: Federation = toml::from_str(RULES).unwrap();
        let barring = |queue, name, labels: &[(&str, &str)]| {
            let labels = labels.iter().map(|(key, value)| (key.to_string(), value.to_string()));
            federation.barring(queue, name, &labels.collect())
        };
        let fitting = [("region", "fr"), ("hardware", "gpu")];
        assert_eq!(barring("root.eu.ml.x", "paris", &fitting), None);
        assert_eq!(barring("root.eu.ml.x", "lab", &fitting), Some("root.eu.ml"));
        assert_eq!(barring("root.eu.ml", "paris", &fitting[..1]), Some("root.eu.ml"));
        assert_eq!(barring("root.eu.ml", "ohio", &fitting[1..]), Some("root.eu"));
        assert_eq!(barring("root.europe", "ohio", &[]), None);
        assert!(federation.spans("root.eu.ml") && !federation.spans("root.us"));
    }
}
