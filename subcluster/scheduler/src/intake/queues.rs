//! Changes to the queue tree: a new configuration, and created queues that fall idle.

use creel_model::{ErrorKind, Time, YarnError};
use creel_queues::{CreationStyle, Dialect, QueueConfig, SchedulerKind, Setting};

use crate::Scheduler;
use crate::placement::{Alarm, Outdated};
use crate::state::{Calculator, Queue, QueueIx, Shapes, Tree};

impl Scheduler {
    pub fn config(&self) -> &QueueConfig {
        &self.config
    }

    /// Whether [`Self::set_queues`] would accept `config` now.
    pub fn check_queues(&self, config: &QueueConfig) -> Result<(), YarnError> {
        self.names.with(&config.resource_types)?;
        self.replant(config).map(drop)
    }

    /// Changes the configuration under the running apps, whole or not at all.
    pub fn set_queues(&mut self, config: QueueConfig, now: Time) -> Result<(), YarnError> {
        let names = self.names.with(&config.resource_types)?;
        let tree = self.replant(&config)?;
        self.hear(now);
        let mut apps = Vec::new();
        for app in self.apps.indexes() {
            let leaf = tree.find(&self.tree.queues[self.apps[app].queue].spec.path);
            apps.push((app, leaf.expect("a queue with apps is kept"), self.detach(app)));
        }
        self.cluster.calculator = Calculator::new(&config, &names);
        for node in self.cluster.nodes.indexes() {
            self.cluster.update(node, |_| ());
        }
        (self.config, self.names, self.tree) = (config, names, tree);
        self.outdated = Outdated::default();
        self.advisor.start_afresh();
        self.adopt_config();
        for (app, leaf, stage) in apps {
            self.apps[app].queue = leaf;
            for partition in self.apps[app].lanes.partitions() {
                self.apps[app].lanes[partition].standing.outdated = false;
            }
            self.attach(app, stage);
        }
        self.tree.parents_first().into_iter().for_each(|queue| self.note_occupancy(queue));
        self.settle_limits();
        Ok(())
    }

    /// Brings labels and limits into line with a configuration that has no apps in it yet.
    pub(crate) fn adopt_config(&mut self) {
        for label in self.config.labels() {
            if let Err(error) = self.partition_for(&label) {
                self.notices.push(error.message);
                break;
            }
        }
        for partition in self.cluster.partition_indexes() {
            let partition = &mut self.cluster.partitions[partition];
            partition.shared = self.config.shared_labels.contains(&partition.label);
            partition.shapes = Shapes::new(&self.cluster.calculator);
        }
        self.gate.forget_queues();
        self.stale = Default::default();
        self.stale.limits = true;
        self.settle_limits();
    }

    /// An empty tree for `config`, with the queues that must outlive the change.
    fn replant(&self, config: &QueueConfig) -> Result<Tree, YarnError> {
        let mut tree = Tree::new(config);
        for index in self.tree.parents_first() {
            let old = &self.tree.queues[index];
            let path = &old.spec.path;
            if old.leaf && old.app_count > 0 {
                let placed = config.restore(path, &tree).map_err(|_| {
                    self.refuse_removal(old, &format!("it has apps ({})", old.app_count))
                })?;
                tree.realise(placed, config.scheduler);
            }
            match tree.find(path).map(|queue| &mut tree.queues[queue]) {
                Some(new) if new.spec.state.is_none() => new.stopped = old.stopped,
                None if self.must_stop_first(index, config) => {
                    return Err(self.refuse_removal(old, "it is running"));
                }
                _ => {}
            }
        }
        Ok(tree)
    }

    /// Hadoop's capacity files keep a typing error from dropping a queue in this way.
    fn must_stop_first(&self, queue: QueueIx, config: &QueueConfig) -> bool {
        let is_hadoop_capacity = |config: &QueueConfig| {
            config.scheduler == SchedulerKind::Capacity && config.dialect != Dialect::Toml
        };
        is_hadoop_capacity(&self.config)
            && is_hadoop_capacity(config)
            && self.tree.queues[queue].spec.created_under.is_none()
            && self.tree.stopped_at(queue).is_none()
    }

    fn refuse_removal(&self, queue: &Queue, reason: &str) -> YarnError {
        ErrorKind::Refused.because(format!(
            "Queue {} cannot be removed, or made a parent, because {reason}; first set {} to \
             stopped, refresh, and let its apps end or move them",
            queue.spec.path,
            self.config.setting_name(Setting::State, Some(&queue.spec), "")
        ))
    }

    /// Follows an app into or out of `queue`.
    pub(crate) fn note_occupancy(&mut self, index: QueueIx) {
        let queue = &self.tree.queues[index];
        let Some(parent) = queue.parent.filter(|_| queue.spec.created_under.is_some()) else {
            return;
        };
        let creation = &self.tree.queues[parent].spec.auto_creation;
        let busy_first = creation.as_ref().is_some_and(|it| it.style != CreationStyle::Flexible);
        self.stale.limits |= busy_first && queue.app_count <= 1;

        let idle = queue.app_count == 0 && queue.children.is_empty();
        let expires = queue.spec.idle_expiry.filter(|_| idle).map(|expiry| self.now + expiry);
        self.tree.queues[index].expires = expires;
        self.alarms.reset(Alarm::Expire(index), expires);
    }

    pub(crate) fn expire_queue(&mut self, index: QueueIx) {
        let due = |queue: &&Queue| queue.expires.is_some_and(|expires| expires <= self.now);
        let queue = self.tree.queues.get(index).filter(due).filter(|it| it.children.is_empty());
        let Some(parent) = queue.and_then(|queue| queue.parent) else { return };
        // This takes the queue out of its parent's ranking.
        self.reorder();
        self.tree.remove(index);
        self.stale.limits = true;
        self.note_occupancy(parent);
    }
}
