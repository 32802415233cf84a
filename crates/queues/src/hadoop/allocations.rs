//! The fair scheduler's allocation file.

use super::xml::Element;
use super::{fair_rules, unread, values};
use crate::draft::{Draft, Section, Value, child_path};
use crate::findings::{Findings, Origin, did_you_mean};
use crate::settings::{HadoopNames, Kind, Row};
use crate::{Amount, Setting};

pub(super) fn read(file: &Element, draft: &mut Draft, findings: &mut Findings) {
    let mut reader = Allocations { findings };
    draft.cluster.origin = file.origin.clone();
    draft.root.origin = file.origin.clone();
    let (queues, others): (Vec<_>, Vec<_>) = file.children.iter().partition(|it| is_queue(it));
    for element in others {
        reader.top_level(element, file, &mut draft.cluster);
    }
    for element in &queues {
        if !name_of(element).eq_ignore_ascii_case("root") {
            reader.child(element, "root", &mut draft.root);
        } else if queues.len() == 1 {
            reader.queue(element, "root", &mut draft.root);
        } else {
            let origin = element.origin.named("queue root");
            reader
                .findings
                .error(&origin, "no other queue may stand beside the root; move them inside it");
        }
    }
}

struct Allocations<'a> {
    findings: &'a mut Findings,
}

impl Allocations<'_> {
    fn top_level(&mut self, element: &Element, file: &Element, cluster: &mut Section) {
        let origin = element.origin.named(&element.name);
        let has = |name| file.children.iter().any(|it| it.name == name);
        let name = match element.name.as_str() {
            "user" => return self.user(element, cluster),
            "queuePlacementPolicy" => {
                let rules = fair_rules::read(element, self.findings);
                return self.set(cluster, Setting::Placement, "", Value::Rules(rules), &origin);
            }
            "defaultQueueSchedulingMode" => "defaultQueueSchedulingPolicy",
            "fairSharePreemptionTimeout" if !has("defaultFairSharePreemptionTimeout") => {
                "defaultFairSharePreemptionTimeout"
            }
            name => name,
        };
        match setting_named(name, |names| names.cluster) {
            Some(setting) => self.copy(element, setting, "", &origin, cluster),
            None => self.ignore(
                name,
                &origin,
                |names| names.cluster,
                &["queue", "user", "queuePlacementPolicy"],
            ),
        }
    }

    fn user(&mut self, user: &Element, cluster: &mut Section) {
        let name = name_of(user);
        for field in &user.children {
            let origin = field.origin.named(format!("{} of user {name}", field.name));
            match field.name.as_str() {
                _ if name.is_empty() => {
                    self.findings.warn(&origin, "has no effect: write <user name=\"NAME\">")
                }
                "maxRunningApps" => {
                    self.copy(field, Setting::MaxRunningAppsByUser, name, &origin, cluster)
                }
                _ => self
                    .findings
                    .warn(&origin, "has no effect: a <user> holds only <maxRunningApps>"),
            }
        }
    }

    fn child(&mut self, element: &Element, parent_path: &str, parent: &mut Section) {
        let name = name_of(element);
        let origin = element.origin.named(format!("queue in {parent_path}"));
        if let Some(path) = self.findings.check(&origin, child_path(parent_path, name)) {
            self.queue(element, &path, parent.children.entry(name.into()).or_default());
        }
    }

    fn queue(&mut self, element: &Element, path: &str, section: &mut Section) {
        section.origin = element.origin.named(format!("queue {path}"));
        for (name, value) in &element.attributes {
            match (name.as_str(), value.as_str()) {
                ("name", _) | ("type", "leaf") => {}
                ("type", "parent") => section.imply(Setting::Parent, Value::Flag(true)),
                _ => self.findings.warn(
                    &section.origin,
                    format!(
                        "{name}={value:?} has no effect: a <queue> takes name and type=\"parent\""
                    ),
                ),
            }
        }
        for field in &element.children {
            let origin = field.origin.named(format!("{} of queue {path}", field.name));
            let name =
                if field.name == "schedulingMode" { "schedulingPolicy" } else { &field.name };
            match (name, setting_named(name, |names| names.queue)) {
                _ if is_queue(field) => self.child(field, path, section),
                (_, Some(setting)) => self.copy(field, setting, "", &origin, section),
                ("maxChildResources", _) => {
                    let mut template = Section::at(origin.clone());
                    self.copy(field, Setting::Maximum, "", &origin, &mut template);
                    section.parent_template = Some(Box::new(template.clone()));
                    section.leaf_template = Some(Box::new(template));
                }
                ("reservation", _) => {
                    section.imply(Setting::Parent, Value::Flag(true));
                    self.findings.warn(
                        &origin,
                        format!("only makes the queue a parent: {}", unread::NO_PLANS),
                    );
                }
                _ => {
                    self.ignore(name, &origin, |names| names.queue, &["queue", "maxChildResources"])
                }
            }
        }
    }

    fn copy(
        &mut self,
        element: &Element,
        setting: Setting,
        subject: &str,
        origin: &Origin,
        section: &mut Section,
    ) {
        let kind = setting.row().kind;
        if element.text.trim().is_empty() && kind != Kind::Acl {
            return self.findings.warn(origin, "has no effect: it is empty");
        }
        match values::read(setting, &element.text, origin, self.findings) {
            // Here a bare number is a slip, not a percentage.
            Some(Value::Amounts(amounts))
                if matches!(amounts.others, Some(Amount::Percent(_)))
                    && !element.text.contains('%') =>
            {
                self.findings
                    .error(origin, "this needs units; write \"8192 mb, 4 vcores\" or \"50%\"");
            }
            Some(value) => self.set(section, setting, subject, value, origin),
            None => {}
        }
    }

    fn set(
        &mut self,
        section: &mut Section,
        setting: Setting,
        subject: &str,
        value: Value,
        origin: &Origin,
    ) {
        if let Some(earlier) = section.written(setting, subject) {
            self.findings
                .warn(earlier, format!("has no effect: it is set again at {}", origin.place()));
        }
        section.set(setting, subject, value, origin);
    }

    fn ignore(
        &mut self,
        name: &str,
        origin: &Origin,
        place: fn(HadoopNames) -> &'static str,
        others: &[&'static str],
    ) {
        let known = Row::ALL.iter().filter_map(|row| row.fair).map(place);
        let reason = match name.to_lowercase().contains("reservation") {
            true => unread::NO_PLANS.into(),
            false => format!(
                "it is no setting in this place{}",
                did_you_mean(name, known.chain(others.iter().copied()))
            ),
        };
        self.findings.warn(origin, format!("has no effect: {reason}"));
    }
}

fn setting_named(name: &str, place: fn(HadoopNames) -> &'static str) -> Option<Setting> {
    let is_element = !name.starts_with("yarn.");
    Row::ALL
        .iter()
        .find(|row| is_element && row.fair.map(place) == Some(name))
        .map(|row| row.setting)
}

fn is_queue(element: &Element) -> bool {
    element.name == "queue" || element.name == "pool"
}

fn name_of(element: &Element) -> &str {
    element.attribute("name").unwrap_or_default().trim()
}
