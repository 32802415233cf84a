//! Values as Hadoop's files spell them. What Hadoop lets pass gets a warning, not an error.

use std::collections::BTreeSet;
use std::time::Duration;

use creel_model::Resource;

use crate::draft::Value;
use crate::findings::{Findings, Origin};
use crate::settings::scalars::{self, count, named_amounts, uniform_amounts};
use crate::settings::{Kind, Range};
use crate::source::NOT_UTF8;
use crate::{Acl, Amounts, PriorityAcl, Setting};

/// `None` if the text leaves the setting unset, or is in error.
pub(super) fn read(
    setting: Setting,
    text: &str,
    origin: &Origin,
    findings: &mut Findings,
) -> Option<Value> {
    let mut warnings = Vec::new();
    let value = parse(setting, text, &mut warnings);
    warnings.iter().for_each(|warning| findings.warn(origin, warning));
    findings.check(origin, value).flatten()
}

fn parse(
    setting: Setting,
    text: &str,
    warnings: &mut Vec<String>,
) -> Result<Option<Value>, String> {
    let (kind, trimmed) = (setting.row().kind, text.trim());
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(NOT_UTF8.into());
    }
    if trimmed.contains("${") {
        return Err(format!(
            "{trimmed:?} refers to something that is not set; define it, or write the value"
        ));
    }
    let is_lifetime = matches!(setting, Setting::DefaultLifetime | Setting::MaximumLifetime);
    let minus_one_is_unset = is_lifetime || kind == Kind::Bound || setting == Setting::MaxApps;
    if minus_one_is_unset && scalars::number(text) == Ok(-1.0) {
        return Ok(None);
    }
    Ok(Some(match kind {
        Kind::Flag => return Ok(flag(trimmed, warnings).map(Value::Flag)),
        Kind::Number(range) => number(range, text, warnings)?,
        Kind::Millis => Value::Span(Duration::from_millis(count(text)?)),
        Kind::Seconds => seconds(scalars::number(text)?, is_lifetime, warnings),
        Kind::Word(choices) => Value::Text(choice(setting, trimmed, choices, warnings)?),
        Kind::Text | Kind::Rules => Value::Text(trimmed.into()),
        Kind::Names => Value::Names(list(text).map(String::from).collect()),
        Kind::Share | Kind::Bound | Kind::Size => Value::Amounts(amounts(trimmed, kind)?),
        Kind::Acl => Value::Acl(acl(text, warnings)),
        Kind::PriorityAcls => Value::PriorityAcls(priority_acls(text)?),
    }))
}

/// The items of a comma-separated list.
pub(super) fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

pub(super) fn flag(text: &str, warnings: &mut Vec<String>) -> Option<bool> {
    let flag = text.trim().to_lowercase().parse().ok();
    if flag.is_none() {
        warnings.push(format!("{:?} has no effect; write true or false", text.trim()));
    }
    flag
}

fn number(range: Range, text: &str, warnings: &mut Vec<String>) -> Result<Value, String> {
    let value = range.parse(text)?;
    if range.optional && value < 0.0 {
        return Ok(Value::Off);
    }
    Ok(Value::Number(range.check(value).unwrap_or_else(|reason| {
        let nearest = value.clamp(range.low, range.high);
        warnings.push(format!("{reason}, so {nearest} applies"));
        nearest
    })))
}

fn seconds(seconds: f64, is_lifetime: bool, warnings: &mut Vec<String>) -> Value {
    if (is_lifetime && seconds <= 0.0) || seconds > f64::from(u32::MAX) {
        return Value::Off;
    }
    if seconds < 0.0 {
        warnings.push(format!("{seconds} counts as 0; leave the setting out for no timeout"));
    }
    Value::Span(Duration::from_secs(seconds as u64))
}

fn choice(
    setting: Setting,
    text: &str,
    choices: &[&str],
    warnings: &mut Vec<String>,
) -> Result<String, String> {
    if setting == Setting::Order && matches!(text, "fifo-with-partitions" | "fifo-for-pending-apps")
    {
        warnings.push(format!("Creel treats {text} as fifo"));
        return Ok("fifo".into());
    }
    scalars::word(policy_word(text), choices).map_err(|reason| match setting {
        Setting::Calculator => format!(
            "{text:?} is not a calculator; write org.apache.hadoop.yarn.util.resource.DominantResourceCalculator, or DefaultResourceCalculator of the same package"
        ),
        _ if text.contains('.') => format!("{reason}; Creel runs no Java classes, but a scheduling plugin can do the same"),
        _ => reason,
    })
}

/// A policy or calculator may be given as its Java class.
fn policy_word(text: &str) -> &str {
    match text.strip_prefix("org.apache.hadoop.").and_then(|class| class.rsplit('.').next()) {
        Some("DefaultResourceCalculator") => "memory",
        Some("DominantResourceCalculator") => "dominant",
        Some("FifoOrderingPolicy" | "FifoPolicy" | "FifoScheduler") => "fifo",
        Some("FairOrderingPolicy" | "FairSharePolicy" | "FairScheduler") => "fair",
        Some("DominantResourceFairnessPolicy") => "drf",
        Some("CapacityScheduler") => "capacity",
        _ => text,
    }
}

/// `40`, `3w`, `[memory=8Gi,vcores=4]`, `memory-mb=50%, vcores=20%`, `8192 mb, 4 vcores` or
/// `50% memory, 20% cpu`.
fn amounts(text: &str, kind: Kind) -> Result<Amounts, String> {
    if text.contains('=') {
        let inner = text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(text);
        let pairs = list(inner).map(|pair| {
            pair.split_once('=').ok_or_else(|| format!("{pair:?} is not of the form name=amount"))
        });
        return named_amounts(pairs.collect::<Result<Vec<_>, _>>()?, kind, quantity);
    }
    let lower = text.to_lowercase();
    let pairs = split_after_unit(&lower);
    match pairs[..] {
        [] if !text.contains(|it: char| it.is_alphabetic() && it != 'w') => {
            uniform_amounts(text, kind)
        }
        [(one, _), (other, _)] if one != other => named_amounts(pairs, kind, quantity),
        _ if kind == Kind::Share => {
            Err(format!("{text:?} is not a capacity; write 40, 3w or [memory=8192,vcores=4]"))
        }
        _ => Err(format!("{text:?} is not an amount of resources; write memory-mb=8192,vcores=4")),
    }
}

/// The resources and amounts in text such as `8192 mb 4 vcores`.
fn split_after_unit(mut text: &str) -> Vec<(&'static str, &str)> {
    const UNITS: [(&str, &str); 4] = [
        ("mb", Resource::MEMORY),
        ("memory", Resource::MEMORY),
        ("vcores", Resource::VCORES),
        ("cpu", Resource::VCORES),
    ];
    let mut pairs = Vec::new();
    let next = |text: &str| UNITS.iter().filter_map(|unit| Some((text.find(unit.0)?, *unit))).min();
    // A third pair is already an error, so there is no need to look further.
    while let Some((start, (unit, resource))) = next(text).filter(|_| pairs.len() < 3) {
        pairs.push((resource, text[..start].trim().trim_start_matches(',')));
        text = &text[start + unit.len()..];
    }
    if !pairs.is_empty() && !matches!(text.trim(), "" | ",") {
        pairs.push(("", text));
    }
    pairs
}

/// A count, or mebibytes unless a unit follows. To Hadoop `G` is a power of ten and `Gi` of two.
pub(super) fn quantity(resource: &str, text: &str) -> Result<u64, String> {
    let text = text.trim();
    let decimal = [("k", 1e3), ("M", 1e6), ("G", 1e9), ("T", 1e12), ("P", 1e15)];
    let bytes = decimal.iter().find_map(|(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
    match bytes {
        _ if resource != Resource::MEMORY || !text.ends_with(char::is_alphabetic) => count(text),
        Some((digits, scale)) => Ok((count(digits)? as f64 * scale / f64::from(1 << 20)) as u64),
        None => scalars::quantity(resource, text),
    }
}

impl Acl {
    /// As `yarn.admin.acl` and an application's own ACLs are written.
    pub fn from_hadoop(text: &str) -> Self {
        acl(text, &mut Vec::new())
    }
}

/// Users, a space, then groups.
fn acl(text: &str, warnings: &mut Vec<String>) -> Acl {
    let (users, groups) = text.split_once(' ').unwrap_or((text, ""));
    if users.trim() == "*" || groups.trim() == "*" {
        return Acl::Everyone;
    }
    let names = |text| list(text).map(String::from).collect::<BTreeSet<_>>();
    let stray_space = users.ends_with([',', '\n', '\t']);
    let (users, groups) = (names(users), names(groups));
    if stray_space && !groups.is_empty() {
        let names = groups.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
        warnings.push(format!(
            "what follows the first space is read as groups ({names}); write \"user1,user2 group1,group2\""
        ));
    }
    Acl::Only { users, groups }
}

/// `[user=a,b group=c max_priority=5 default_priority=2][…]`
fn priority_acls(text: &str) -> Result<Vec<PriorityAcl>, String> {
    const FORM: &str = "write [user=NAME group=NAME max_priority=5 default_priority=2]";
    if text.trim() == "*" {
        return Ok(Vec::new());
    }
    let groups = text.split(['[', ']']).filter(|it| !matches!(it.trim(), "" | ","));
    let acls = groups.map(|group| {
        let (mut users, mut groups, mut maximum, mut default) = ("", "", None, None);
        for pair in group.split_whitespace() {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            match key.to_lowercase().as_str() {
                "user" => users = value,
                "group" => groups = value,
                "max_priority" => maximum = Some(scalars::number(value)? as i32),
                "default_priority" => default = Some((scalars::number(value)? as i32).max(0)),
                _ => return Err(format!("{pair:?} means nothing here; {FORM}")),
            }
        }
        let maximum = maximum.ok_or_else(|| format!("[{group}] lacks max_priority; {FORM}"))?;
        Ok(PriorityAcl { who: Acl::from_hadoop(&format!("{users} {groups}")), maximum, default })
    });
    acls.collect()
}
