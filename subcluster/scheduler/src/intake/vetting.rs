//! Checks an ask's label and size against its queue and the nodes.

use std::time::Duration;

use creel_model::{Ask, ErrorKind, Location, Resource, YarnError, abridge};
use creel_queues::{Queue, Setting, did_you_mean};

use crate::state::{AppIx, PartitionIx, Quantity};
use crate::{AppSpec, Scheduler};

/// How long after a restart the nodes that are back say nothing about those to come.
const REGISTRATION_GRACE: Duration = Duration::from_secs(60);
/// How much of a user's text a refusal repeats.
const MAX_QUOTE: usize = 256;

pub(super) fn invalid(message: String) -> YarnError {
    ErrorKind::InvalidResourceRequest.because(format!("Invalid resource request: {message}"))
}

/// What bounds the asks of one app.
pub(super) struct Terms<'a> {
    pub(super) queue: &'a Queue,
    pub(super) app: &'a AppSpec,
    /// The queue's bound on a container.
    pub(super) configured: Quantity,
    /// Whether the nodes that are registered can be taken for the whole cluster.
    pub(super) nodes_known: bool,
    /// Whether `app` or `queue`, which are far away in memory, may have a label.
    pub(super) may_be_labelled: bool,
}

impl Terms<'_> {
    pub(super) fn label<'a>(&'a self, ask: &'a Ask) -> &'a str {
        let stated = [&ask.label, &self.app.label, &self.queue.default_label];
        stated.into_iter().find_map(Option::as_deref).unwrap_or_default().trim()
    }
}

impl Scheduler {
    pub(super) fn in_grace(&self, app: AppIx) -> bool {
        let app = &self.apps[app];
        app.has_own_terms
            && app.profile.spec.recovered
            && self.now < app.profile.admitted + REGISTRATION_GRACE
    }

    #[inline(always)]
    pub(super) fn terms(&self, index: AppIx) -> Terms<'_> {
        let app = &self.apps[index];
        let (queue, spec) = (&self.tree.queues[app.queue], &app.profile.spec);
        let nodes_known = self.cluster.nodes.len() > 0 && !self.in_grace(index);
        Terms {
            queue: &queue.spec,
            app: spec,
            configured: queue.largest_container,
            nodes_known,
            may_be_labelled: app.has_own_terms || queue.has_default_label,
        }
    }

    /// Tells the partition of a row for `*` that wants containers.
    #[inline(always)]
    pub(super) fn vet(&self, ask: &Ask, terms: &Terms) -> Result<Option<PartitionIx>, YarnError> {
        if ask.count == 0 {
            return Ok(None);
        }
        if ask.location != Location::Any {
            return match ask.label.as_deref().map(str::trim) {
                None | Some("") => Ok(None),
                Some(_) => Err(invalid(format!(
                    "the row for {} names a label, which only the row for * may",
                    abridge(ask.location.name().into(), MAX_QUOTE)
                ))),
            };
        }
        let partition = match terms.may_be_labelled || ask.label.is_some() {
            true => self.vet_label(terms.label(ask), terms)?,
            false => PartitionIx::UNLABELLED,
        };
        self.vet_size(&ask.size, terms)?;
        Ok(Some(partition))
    }

    pub(super) fn vet_label(&self, label: &str, terms: &Terms) -> Result<PartitionIx, YarnError> {
        let quoted = || abridge(label.into(), MAX_QUOTE);
        let list =
            |labels: Vec<&str>| if labels.is_empty() { "none".into() } else { labels.join(", ") };
        if !terms.queue.may_use_label(label) {
            return Err(invalid(format!(
                "queue {} may not use node label {}; the labels allowed are: {}. Add it to {}",
                terms.queue.path,
                quoted(),
                list(terms.queue.labels.iter().map(String::as_str).collect()),
                self.config.setting_name(Setting::Labels, Some(terms.queue), ""),
            )));
        }
        self.cluster.partition(label).ok_or_else(|| {
            let known = self.labels();
            let known = || known.keys().map(String::as_str);
            invalid(format!(
                "no node has label {}; the cluster's labels are: {}{}",
                quoted(),
                list(known().collect()),
                did_you_mean(label, known())
            ))
        })
    }

    #[inline(always)]
    pub(super) fn vet_size(&self, size: &Resource, terms: &Terms) -> Result<(), YarnError> {
        let (asked, largest) = (self.names.quantity(size), self.largest_allowed(terms));
        let is_settled = size.named.is_empty() && asked.plain_is_within(largest);
        if is_settled { Ok(()) } else { self.vet_each_resource(size, terms) }
    }

    /// The size of the container that answers an ask which has been vetted.
    #[inline(always)]
    pub(super) fn container_size(&self, asked: &Resource, largest: Quantity) -> Quantity {
        self.cluster.calculator.normalise(self.names.quantity(asked), largest)
    }

    #[inline(always)]
    pub(super) fn largest_allowed(&self, terms: &Terms) -> Quantity {
        terms.configured.min_each(self.largest_node(terms))
    }

    fn largest_node(&self, terms: &Terms) -> Quantity {
        if terms.nodes_known { self.cluster.largest } else { Quantity::UNLIMITED }
    }

    #[cold]
    fn vet_each_resource(&self, size: &Resource, terms: &Terms) -> Result<(), YarnError> {
        if let Some(unknown) = size.named.keys().find(|name| !self.names.knows(name)) {
            return Err(invalid(format!(
                "unknown resource {}; this cluster has {}. Give it to a node, or declare it in {}",
                abridge(unknown.clone(), MAX_QUOTE),
                self.names.all().join(", "),
                self.config.setting_name(Setting::ResourceTypes, None, ""),
            )));
        }
        let (asked, of_nodes) = (self.names.quantity(size), self.largest_node(terms));
        let largest = self.largest_allowed(terms);
        let mut places = self.names.all().iter().enumerate();
        let Some((place, resource)) = places.find(|(place, _)| asked[*place] > largest[*place])
        else {
            return Ok(());
        };
        let (configured, own) = (terms.configured[place], Some(terms.queue));
        let is_own = self.config.maximum_allocation.get(resource) != Some(configured as u64);
        let setting = Setting::MaximumAllocation;
        let setting = self.config.setting_name(setting, own.filter(|_| is_own), resource);
        let bounds = [
            configured.is_finite().then(|| format!("{setting} is {configured}")),
            terms.nodes_known.then(|| format!("the largest node has {}", of_nodes[place])),
        ];
        let fixes = [
            (asked[place] > configured).then_some("raise that setting"),
            (asked[place] > of_nodes[place]).then_some("add a larger node"),
        ];
        Err(invalid(format!(
            "{} {resource} is greater than the maximum allowed allocation of {} ({}). \
             Ask for less, or {}",
            asked[place],
            largest[place],
            bounds.into_iter().flatten().collect::<Vec<_>>().join(", and "),
            fixes.into_iter().flatten().collect::<Vec<_>>().join(" and "),
        )))
    }
}
