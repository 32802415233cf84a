use creel_model::{Ask, AttemptId, ErrorKind, Location, Time, YarnError};
use creel_queues::Setting;
use smallvec::SmallVec;

use super::vetting::invalid;
use crate::Scheduler;
use crate::state::{AppIx, Change, PartitionIx, Quantity, Request, RequestKey};

/// Requests, by priority and id, that one app may have outstanding.
const MAX_REQUESTS: usize = 200_000;
/// Hosts and racks that one request, or one blacklist, may name.
const MAX_PLACES: usize = 200_000;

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

        let largest = self.largest_allowed(&terms);
        for (ask, &partition) in asks.iter().zip(&partitions) {
            let size = self.container_size(&ask.size, largest);
            let key = RequestKey::Task { priority: ask.priority, id: ask.request_id };
            self.edit_request(app, key, |request| apply(request, ask, partition, size));
            self.notice_ignored_vcores(ask);
        }
        self.update_blacklist(app, blacklist_additions, blacklist_removals);
        Ok(())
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
        if self.apps[app].requests[position].is_spent() {
            self.apps[app].requests.remove(position);
        }
        let kept = if same { count } else { 0 };
        let more = i64::from(new_count) - i64::from(kept);
        self.book_inline(app, new_partition, Change::ask(new_size, more));
        if count > kept {
            self.book(app, partition, -Change::ask(size, count.into()));
        }
    }
}

/// `at` is what [`Scheduler::vet`] made of the row.
#[inline(always)]
pub(super) fn apply(request: &mut Request, ask: &Ask, at: Option<PartitionIx>, size: Quantity) {
    if ask.location != Location::Any {
        return request.set_place(ask);
    }
    (request.count, request.anywhere) = (ask.count, ask.relax_locality);
    if let Some(at) = at {
        (request.partition, request.size) = (at, size);
    }
}
