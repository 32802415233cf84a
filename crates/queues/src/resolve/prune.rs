//! Removes settings that cannot take effect where they stand, and says why.

use crate::draft::{Draft, Section, Value};
use crate::findings::Findings;
use crate::settings::Level;
use crate::{Amount, Amounts, SchedulerKind, Setting};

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
    pruner.section(&mut draft.cluster, Role::Cluster);
    pruner.section(&mut draft.root, Role::Root);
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

impl Pruner<'_> {
    fn section(&mut self, section: &mut Section, role: Role) {
        let has_capacity = section.get(Setting::Capacity).is_some();
        section.entries.retain(|(setting, _), entry| {
            let verdict = self.judge(*setting, &entry.value, role, has_capacity);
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
            self.section(child, if child.is_leaf() { Role::Leaf } else { Role::Parent });
        }
        self.templates(section, role);
    }

    fn templates(&mut self, section: &mut Section, role: Role) {
        let creates = match self.scheduler {
            SchedulerKind::Fair => role != Role::Leaf,
            // Whether a created parent may have children is up to the declared queue above it.
            _ => {
                section.get(Setting::AutoCreate).is_some()
                    || (role == Role::Parent && section.is_leaf())
            }
        };
        for (slot, role) in
            [(&mut section.leaf_template, Role::Leaf), (&mut section.parent_template, Role::Parent)]
        {
            match slot {
                Some(template) if creates => self.section(template, role),
                Some(template) => {
                    let fair = self.scheduler == SchedulerKind::Fair;
                    let cure = if fair {
                        "the queue is a leaf; declare it a parent"
                    } else {
                        "set auto-create on the queue"
                    };
                    self.findings.warn(&template.origin, format!("has no effect: {cure}"));
                    *slot = None;
                }
                None => {}
            }
        }
    }

    fn judge(
        &self,
        setting: Setting,
        value: &Value,
        role: Role,
        has_capacity: bool,
    ) -> Option<Verdict> {
        let row = setting.row();
        let idle = |reason: &str| Some(Verdict::Idle(reason.into()));
        let capacity = self.scheduler == SchedulerKind::Capacity;
        match (setting, row.level, role) {
            _ if row.hadoop(self.scheduler).is_none() => {
                idle(&format!("the {} scheduler has no such setting", self.scheduler.name()))
            }
            (_, Level::Leaf, Role::Root | Role::Parent) => {
                idle("it counts only on a leaf queue, and children do not inherit it")
            }
            (_, Level::Parent, Role::Leaf) => idle("it counts only on a parent queue"),
            (Setting::Order, ..) => self.judge_order(value.text()?, role),
            (Setting::Weight, ..) if capacity && has_capacity => {
                idle("the queue also has a capacity")
            }
            (
                Setting::Capacity
                | Setting::Maximum
                | Setting::LabelCapacity
                | Setting::LabelMaximum
                | Setting::Weight,
                _,
                Role::Root,
            ) if capacity => match value.amounts().and_then(|it| it.others) {
                Some(Amount::Percent(100.0)) => Some(Verdict::Redundant),
                _ => idle("the root always has the whole cluster"),
            },
            (Setting::Labels, _, Role::Root) if value.names() == ["*"] => Some(Verdict::Redundant),
            (Setting::Labels, _, Role::Root) => idle("the root can use every label"),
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
