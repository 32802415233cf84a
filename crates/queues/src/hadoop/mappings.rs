//! The capacity scheduler's queue mappings, in the legacy syntax and in JSON.

use serde::Deserialize;

use super::reader::Reader;
use super::{values, xml};
use crate::draft::{Section, Value};
use crate::findings::Origin;
use crate::settings::scalars::word;
use crate::source::Source;
use crate::{Action, Fallback, Matcher, Rule, Setting};

const FORMAT: &str = "yarn.scheduler.capacity.mapping-rule-format";
const JSON: &str = "yarn.scheduler.capacity.mapping-rule-json";
const JSON_FILE: &str = "yarn.scheduler.capacity.mapping-rule-json-file";
const BY_USER: &str = "yarn.scheduler.capacity.queue-mappings";
const BY_APP_NAME: &str = "yarn.scheduler.queue-placement-rules.app-name";
const RULE_KINDS: &str = "yarn.scheduler.queue-placement-rules";

pub(super) const PROPERTIES: [&str; 5] = [FORMAT, JSON, JSON_FILE, BY_USER, BY_APP_NAME];

impl Reader<'_> {
    pub(super) fn mappings(&mut self, cluster: &mut Section) {
        if let Some((kinds, origin)) = self.take(RULE_KINDS) {
            for kind in values::list(&kinds).filter(|it| !["user-group", "app-name"].contains(it)) {
                self.findings.warn(
                    &origin,
                    format!(
                        "{kind} has no effect: Creel runs no Java classes; use an admission plugin"
                    ),
                );
            }
        }
        let format = self.take(FORMAT);
        let format = format.and_then(|(text, origin)| {
            self.findings.check(&origin, word(&text, &["legacy", "json"]))
        });
        let found =
            if format.as_deref() == Some("json") { self.json_rules() } else { self.legacy_rules() };
        if let Some((rules, origin)) = found {
            cluster.set(Setting::Placement, "", Value::Rules(rules), &origin);
        }
    }

    fn legacy_rules(&mut self) -> Option<(Vec<Rule>, Origin)> {
        let (mut rules, mut first) = (Vec::new(), None);
        for name in [BY_USER, BY_APP_NAME] {
            let Some((text, origin)) = self.take(name) else { continue };
            let parsed =
                values::list(&text).map(|mapping| legacy_rule(mapping, name == BY_APP_NAME));
            rules.extend(parsed.filter_map(|rule| self.findings.check(&origin, rule)));
            first.get_or_insert(origin);
        }
        Some((rules, first?))
    }

    fn json_rules(&mut self) -> Option<(Vec<Rule>, Origin)> {
        let (text, origin) = self.take(JSON).or_else(|| {
            let (name, origin) = self.take(JSON_FILE)?;
            let source = xml::local_path(&name, &origin)
                .and_then(|path| Source::read(&path).map_err(|it| it.to_string()));
            self.findings.check(&origin, source).map(|source| (source.text, source.origin))
        })?;
        let parsed =
            serde_json::from_str(&text).map_err(|error| format!("bad JSON rules: {error}"));
        let JsonRules { rules } = self.findings.check(&origin, parsed)?;
        let rules = (1..).zip(rules).filter_map(|(number, rule)| {
            let rule = rule.into_rule().map_err(|reason| format!("rule {number} {reason}"));
            self.findings.check(&origin, rule)
        });
        Some((rules.collect(), origin))
    }
}

fn legacy_rule(mapping: &str, by_app_name: bool) -> Result<Rule, String> {
    let parts: Vec<_> = mapping.split(':').map(str::trim).filter(|it| !it.is_empty()).collect();
    let (matcher, queue) = match (by_app_name, &parts[..]) {
        (false, ["u", "%user", queue] | ["g", "%primary_group", queue])
        | (true, ["%application", queue]) => (Matcher::Any, queue),
        (false, ["u", user, queue]) => (Matcher::User((*user).into()), queue),
        (false, ["g", group, queue]) => (Matcher::Group((*group).into()), queue),
        (true, [name, queue]) => (Matcher::AppName((*name).into()), queue),
        (false, _) => {
            return Err(format!(
                "{mapping:?} is not a mapping; write u:USER:QUEUE or g:GROUP:QUEUE, with commas between them"
            ));
        }
        (true, _) => return Err(format!("{mapping:?} is not a mapping; write APP_NAME:QUEUE")),
    };
    let action = Action::Place { queue: (*queue).into(), create: true, create_parent: true };
    Ok(Rule { matcher, action, otherwise: Fallback::Default })
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JsonRules {
    rules: Vec<JsonRule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct JsonRule {
    r#type: Subject,
    matches: String,
    policy: Policy,
    parent_queue: Option<String>,
    fallback_result: Option<JsonFallback>,
    create: Option<bool>,
    value: Option<String>,
    custom_placement: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Subject {
    User,
    Group,
    Application,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Policy {
    Specified,
    Reject,
    DefaultQueue,
    User,
    PrimaryGroup,
    SecondaryGroup,
    PrimaryGroupUser,
    SecondaryGroupUser,
    ApplicationName,
    SetDefaultQueue,
    Custom,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum JsonFallback {
    Skip,
    Reject,
    PlaceDefault,
}

impl JsonRule {
    fn into_rule(self) -> Result<Rule, &'static str> {
        let matcher = match (self.r#type, self.matches.as_str()) {
            (_, "") => return Err("has an empty \"matches\"; write a name"),
            (Subject::Group, "*") => {
                return Err("cannot match every group; write \"type\": \"user\"");
            }
            (Subject::User, "*" | "%user") | (Subject::Application, "%application") => Matcher::Any,
            (Subject::User, _) => Matcher::User(self.matches),
            (Subject::Group, _) => Matcher::Group(self.matches),
            (Subject::Application, _) => Matcher::AppName(self.matches),
        };
        let create = self.create.unwrap_or(true);
        let place = |queue| Action::Place { queue, create, create_parent: create };
        let under_parent = |pattern: &str| match &self.parent_queue {
            Some(parent) => place(format!("{parent}.{pattern}")),
            None => place(pattern.into()),
        };
        let action = match self.policy {
            Policy::Specified => place("%specified".into()),
            Policy::Reject => Action::Reject,
            Policy::DefaultQueue => {
                Action::Place { queue: "%default".into(), create: false, create_parent: false }
            }
            Policy::User => under_parent("%user"),
            Policy::PrimaryGroup => under_parent("%primary_group"),
            Policy::SecondaryGroup => under_parent("%secondary_group"),
            Policy::PrimaryGroupUser => under_parent("%primary_group.%user"),
            Policy::SecondaryGroupUser => under_parent("%secondary_group.%user"),
            Policy::ApplicationName => under_parent("%application"),
            Policy::SetDefaultQueue => Action::SetDefault(self.value.ok_or("needs a \"value\"")?),
            Policy::Custom => place(self.custom_placement.ok_or("needs a \"customPlacement\"")?),
        };
        let otherwise = match self.fallback_result {
            None | Some(JsonFallback::Skip) => Fallback::Skip,
            Some(JsonFallback::Reject) => Fallback::Reject,
            Some(JsonFallback::PlaceDefault) => Fallback::Default,
        };
        Ok(Rule { matcher, action, otherwise })
    }
}
