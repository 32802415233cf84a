use super::orders::{Order, key_in};
use super::{AppFacts, Key, NodeFacts, QueueFacts, Row};

/// What the host has told the policy, under the ids that rows use.
#[derive(Default)]
pub struct Cluster {
    pub(crate) now: f64,
    root: u32,
    queues: ById<QueueFacts>,
    /// Read for every row, and small enough to stay in the processor's cache.
    orders: ById<Order>,
    apps: ById<AppFacts>,
    nodes: ById<NodeFacts>,
}

impl Cluster {
    pub fn now(&self) -> f64 {
        self.now
    }

    pub fn root(&self) -> &QueueFacts {
        self.queue(self.root)
    }

    pub fn queue(&self, id: u32) -> &QueueFacts {
        self.queues.get(id).expect("no queue has this id")
    }

    /// Panics unless the policy's interests include `reads_apps`.
    pub fn app(&self, id: u32) -> &AppFacts {
        self.apps.get(id).expect("no app has this id; set `reads_apps` in the policy's interests")
    }

    /// Panics unless the policy's interests include `scores_nodes`.
    pub fn node(&self, id: u32) -> &NodeFacts {
        self.nodes.get(id).expect("no node has this id")
    }

    /// The row's key in the order that its parent queue is configured with.
    pub fn configured_key(&self, row: &Row) -> Key {
        key_in(*self.orders.get(row.parent).expect("no queue has this id"), row)
    }

    pub(crate) fn add_queue(&mut self, queue: QueueFacts) {
        if queue.parent.is_none() {
            self.root = queue.id;
        }
        self.orders.set(queue.id, Order::of(&queue));
        self.queues.set(queue.id, queue);
    }

    pub(crate) fn add_app(&mut self, app: AppFacts) {
        self.apps.set(app.id, app);
    }

    pub(crate) fn add_node(&mut self, node: NodeFacts) {
        self.nodes.set(node.id, node);
    }
}

/// Ids are small and are used again, so a vector serves as the map.
struct ById<T>(Vec<Option<T>>);

impl<T> Default for ById<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> ById<T> {
    fn get(&self, id: u32) -> Option<&T> {
        self.0.get(id as usize)?.as_ref()
    }

    fn set(&mut self, id: u32, value: T) {
        let index = id as usize;
        self.0.resize_with(self.0.len().max(index + 1), || None);
        self.0[index] = Some(value);
    }
}
