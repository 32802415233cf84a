use creel_model::{AppId, Ask, AttemptId, ContainerId, ErrorKind, Location, Time, YarnError};
use creel_queues::{Applicant, Placed, Queue, QueueView, Setting};

use super::asks::apply;
use super::vetting::Terms;
use crate::state::{App, AppIx, Attempt, Profile, QueueIx, Request, RequestKey, Stage, UserIx};
use crate::{Admitted, AppSpec, Scheduler};

impl Scheduler {
    /// Places an app in a queue, and checks its user, its queue's room for apps and its
    /// ApplicationMaster's size. It asks for nothing until an attempt starts.
    pub fn admit(&mut self, spec: AppSpec, now: Time) -> Result<Admitted, YarnError> {
        if self.app(spec.id).is_some() {
            return Err(ErrorKind::Refused.because(format!("{} was admitted already", spec.id)));
        }
        self.hear(now);
        if spec.recovered || self.cluster.nodes.len() == 0 {
            self.learn_of(&spec.master_asks)?;
            self.partition_for(spec.label.as_deref().unwrap_or_default().trim())?;
        }
        self.settle_limits();
        let placed = if spec.recovered {
            self.config.restore(&spec.queue, &self.tree)?
        } else {
            let AppSpec { user, groups, queue, name, .. } = &spec;
            self.config.place(Applicant { user, groups, queue, name }, &self.tree)?
        };
        let queue = self.leaf_of(&placed);
        let (priority, lifetime) = if spec.recovered {
            (spec.priority.unwrap_or(queue.default_app_priority), spec.lifetime)
        } else {
            self.check_entry(&placed, &spec)?;
            let priority = self.config.app_priority(queue, &spec.user, &spec.groups, spec.priority);
            (priority?, queue.lifetime(spec.lifetime))
        };
        let master = self.master_request(&spec, queue)?;
        let admitted = Admitted { queue: queue.path.clone(), priority, lifetime };

        spec.master_asks.iter().for_each(|ask| self.notice_ignored_vcores(ask));
        let (id, deadline) = (spec.id, lifetime.map(|lifetime| spec.submitted + lifetime));
        let profile = Profile { spec, admitted: now, deadline, master, yields_to: None };
        let leaf = self.realise(placed);
        let app = self.apps.insert(App::new(profile, priority, leaf, UserIx(0)));
        self.directory.insert(id, app);
        self.gangs.extend(self.apps[app].is_gang.then_some(app));
        self.attach(app, Stage::Idle);
        Ok(admitted)
    }

    /// Forgets the last attempt's asks, and asks for the ApplicationMaster's container unless
    /// that is recovered. Containers that were not released stay with the app.
    pub fn start_attempt(&mut self, id: AttemptId, now: Time) {
        let Ok(app) = self.find_app(id.app) else { return };
        self.hear(now);
        self.forget_attempt(app);
        let record = &mut self.apps[app];
        let own = || record.containers().filter(|(container, _)| container.attempt == id);
        let last_sequence = own().map(|(id, _)| id.sequence()).max();
        let has_master = own().any(|(_, container)| container.is_master);
        record.attempt = Some(Attempt { id, last_sequence: last_sequence.unwrap_or(0) });
        match record.profile.master.clone() {
            Some(master) if !has_master => {
                self.edit_request(app, RequestKey::Master, |request| *request = master);
                self.set_stage(app, Stage::Queued);
            }
            _ if last_sequence.is_some() => self.set_stage(app, Stage::Active),
            _ => self.set_stage(app, Stage::Queued),
        }
    }

    /// Starts an ended attempt again, whose master never ran in the container `last`.
    pub fn retry_master(&mut self, last: ContainerId, now: Time) {
        self.start_attempt(last.attempt, now);
        let Ok(app) = self.find_app(last.app()) else { return };
        self.apps[app].attempt = Some(Attempt { id: last.attempt, last_sequence: last.sequence() });
    }

    /// Withdraws the attempt's asks. Its containers stay until they are released.
    pub fn end_attempt(&mut self, id: AttemptId, now: Time) {
        let Ok(app) = self.find_app(id.app) else { return };
        if self.apps[app].attempt.is_some_and(|current| current.id == id) {
            self.hear(now);
            self.forget_attempt(app);
        }
    }

    /// Forgets an app, and releases any container that it still holds.
    pub fn remove_app(&mut self, id: AppId, now: Time) {
        let Ok(app) = self.find_app(id) else { return };
        self.hear(now);
        self.forget_attempt(app);
        let left: Vec<_> = self.apps[app].containers().map(|(id, _)| id).collect();
        left.into_iter().for_each(|container| self.release(container, now));
        self.detach(app);
        self.alarms.forget(app);
        self.gangs.remove(&app);
        self.apps.remove(app);
        self.directory.remove(id);
    }

    /// Moves an app with its containers, and tells the full path of its new queue.
    pub fn move_app(&mut self, id: AppId, queue: &str, now: Time) -> Result<String, YarnError> {
        let app = self.find_app(id)?;
        self.hear(now);
        self.settle_limits();
        let placed = self.config.restore(queue, &self.tree)?;
        let target = self.leaf_of(&placed);
        let path = target.path.clone();
        if self.tree.find(&path) != Some(self.apps[app].queue) {
            self.check_entry(&placed, &self.apps[app].profile.spec)?;
            self.check_move(app, target)?;
            let leaf = self.realise(placed);
            let stage = self.detach(app);
            self.apps[app].queue = leaf;
            self.attach(app, stage);
        }
        Ok(path)
    }

    /// Tells the priority that the app gets, which the cluster's maximum may cut.
    pub fn set_priority(&mut self, id: AppId, priority: i32, now: Time) -> Result<i32, YarnError> {
        let app = self.find_app(id)?;
        let AppSpec { user, groups, .. } = &self.apps[app].profile.spec;
        let queue = &self.tree.queues[self.apps[app].queue].spec;
        let priority = self.config.app_priority(queue, user, groups, Some(priority))?;
        self.hear(now);
        let stage = self.detach(app);
        self.apps[app].priority = priority;
        self.attach(app, stage);
        Ok(priority)
    }

    fn forget_attempt(&mut self, app: AppIx) {
        self.unreserve_app(app);
        for request in std::mem::take(&mut self.apps[app].requests).iter() {
            self.book(app, request.partition, -request.demand());
        }
        self.apps[app].attempt = None;
        self.apps[app].blacklist.clear();
        self.set_stage(app, Stage::Idle);
    }

    fn leaf_of<'a>(&'a self, placed: &'a Placed) -> &'a Queue {
        let leaf = match placed {
            Placed::Existing(path) => self.tree.at(path),
            Placed::Create(queues) => queues.last(),
        };
        leaf.expect("placement names a leaf")
    }

    fn realise(&mut self, placed: Placed) -> QueueIx {
        let created = matches!(placed, Placed::Create(_));
        let leaf = self.tree.realise(placed, self.config.scheduler);
        if created {
            self.stale.limits = true;
            self.advisor.note_new_queues();
            self.settle_limits();
        }
        leaf
    }

    /// The queue at `path` or, if that is still to be created, its nearest ancestor.
    fn nearest_queue(&self, path: &str) -> QueueIx {
        let ancestors = path.rmatch_indices('.').map(|(end, _)| &path[..end]);
        let mut paths = std::iter::once(path).chain(ancestors);
        paths.find_map(|path| self.tree.find(path)).unwrap_or(QueueIx::ROOT)
    }

    fn master_request(&self, app: &AppSpec, queue: &Queue) -> Result<Option<Request>, YarnError> {
        let unbounded = Queue::new(&queue.path);
        let unbounded = Queue { default_label: queue.default_label.clone(), ..unbounded };
        let queue = if app.recovered { &unbounded } else { queue };
        let configured = self.names.bounds(&queue.maximum_allocation);
        let nodes_known = !app.recovered && self.cluster.nodes.len() > 0;
        let terms = Terms { queue, app, configured, nodes_known, may_be_labelled: true };
        if app.master_asks.is_empty() {
            let label = app.label.as_deref().unwrap_or_default().trim();
            return self.vet_label(label, &terms).map(|_| None);
        }
        let mut request = Request::new(RequestKey::Master, self.now);
        for ask in &app.master_asks {
            let label = ask.label.clone().filter(|_| ask.location == Location::Any);
            let ask = Ask { count: 1, label, ..ask.clone() };
            let size = self.container_size(&ask.size, self.largest_allowed(&terms));
            apply(&mut request, &ask, self.vet(&ask, &terms)?, size);
        }
        if request.count == 0 {
            let message = "The ApplicationMaster's request needs a row for *";
            return Err(ErrorKind::InvalidResourceRequest.because(message));
        }
        Ok(Some(request))
    }

    /// Checks that the leaf is running, lets the user in and has room for another app.
    fn check_entry(&self, placed: &Placed, app: &AppSpec) -> Result<(), YarnError> {
        let (spec, AppSpec { id, user, groups, .. }) = (self.leaf_of(placed), app);
        let setting = |setting, queue| self.config.setting_name(setting, Some(queue), "");
        let (path, nearest) = (&spec.path, self.nearest_queue(&spec.path));
        if !spec.submitters.allows(user, groups) {
            return Err(ErrorKind::AccessDenied.because(format!(
                "User {user} does not have permission to submit {id} to queue {path}; \
                 add the user or a group to {}",
                setting(Setting::Submitters, spec)
            )));
        }
        if let Some(stopped) = self.tree.stopped_at(nearest) {
            return Err(ErrorKind::Refused.because(format!(
                "Queue {} is STOPPED, so {id} cannot enter {path}; choose another queue, or set \
                 {} to running",
                stopped.spec.path,
                setting(Setting::State, &stopped.spec)
            )));
        }
        let queue = &self.tree.queues[nearest];
        let best_share = self.best_share(nearest);
        // A created queue that waits for its turn at the guarantee would otherwise admit nothing.
        let counted = queue.leaf && (spec.created_under.is_none() || best_share > 0.0);
        let Some(limit) = spec.app_counts(best_share).filter(|_| counted) else { return Ok(()) };
        let own = queue.users.get(user).map_or(0, |user| self.tree.users[*user].apps);
        let (count, whose, setting) = if queue.app_count >= limit.queue {
            (queue.app_count, String::new(), setting(Setting::MaxApps, spec))
        } else if own >= limit.per_user {
            (own, format!(" from user {user}"), setting(Setting::UserLimitFactor, spec))
        } else {
            return Ok(());
        };
        Err(ErrorKind::Refused.because(format!(
            "Queue {path} already has {count} applications{whose}, and cannot accept {id}; \
             wait for one to end, or raise {setting}"
        )))
    }

    fn check_move(&self, index: AppIx, target: &Queue) -> Result<(), YarnError> {
        let app = &self.apps[index];
        let refuse = |reason: String, setting, queue| {
            Err(ErrorKind::Refused.because(format!(
                "{} cannot move to {}: {reason}; see {}",
                app.id,
                target.path,
                self.config.setting_name(setting, Some(queue), "")
            )))
        };
        let held = app.containers().filter(|(_, it)| !it.borrowed);
        let held = held.map(|(_, it)| self.cluster.nodes[it.node].partition);
        let partitions = held.chain(app.requests.iter().map(|request| request.partition));
        let mut labels = partitions.map(|partition| &self.cluster.partitions[partition].label);
        if let Some(label) = labels.find(|label| !target.may_use_label(label)) {
            return refuse(
                format!("that queue may not use label {label}"),
                Setting::Labels,
                target,
            );
        }
        if !self.is_fair() {
            return Ok(());
        }
        let is_above_app = |queue| self.tree.lineage(app.queue).any(|(above, _)| above == queue);
        let entered = self.tree.lineage(self.nearest_queue(&target.path));
        for (_, queue) in entered.take_while(|(queue, _)| !is_above_app(*queue)) {
            let (spec, path) = (&*queue.spec, &queue.spec.path);
            let full = spec.max_running_apps.is_some_and(|most| queue.runnable >= most);
            if full && app.stage >= Stage::Runnable {
                let reason = format!("{path} already runs {} apps", queue.runnable);
                return refuse(reason, Setting::MaxRunningApps, spec);
            }
            let fits = |used, room| self.cluster.calculator.fits(used, room);
            if !app.lanes.iter().all(|(at, it)| fits(it.usage.allocated(), queue.lanes[at].room()))
            {
                let reason = format!("its containers would take {path} over its maximum");
                return refuse(reason, Setting::Maximum, spec);
            }
        }
        Ok(())
    }
}
