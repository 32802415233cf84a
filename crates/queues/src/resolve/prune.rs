//! Removes settings that cannot take effect where they stand, and says why.

use crate::draft::{Draft, Section, Value};
use crate::findings::Findings;
use crate::settings::Level;
use crate::{Amount, Amounts, SchedulerKind, Setting};

const CREATES_NONE: &str = "no queue can be created under this one";

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Cluster,
    Root,
    Parent,
    Leaf,
}

pub(super) fn prune(draft: &mut Draft, findings: &mut Findings) {
    let scheduler = draft.scheduler();
    if scheduler == SchedulerKind::Fifo
        && !(draft.root.children.is_empty() && draft.root.entries.is_empty())
    {
        findings.warn(
            &draft.root.origin,
            "has no effect: the fifo scheduler has one queue, root.default",
        );
        draft.root = Section::default();
    }
    if draft.root.is_leaf() {
        let mut only = Section::at(draft.root.origin.clone());
        if scheduler == SchedulerKind::Capacity {
            only.imply(Setting::Capacity, Value::Amounts(Amounts::all(Amount::Percent(100.0))));
        }
        draft.root.children.insert("default".into(), only);
    }
    if draft.cluster.get(Setting::Placement).is_some() {
        for setting in [Setting::UserAsDefaultQueue, Setting::AllowUndeclaredQueues] {
            if let Some(origin) =
                draft.cluster.entries.remove(&(setting, String::new())).and_then(|it| it.origin)
            {
                findings.warn(&origin, "has no effect: the placement rules decide");
            }
        }
    }
    let mut pruner = Pruner { scheduler, findings };
    pruner.section(&mut draft.cluster, Role::Cluster, false);
    pruner.section(&mut draft.root, Role::Root, false);
}

/// Whether only a leaf can use the setting, or this value of it.
pub(crate) fn is_for_leaves(setting: Setting, value: &Value) -> bool {
    setting.row().level == Level::Leaf
        || (setting == Setting::Order && matches!(value.text(), Some("fifo" | "fair")))
}

struct Pruner<'a> {
    scheduler: SchedulerKind,
    findings: &'a mut Findings,
}

/// What becomes of a setting that cannot take effect.
enum Verdict {
    /// It says what would be so anyway.
    Redundant,
    Idle(String),
    Wrong(String),
}

/// What a section stands for.
#[derive(Clone, Copy)]
struct Place {
    role: Role,
    is_template: bool,
    has_capacity: bool,
    /// Whether placement may create queues under it.
    creates: bool,
}

impl Pruner<'_> {
    fn section(&mut self, section: &mut Section, role: Role, is_template: bool) {
        let is_parent = matches!(role, Role::Root | Role::Parent);
        let is_allowed = is_template
            || self.scheduler == SchedulerKind::Fair
            || section.get(Setting::AutoCreate).is_some();
        let has_capacity = section.get(Setting::Capacity).is_some();
        let place = Place { role, is_template, has_capacity, creates: is_parent && is_allowed };
        section.entries.retain(|(setting, _), entry| {
            let verdict = self.judge(*setting, &entry.value, place);
            match (&verdict, &entry.origin) {
                (Some(Verdict::Idle(reason)), Some(origin)) => {
                    self.findings.warn(origin, format!("has no effect: {reason}"))
                }
                (Some(Verdict::Wrong(reason)), Some(origin)) => self.findings.error(origin, reason),
                _ => {}
            }
            verdict.is_none()
        });
        for child in section.children.values_mut() {
            self.section(child, if child.is_leaf() { Role::Leaf } else { Role::Parent }, false);
        }
        for (slot, role) in
            [(&mut section.leaf_template, Role::Leaf), (&mut section.parent_template, Role::Parent)]
        {
            if let Some(idle) = slot.take_if(|_| !place.creates) {
                self.findings.warn(&idle.origin, format!("has no effect: {CREATES_NONE}"));
            }
            if let Some(template) = slot {
                self.section(template, role, true);
            }
        }
    }

    fn judge(&self, setting: Setting, value: &Value, place: Place) -> Option<Verdict> {
        use Setting::*;
        let row = setting.row();
        let idle = |reason: &str| Some(Verdict::Idle(reason.into()));
        let capacity = self.scheduler == SchedulerKind::Capacity;
        match (setting, row.level, place.role) {
            _ if row.hadoop(self.scheduler).is_none() => {
                idle(&format!("the {} scheduler has no such setting", self.scheduler.name()))
            }
            (Order, ..) => self.judge_order(value.text()?, place.role),
            (_, _, Role::Cluster) => None,
            (_, Level::Leaf, Role::Root | Role::Parent) => {
                idle("it counts only on a leaf queue, and children do not inherit it")
            }
            (_, Level::Parent, Role::Leaf) => idle("it counts only on a parent queue"),
            (AutoCreate | AutoCreateDepth | Parent, ..) if place.is_template => {
                idle("it counts only on a declared queue")
            }
            (IdleExpiry, ..) if !place.is_template => {
                idle("it counts only in a template, as a declared queue is never removed")
            }
            (AutoCreateDepth | MaxCreatedQueues, ..) if !place.creates => idle(CREATES_NONE),
            (Weight, ..) if capacity && place.has_capacity => idle("the queue also has a capacity"),
            (Capacity | Maximum | LabelCapacity | LabelMaximum | Weight, _, Role::Root)
                if capacity =>
            {
                match value.amounts().and_then(|it| it.others) {
                    Some(Amount::Percent(100.0)) => Some(Verdict::Redundant),
                    _ => idle("the root always has the whole cluster"),
                }
            }
            (Labels, _, Role::Root) if value.names() == ["*"] => Some(Verdict::Redundant),
            (Labels, _, Role::Root) => idle("the root can use every label"),
            _ => None,
        }
    }

    fn judge_order(&self, order: &str, role: Role) -> Option<Verdict> {
        let wrong = |reason: String| Some(Verdict::Wrong(reason));
        let orders_queues = order.ends_with("utilization");
        match (self.scheduler, role) {
            (SchedulerKind::Fair, _) if orders_queues => {
                wrong(format!("{order} is for the capacity scheduler; write fair, drf or fifo"))
            }
            (SchedulerKind::Fair, Role::Cluster) if order == "fifo" => wrong(
                "the default cannot be fifo, since parents take it too; write fair or drf".into(),
            ),
            (SchedulerKind::Fair, Role::Root | Role::Parent) if order == "fifo" => {
                Some(Verdict::Idle("fifo counts only on a leaf queue; write fair or drf".into()))
            }
            (SchedulerKind::Fair, _) => None,
            _ if order == "drf" => {
                wrong("drf is for the fair scheduler; write fifo or fair on a leaf".into())
            }
            (_, Role::Leaf | Role::Cluster) if orders_queues => wrong(format!(
                "{order} orders the children of a parent queue; for a leaf write fifo or fair"
            )),
            (_, Role::Root | Role::Parent) if !orders_queues => Some(Verdict::Idle(format!(
                "{order} orders the apps of a leaf queue, and Hadoop 3 refuses it on a parent; remove it, or write utilization or priority-utilization"
            ))),
            _ => None,
        }
    }
}
