//! A small cluster as a case describes it, and the facts and rows that a scheduler would make of it.

use anyhow::{Context, Result};
use creel_model::Mebibytes;
use creel_policy::Size;
use creel_policy::scheduling::{
    AppFacts, AskRow, NodeFacts, NodeRow, Ordering, QueueFacts, Row, Share, VictimRow,
};
use serde::Deserialize;

const ROOT: u32 = 0;
/// The leaf that holds the scene's apps. Its queues are this one's siblings.
pub(super) const LEAF: u32 = 1;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Scene {
    pub(super) now: f64,
    capacity: Size,
    queue_order: Ordering,
    app_order: Ordering,
    size_based_weight: bool,
    /// The path of the apps' queue.
    queue: String,
    pub(super) queues: Vec<Queue>,
    pub(super) apps: Vec<App>,
    ask: Option<Ask>,
    pub(super) nodes: Vec<Node>,
    pub(super) containers: Vec<Container>,
}

impl Default for Scene {
    fn default() -> Self {
        Self {
            now: 0.0,
            capacity: size(100),
            queue_order: Ordering::Utilization,
            app_order: Ordering::Fifo,
            size_based_weight: false,
            queue: "root.default".into(),
            queues: Vec::new(),
            apps: Vec::new(),
            ask: None,
            nodes: Vec::new(),
            containers: Vec::new(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Queue {
    pub(super) name: String,
    priority: i32,
    weight: Option<f64>,
    guaranteed: Size,
    used: Size,
    pending: Option<Size>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct App {
    pub(super) name: String,
    user: String,
    tags: Vec<String>,
    priority: i32,
    pub(super) submitted: f64,
    deadline: Option<f64>,
    used: Size,
    pending: Option<Size>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Ask {
    app: String,
    master: bool,
    size: Option<Size>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Node {
    pub(super) host: String,
    rack: Option<String>,
    label: Option<String>,
    containers: u32,
    capacity: Option<Size>,
    used: Size,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Container {
    pub(super) name: String,
    app: String,
    priority: i32,
    started: f64,
    size: Option<Size>,
}

/// That many gibibytes and vcores.
fn size(count: u64) -> Size {
    Size { memory: Mebibytes(count * 1024), vcores: count, ..Size::default() }
}

fn amounts(size: &Size) -> [f64; 2] {
    [size.memory.0 as f64, size.vcores as f64]
}

fn amounts_or(given: &Option<Size>, default: u64) -> [f64; 2] {
    amounts(given.as_ref().unwrap_or(&size(default)))
}

impl Scene {
    pub(super) fn queue_facts(&self) -> Vec<QueueFacts> {
        let siblings = self.queues.iter().map(|queue| format!("root.{}", queue.name));
        let paths = ["root".into(), self.queue.clone()].into_iter().chain(siblings);
        let facts = |(id, path)| QueueFacts {
            id,
            parent: (id != ROOT).then_some(ROOT),
            path,
            leaf: id != ROOT,
            ordering: if id == ROOT { self.queue_order } else { self.app_order },
            size_based_weight: self.size_based_weight,
        };
        (ROOT..).zip(paths).map(facts).collect()
    }

    pub(super) fn app_facts(&self) -> Vec<AppFacts> {
        let facts = |(id, app): (u32, &App)| AppFacts {
            id,
            queue: LEAF,
            application_id: format!("application_0_{:04}", id + 1),
            name: app.name.clone(),
            user: app.user.clone(),
            tags: app.tags.clone(),
            priority: app.priority,
            submitted: app.submitted,
            deadline: app.deadline,
        };
        (0..).zip(&self.apps).map(facts).collect()
    }

    pub(super) fn node_facts(&self) -> Vec<NodeFacts> {
        let facts = |(id, node): (u32, &Node)| NodeFacts {
            id,
            host: node.host.clone(),
            rack: node.rack.clone().unwrap_or_else(|| "/default-rack".into()),
            label: node.label.clone(),
        };
        (0..).zip(&self.nodes).map(facts).collect()
    }

    pub(super) fn queue_rows(&self) -> Vec<Row> {
        let row = |(id, queue): (u32, &Queue)| Row {
            id,
            parent: ROOT,
            priority: queue.priority,
            weight: queue.weight.unwrap_or(1.0),
            ..self.standing(&queue.used, &queue.pending, &queue.guaranteed)
        };
        (LEAF + 1..).zip(&self.queues).map(row).collect()
    }

    pub(super) fn app_rows(&self) -> Vec<Row> {
        let row = |(id, app): (u32, &App)| Row {
            is_app: true,
            id,
            parent: LEAF,
            priority: app.priority,
            weight: 1.0,
            submitted: app.submitted,
            ..self.standing(&app.used, &app.pending, &Size::default())
        };
        (0..).zip(&self.apps).map(row).collect()
    }

    fn standing(&self, used: &Size, pending: &Option<Size>, guaranteed: &Size) -> Row {
        let [used, guaranteed, total] = [used, guaranteed, &self.capacity].map(amounts);
        let pending = amounts_or(pending, 1);
        let [memory, cores] = [0, 1].map(|resource| {
            let total = total[resource].max(1.0);
            Share { used: used[resource] / total, guaranteed: guaranteed[resource] / total }
        });
        let (dominant, second) =
            if cores.used > memory.used { (cores, memory) } else { (memory, cores) };
        Row {
            used_mb: used[0],
            used_vcores: used[1],
            demand_mb: used[0] + pending[0],
            demand_vcores: used[1] + pending[1],
            guaranteed_mb: guaranteed[0],
            guaranteed_share: memory.guaranteed.max(cores.guaranteed),
            dominant,
            second,
            ..Row::default()
        }
    }

    pub(super) fn ask_row(&self) -> Result<AskRow> {
        let ask = self.ask.as_ref().context("to expect a node, write given.ask")?;
        let [memory_mb, vcores] = amounts_or(&ask.size, 1);
        let app = self.app_named(&ask.app)?.0;
        Ok(AskRow { app, queue: LEAF, is_master: ask.master, memory_mb, vcores })
    }

    pub(super) fn node_rows(&self) -> Vec<NodeRow> {
        let row = |(id, node): (u32, &Node)| {
            let [total_mb, total_vcores] = amounts_or(&node.capacity, 8);
            let [used_mb, used_vcores] = amounts(&node.used);
            let (free_mb, free_vcores) = (total_mb - used_mb, total_vcores - used_vcores);
            NodeRow {
                id,
                containers: node.containers,
                free_mb,
                free_vcores,
                total_mb,
                total_vcores,
            }
        };
        (0..).zip(&self.nodes).map(row).collect()
    }

    pub(super) fn victim_rows(&self) -> Result<Vec<VictimRow>> {
        let row = |container: &Container| {
            let (app, owner) = self.app_named(&container.app)?;
            let [memory_mb, vcores] = amounts_or(&container.size, 1);
            let Container { priority: request_priority, started, .. } = *container;
            Ok(VictimRow {
                app,
                app_priority: owner.priority,
                request_priority,
                started,
                memory_mb,
                vcores,
            })
        };
        self.containers.iter().map(row).collect()
    }

    fn app_named(&self, name: &str) -> Result<(u32, &App)> {
        let found = (0..).zip(&self.apps).find(|(_, app)| app.name == name);
        found.with_context(|| format!("given.apps has no app named {name:?}"))
    }
}
