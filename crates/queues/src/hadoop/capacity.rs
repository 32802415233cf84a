//! The queue tree of `capacity-scheduler.xml`.

use creel_model::Resource;

use super::reader::Reader;
use super::{ROOT_QUEUES, values};
use crate::draft::{Section, Value, child_path};
use crate::findings::Origin;
use crate::settings::{CAPACITY_PREFIX, Row};
use crate::{Amount, Amounts, Setting};

const FLEXIBLE: &str = "auto-queue-creation-v2";
const LEGACY: &str = "auto-create-child-queue";

/// What follows a queue's path in the properties that [`Row::ALL`] does not list.
pub(super) const OTHER_SUFFIXES: [&str; 9] = [
    "queues",
    "maximum-allocation-mb",
    "maximum-allocation-vcores",
    "auto-create-child-queue.enabled",
    "auto-create-child-queue.max-queues",
    "auto-create-child-queue.fail-on-exceeding-parent-capacity",
    "auto-queue-creation-v2.enabled",
    "auto-queue-creation-v2.max-queues",
    "auto-queue-creation-v2.queue-auto-removal.enable",
];

impl Reader<'_> {
    pub(super) fn root_queue(&mut self) -> Section {
        let origin = self.properties.origin_of(ROOT_QUEUES);
        let root = self.declared_queue("root", origin.clone());
        if root.is_leaf() {
            let advice = "the root has no children; set this property to a list of queues, such as \"default\", and give each a capacity";
            self.findings.error(&origin, advice);
        }
        root
    }

    fn declared_queue(&mut self, path: &str, declared_at: Origin) -> Section {
        let mut section = Section::at(declared_at);
        self.queue_settings(path, &mut section);
        if path != "root" {
            section.imply(Setting::Capacity, no_capacity());
        }
        if let Some((names, origin)) = self.take(&key(path, "queues")) {
            for name in values::list(&names) {
                if section.children.contains_key(name) {
                    self.findings.warn(&origin, format!("lists {name} twice"));
                } else if let Some(path) = self.findings.check(&origin, child_path(path, name)) {
                    section
                        .children
                        .insert(name.into(), self.declared_queue(&path, origin.clone()));
                }
            }
        }
        self.auto_creation(path, &mut section);
        section
    }

    /// Adds the properties under `scope`, a queue's path or a template's, to `section`.
    fn queue_settings(&mut self, scope: &str, section: &mut Section) {
        if self.properties.names(&key(scope, "")).next().is_none() {
            return;
        }
        for row in Row::ALL {
            if let Some(names) = row.capacity.filter(|names| !names.queue.is_empty()) {
                self.copy(row, &key(scope, names.queue), section);
            }
        }
        if self.properties.get(&key(scope, "maximum-allocation")).is_none() {
            for (resource, suffix) in [
                (Resource::MEMORY, "maximum-allocation-mb"),
                (Resource::VCORES, "maximum-allocation-vcores"),
            ] {
                self.copy_amount(
                    Setting::MaximumAllocation,
                    resource,
                    &key(scope, suffix),
                    section,
                );
            }
        }
        if let Some((false, origin)) =
            self.switch(&key(scope, &format!("{FLEXIBLE}.queue-auto-removal.enable")))
        {
            section.set(Setting::IdleExpiry, "", Value::Off, &origin);
        }
        let limit = Setting::MaxCreatedQueues.row();
        for style in [FLEXIBLE, LEGACY] {
            self.copy(limit, &key(scope, &format!("{style}.max-queues")), section);
        }
    }

    fn auto_creation(&mut self, path: &str, section: &mut Section) {
        let mut enabled = |suffix: String| self.switch(&key(path, &suffix)).filter(|(on, _)| *on);
        let flexible = enabled(format!("{FLEXIBLE}.enabled"));
        let (style, origin) = match (enabled(format!("{LEGACY}.enabled")), flexible) {
            (Some((_, origin)), flexible) => {
                if let Some((_, ignored)) = flexible {
                    self.findings.warn(&ignored, format!("has no effect beside {}", origin.name));
                }
                (self.legacy_template(path, section, &origin), origin)
            }
            (None, Some((_, origin))) => {
                let depth = section.get(Setting::AutoCreateDepth).and_then(Value::count);
                let depth = depth.or_else(|| self.default_depth()).unwrap_or(2);
                self.flexible_templates(path, section, &origin, depth);
                ("flexible", origin)
            }
            (None, None) => return,
        };
        section.set(Setting::AutoCreate, "", Value::Text(style.into()), &origin);
    }

    fn default_depth(&mut self) -> Option<u32> {
        let mut cluster = Section::default();
        let name = format!("{CAPACITY_PREFIX}{FLEXIBLE}.maximum-queue-depth");
        self.copy(Setting::AutoCreateDepth.row(), &name, &mut cluster);
        cluster.get(Setting::AutoCreateDepth)?.count()
    }

    /// Returns the style of creation.
    fn legacy_template(
        &mut self,
        path: &str,
        section: &mut Section,
        origin: &Origin,
    ) -> &'static str {
        let mut template = self.template(&[format!("{path}.leaf-queue-template")], true, origin);
        template.imply(Setting::Capacity, no_capacity());
        section.leaf_template = Some(template);
        section.imply(Setting::MaxCreatedQueues, Value::Number(1000.0));
        match self.switch(&key(path, &format!("{LEGACY}.fail-on-exceeding-parent-capacity"))) {
            Some((true, _)) => "legacy-strict",
            _ => "legacy",
        }
    }

    /// `path` ends in a `*` for each created parent on the way.
    fn flexible_templates(
        &mut self,
        path: &str,
        section: &mut Section,
        origin: &Origin,
        depth: u32,
    ) {
        let scopes = |specific: &str| {
            let kinds = ["template", specific].into_iter();
            let scopes = kinds.flat_map(|kind| {
                wildcards(path).into_iter().map(move |path| format!("{path}.{FLEXIBLE}.{kind}"))
            });
            scopes.collect::<Vec<_>>()
        };
        section.imply(Setting::MaxCreatedQueues, Value::Number(1000.0));
        section.leaf_template = Some(self.template(&scopes("leaf-template"), true, origin));
        if depth > 1 {
            let mut parent = self.template(&scopes("parent-template"), false, origin);
            // What `template` says to leaves alone is no fault in a parent.
            parent.entries.retain(|(setting, _), entry| {
                let shared = entry.origin.as_ref().is_some_and(|it| it.name.contains(".template."));
                !shared || !crate::resolve::is_for_leaves(*setting, &entry.value)
            });
            self.flexible_templates(&format!("{path}.*"), &mut parent, origin, depth - 1);
            section.parent_template = Some(parent);
        }
    }

    /// Later scopes override earlier ones.
    fn template(&mut self, scopes: &[String], leaf: bool, origin: &Origin) -> Box<Section> {
        let mut template = Section::at(origin.clone());
        scopes.iter().for_each(|scope| self.queue_settings(scope, &mut template));
        if leaf {
            template.imply(Setting::UserLimitFactor, Value::Off);
            template.imply(Setting::AmShare, Value::Number(1.0));
        }
        Box::new(template)
    }
}

fn key(scope: &str, suffix: &str) -> String {
    format!("{CAPACITY_PREFIX}{scope}.{suffix}")
}

fn no_capacity() -> Value {
    Value::Amounts(Amounts::all(Amount::Percent(0.0)))
}

/// `root.*.*`, `root.a.*`, `root.a.b`: the patterns that fit a path, the closest last.
fn wildcards(path: &str) -> Vec<String> {
    let names: Vec<_> = path.split('.').collect();
    let pattern = |kept| names[..kept].join(".") + &".*".repeat(names.len() - kept);
    (1..=names.len()).map(pattern).collect()
}
