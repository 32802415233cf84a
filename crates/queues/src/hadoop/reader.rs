//! Takes settings from properties, and remembers which it took.

use std::collections::BTreeSet;

use super::{Properties, unread, values};
use crate::draft::{Draft, Section, Value};
use crate::findings::{Findings, Origin};
use crate::settings::Row;
use crate::{Dialect, SchedulerKind, Setting};

pub(super) struct Reader<'a> {
    pub(super) properties: &'a Properties,
    pub(super) scheduler: SchedulerKind,
    pub(super) findings: &'a mut Findings,
    taken: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    /// Everything that the properties say to `scheduler`, with Hadoop's defaults for the rest.
    pub(super) fn read(
        properties: &'a Properties,
        scheduler: SchedulerKind,
        has_site: bool,
        findings: &'a mut Findings,
    ) -> Draft {
        let mut reader = Self { properties, scheduler, findings, taken: BTreeSet::new() };
        let dialect = Dialect::Hadoop { set_in_toml: BTreeSet::new() };
        let mut draft = Draft { dialect, ..Draft::default() };
        super::site::imply_defaults(&mut draft.cluster, scheduler, has_site);
        reader.cluster(&mut draft.cluster);
        if scheduler == SchedulerKind::Capacity {
            reader.mappings(&mut draft.cluster);
            draft.root = reader.root_queue();
        }
        super::site::imply_root_defaults(&mut draft.root, scheduler);
        unread::warn(properties, &reader.taken, &draft, reader.findings);
        draft
    }

    /// The cluster-wide settings that the properties state, and no defaults.
    pub(super) fn read_cluster_only(
        properties: &'a Properties,
        scheduler: SchedulerKind,
        findings: &'a mut Findings,
    ) -> Draft {
        let mut reader = Self { properties, scheduler, findings, taken: BTreeSet::new() };
        let mut draft = Draft::default();
        draft.cluster.imply(Setting::Scheduler, Value::Text(scheduler.name().into()));
        reader.cluster(&mut draft.cluster);
        unread::warn(properties, &reader.taken, &draft, reader.findings);
        draft
    }

    pub(super) fn take(&mut self, name: &str) -> Option<(String, Origin)> {
        let value = self.properties.get(name)?;
        self.taken.insert(name.into());
        Some((value, self.properties.origin_of(name)))
    }

    /// A switch that is no [`Setting`] by itself.
    pub(super) fn switch(&mut self, name: &str) -> Option<(bool, Origin)> {
        let (text, origin) = self.take(name)?;
        let mut warnings = Vec::new();
        let flag = values::flag(&text, &mut warnings);
        warnings.iter().for_each(|warning| self.findings.warn(&origin, warning));
        Some((flag?, origin))
    }

    /// Copies the property `name`, or every property that fits it if it holds a `{}`.
    pub(super) fn copy(&mut self, row: &Row, name: &str, section: &mut Section) {
        let Some((prefix, suffix)) = name.split_once("{}") else {
            return self.copy_one(row.setting, "", name, section);
        };
        for name in self.properties.names(prefix) {
            if let Some(subject) =
                name[prefix.len()..].strip_suffix(suffix).filter(|it| !it.is_empty())
            {
                self.copy_one(row.setting, subject, name, section);
            }
        }
    }

    fn copy_one(&mut self, setting: Setting, subject: &str, name: &str, section: &mut Section) {
        let Some((text, origin)) = self.take(name) else { return };
        let value = match values::read(setting, &text, &origin, self.findings) {
            // The capacity scheduler's property is `disable_preemption`.
            Some(Value::Flag(disabled)) if setting == Setting::Preemptable => {
                Value::Flag(!disabled)
            }
            Some(value) => value,
            None => return,
        };
        section.set(setting, subject, value, &origin);
    }

    /// Copies a property that gives one resource of an allocation.
    pub(super) fn copy_amount(
        &mut self,
        setting: Setting,
        resource: &str,
        name: &str,
        section: &mut Section,
    ) {
        let Some((text, origin)) = self.take(name).filter(|(text, _)| text.trim() != "-1") else {
            return;
        };
        if let Some(amount) = self.findings.check(&origin, values::quantity(resource, &text)) {
            let named = [(resource.into(), crate::Amount::Absolute(amount))].into();
            section.set_some(setting, crate::Amounts { named, others: None }, &origin);
        }
    }
}
