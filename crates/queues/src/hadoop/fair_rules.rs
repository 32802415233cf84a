//! The fair scheduler's `<queuePlacementPolicy>`.

use super::xml::Element;
use crate::findings::{Findings, Origin, did_you_mean};
use crate::{Action, Fallback, Matcher, Rule};

const NAMES: [&str; 7] = [
    "specified",
    "user",
    "primaryGroup",
    "secondaryGroupExistingQueue",
    "nestedUserQueue",
    "default",
    "reject",
];

pub(super) fn read(policy: &Element, findings: &mut Findings) -> Vec<Rule> {
    let elements = rules_in(policy, findings);
    let mut rules = Vec::new();
    let mut terminal = None;
    for element in &elements {
        let origin = origin_of(element);
        if let Some(earlier) = terminal {
            findings.warn(
                &origin,
                format!(
                    "has no effect: rule {earlier} places every app, so no rule after it is reached"
                ),
            );
        }
        let action = action(element, findings);
        let Some(action) = findings.check(&origin, action) else { continue };
        let is_last = std::ptr::eq(*element, elements[elements.len() - 1]);
        if is_terminal(element, findings) {
            terminal.get_or_insert(rules.len() + 1);
        } else if is_last && terminal.is_none() {
            findings.error(&origin, "an app could get past this last rule; add <rule name=\"default\"/> or <rule name=\"reject\"/>");
        }
        rules.push(Rule { matcher: Matcher::Any, action, otherwise: Fallback::Skip });
    }
    if elements.is_empty() {
        findings.error(
            &policy.origin.named(&policy.name),
            "has no <rule>; add one, or remove the element",
        );
    }
    rules
}

fn action(rule: &Element, findings: &mut Findings) -> Result<Action, String> {
    let name = name_of(rule);
    let parent = parent_rule(rule, findings);
    let (under, create_parent) = match (name, parent) {
        ("nestedUserQueue", None) => {
            return Err("needs a <rule> inside it, which chooses the parent queue".into());
        }
        ("reject", None) => return Ok(Action::Reject),
        (_, None) => ("root".into(), creates(rule, findings)),
        ("specified" | "default" | "reject", Some(_)) => {
            return Err("cannot hold another <rule>; use nestedUserQueue".into());
        }
        (_, Some(parent)) if ["reject", "nestedUserQueue", name].contains(&name_of(parent)) => {
            return Err(format!("the rule {} cannot choose its parent queue", name_of(parent)));
        }
        (_, Some(parent)) => (pattern(parent, "root", findings)?, creates(parent, findings)),
    };
    Ok(Action::Place {
        queue: pattern(rule, &under, findings)?,
        create: creates(rule, findings),
        create_parent,
    })
}

fn pattern(rule: &Element, under: &str, findings: &mut Findings) -> Result<String, String> {
    let name = name_of(rule);
    let is_read =
        |key: &str| key == "name" || key == "create" || (key == "queue" && name == "default");
    for key in rule.attributes.keys().filter(|key| !is_read(key)) {
        findings.warn(&origin_of(rule), format!("the attribute {key} has no effect on this rule"));
    }
    let last = match name {
        "specified" => "%specified",
        "user" | "nestedUserQueue" => "%user",
        "primaryGroup" => "%primary_group",
        "secondaryGroupExistingQueue" => "%secondary_group",
        "default" => match rule.attribute("queue").map_or("", str::trim) {
            "" => "default",
            "root" => return Ok("root".into()),
            queue => queue.strip_prefix("root.").unwrap_or(queue),
        },
        _ => {
            return Err(format!(
                "{name:?} is not one of {}{}",
                NAMES.join(", "),
                did_you_mean(name, NAMES)
            ));
        }
    };
    Ok(format!("{under}.{last}"))
}

/// Whether the rule yields a verdict for every app, as Hadoop reckons it.
fn is_terminal(rule: &Element, findings: &mut Findings) -> bool {
    match name_of(rule) {
        "reject" => true,
        "specified" | "secondaryGroupExistingQueue" => false,
        _ => {
            creates(rule, findings)
                && parent_rule(rule, findings).is_none_or(|it| is_terminal(it, findings))
        }
    }
}

fn creates(rule: &Element, findings: &mut Findings) -> bool {
    match rule.attribute("create").map(|it| it.trim().to_lowercase()).as_deref() {
        None | Some("" | "true") => true,
        Some("false") => false,
        Some(other) => {
            findings.warn(
                &origin_of(rule),
                format!("create={other:?} counts as false; write true or false"),
            );
            false
        }
    }
}

fn parent_rule<'a>(rule: &'a Element, findings: &mut Findings) -> Option<&'a Element> {
    let mut inner = rules_in(rule, findings);
    let last = inner.pop();
    for ignored in inner {
        findings.warn(&origin_of(ignored), "has no effect: only the last inner rule counts");
    }
    last
}

fn rules_in<'a>(parent: &'a Element, findings: &mut Findings) -> Vec<&'a Element> {
    let (rules, others): (Vec<_>, Vec<_>) =
        parent.children.iter().partition(|it| it.name.eq_ignore_ascii_case("rule"));
    for other in others {
        findings.warn(&other.origin.named(&other.name), "has no effect: only <rule> counts here");
    }
    rules
}

fn name_of(rule: &Element) -> &str {
    rule.attribute("name").unwrap_or_default().trim()
}

fn origin_of(rule: &Element) -> Origin {
    rule.origin.named(format!("placement rule {}", name_of(rule)).trim_end())
}
