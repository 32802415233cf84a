use std::time::Duration;

use creel_model::{Ask, AttemptId, ErrorKind, Location, Resource, Time, YarnError, abridge};
use creel_queues::{Queue, Setting, did_you_mean};
use smallvec::SmallVec;

use crate::state::{AppIx, Change, PLAIN, PartitionIx, Quantity, Request, RequestKey};
use crate::{AppSpec, Scheduler};

/// Requests, by priority and id, that one app may have outstanding.
const MAX_REQUESTS: usize = 200_000;
/// Hosts and racks that one request, or one blacklist, may name.
const MAX_PLACES: usize = 200_000;
/// How long after a restart the nodes that are back say nothing about those to come.
const REGISTRATION_GRACE: Duration = Duration::from_secs(60);
/// How much of a user's text a refusal repeats.
const MAX_QUOTE: usize = 256;

fn invalid(message: String) -> YarnError {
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
    /// Applies all of an ApplicationMaster's changes, or none.
    pub fn update_asks(
        &mut self,
        attempt: AttemptId,
        asks: &[Ask],
        blacklist_additions: &[String],
        blacklist_removals: &[String],
        now: Time,
    ) -> Result<(), YarnError> {
        let app = self.find_app(attempt.app)?;
        if self.apps[app].attempt.is_none_or(|current| current.id != attempt) {
            return Err(ErrorKind::AttemptNotFound.because(format!("{attempt} is not running")));
        }
        if asks.is_empty() && blacklist_additions.is_empty() && blacklist_removals.is_empty() {
            return Ok(());
        }
        self.hear(now);
        self.check_growth(app, asks, blacklist_additions)?;
        if self.in_grace(app) {
            self.learn_of(asks)?;
        }
        self.settle_limits();
        let terms = self.terms(app);
        let mut partitions = SmallVec::<[_; 8]>::new();
        for ask in asks {
            partitions.push(self.vet(ask, &terms)?);
        }

        let largest = self.largest(&terms);
        for (ask, &partition) in asks.iter().zip(&partitions) {
            let row =
                partition.map(|partition| (partition, self.container_size(&ask.size, largest)));
            let key = RequestKey::Task { priority: ask.priority, id: ask.request_id };
            self.edit_request(app, key, |request| apply(request, ask, row));
            self.notice_ignored_vcores(ask);
        }
        self.update_blacklist(app, blacklist_additions, blacklist_removals);
        Ok(())
    }

    fn in_grace(&self, app: AppIx) -> bool {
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

    /// Takes the asks' word for labels and resources that no node has shown yet.
    pub(super) fn learn_of(&mut self, asks: &[Ask]) -> Result<(), YarnError> {
        let names = self.names.with(asks.iter().flat_map(|ask| ask.size.named.keys()))?;
        self.stale.limits |= names.all() != self.names.all();
        self.set_names(names);
        for label in asks.iter().filter_map(|ask| ask.label.as_deref()) {
            self.partition_for(label.trim())?;
        }
        Ok(())
    }

    fn check_growth(&self, app: AppIx, asks: &[Ask], shunned: &[String]) -> Result<(), YarnError> {
        let app = &self.apps[app];
        let key = |ask: &Ask| RequestKey::Task { priority: ask.priority, id: ask.request_id };
        let additions = || asks.iter().filter(|ask| ask.count > 0);
        let known = |ask: &Ask| app.requests.find(&key(ask));
        let exceeds = |new| app.requests.len() + new > MAX_REQUESTS;
        if exceeds(asks.len()) && exceeds(additions().filter(|it| known(it).is_none()).count()) {
            return Err(invalid(format!(
                "an app has at most {MAX_REQUESTS} requests outstanding; let some share an id"
            )));
        }
        let placed = additions().filter(|ask| ask.location != Location::Any);
        if placed.filter_map(known).any(|request| request.place_count() >= MAX_PLACES)
            || app.blacklist.len() + shunned.len() > MAX_PLACES
        {
            return Err(invalid(format!(
                "a request or a blacklist names at most {MAX_PLACES} hosts and racks"
            )));
        }
        if shunned.iter().any(|name| name == "*") {
            return Err(invalid("* cannot be blacklisted; name hosts or racks".into()));
        }
        Ok(())
    }

    /// The partition of a row that may be granted.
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
        let (asked, largest) = (self.names.quantity(size), self.largest(terms));
        match size.named.is_empty() && (0..PLAIN).all(|place| asked[place] <= largest[place]) {
            true => Ok(()),
            false => self.check_size(size, terms),
        }
    }

    #[inline(always)]
    pub(super) fn container_size(&self, asked: &Resource, largest: Quantity) -> Quantity {
        self.cluster.calculator.normalise(self.names.quantity(asked), largest)
    }

    #[inline(always)]
    pub(super) fn largest(&self, terms: &Terms) -> Quantity {
        terms.configured.min_each(self.largest_node(terms))
    }

    fn largest_node(&self, terms: &Terms) -> Quantity {
        if terms.nodes_known { self.cluster.largest } else { Quantity::UNLIMITED }
    }

    #[cold]
    fn check_size(&self, size: &Resource, terms: &Terms) -> Result<(), YarnError> {
        if let Some(unknown) = size.named.keys().find(|name| !self.names.knows(name)) {
            return Err(invalid(format!(
                "unknown resource {}; this cluster has {}. Give it to a node, or declare it in {}",
                abridge(unknown.clone(), MAX_QUOTE),
                self.names.all().join(", "),
                self.config.setting_name(Setting::ResourceTypes, None, ""),
            )));
        }
        let (asked, of_nodes) = (self.names.quantity(size), self.largest_node(terms));
        let largest = terms.configured.min_each(of_nodes);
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

    pub(super) fn notice_ignored_vcores(&mut self, ask: &Ask) {
        if ask.size.vcores > 1 && !self.counts_vcores() && !self.noticed_vcores {
            self.noticed_vcores = true;
            self.notices.push(format!(
                "An app asked for {} vcores, but only memory is counted, so every container gets \
                 1 vcore; choose the dominant resource calculator in {} to count them",
                ask.size.vcores,
                self.config.setting_name(Setting::Calculator, None, "")
            ));
        }
    }

    #[inline(always)]
    fn update_blacklist(&mut self, app: AppIx, additions: &[String], removals: &[String]) {
        if additions.is_empty() && removals.is_empty() {
            return;
        }
        let blacklist = &mut self.apps[app].blacklist;
        blacklist.extend(additions.iter().cloned());
        for name in removals {
            blacklist.remove(name);
        }
        self.unreserve_app(app);
        self.wake_everywhere(app);
    }

    /// Makes, changes or ends one request, and keeps the books and its reservations in step.
    pub(crate) fn edit_request(
        &mut self,
        app: AppIx,
        key: RequestKey,
        edit: impl FnOnce(&mut Request),
    ) {
        let record = &mut self.apps[app];
        let position = record.requests.open(key, self.now);
        let request = &mut record.requests[position];
        let (partition, size, count) = (request.partition, request.size, request.count);
        edit(request);
        if count == 0 {
            request.unserved_since = self.now;
        }
        let (new_partition, new_size, new_count) = (request.partition, request.size, request.count);
        let same = (partition, size) == (new_partition, new_size);
        if !request.reserved.is_empty() {
            self.trim_reservations(app, position, if same { new_count as usize } else { 0 });
        }
        if new_count == 0 && self.apps[app].requests[position].is_spent() {
            self.apps[app].requests.remove(position);
        }
        let kept = if same { count } else { 0 };
        let more = i64::from(new_count) - i64::from(kept);
        self.book_often(app, new_partition, Change::ask(new_size, more));
        if count > kept {
            self.book(app, partition, -Change::ask(size, count.into()));
        }
    }
}

/// Where and how large the containers of a row for `*` are; `None` for any other row.
pub(super) type Row = Option<(PartitionIx, Quantity)>;

#[inline(always)]
pub(super) fn apply(request: &mut Request, ask: &Ask, row: Row) {
    if ask.location != Location::Any {
        return request.set_place(ask);
    }
    (request.count, request.anywhere) = (ask.count, ask.relax_locality);
    if let Some(row) = row {
        (request.partition, request.size) = row;
    }
}
