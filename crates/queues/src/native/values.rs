//! Values as TOML spells them.

use toml::Value as Toml;

use super::{amounts_to_toml, tables};
use crate::draft::Value;
use crate::settings::Kind;
use crate::settings::scalars::{named_amounts, quantity, uniform_amounts, word};

const OFF: [&str; 3] = ["none", "unlimited", "never"];

pub(super) fn from_toml(kind: Kind, value: &Toml) -> Result<Value, String> {
    let is_off = value.as_str().is_some_and(|text| OFF.contains(&text.trim()));
    Ok(match (kind, value) {
        (Kind::Flag, Toml::Boolean(flag)) => Value::Flag(*flag),
        (Kind::Flag, _) => return Err(format!("write true or false without quotes, not {value}")),
        (Kind::Number(range), _) if range.optional && (is_off || scalar(value)? == "-1") => {
            Value::Off
        }
        (Kind::Number(range), _) => Value::Number(range.check(range.parse(&scalar(value)?)?)?),
        (Kind::Seconds, _) if is_off => Value::Off,
        (Kind::Millis | Kind::Seconds, _) => {
            let span = value.as_str().and_then(|text| humantime::parse_duration(text).ok());
            Value::Span(span.ok_or_else(|| {
                format!("{value} is not a duration; write one in quotes, such as \"30s\" or \"2h\"")
            })?)
        }
        (Kind::Word(choices), _) => Value::Text(word(&scalar(value)?, choices)?),
        (Kind::Text, _) => Value::Text(scalar(value)?.trim().into()),
        (Kind::Names, _) => Value::Names(
            value
                .clone()
                .try_into()
                .map_err(|_| format!("write a list, such as [\"a\", \"b\"], not {value}"))?,
        ),
        (Kind::Share | Kind::Bound | Kind::Size, Toml::Table(table)) => {
            let texts = table.values().map(scalar).collect::<Result<Vec<_>, _>>()?;
            let pairs = table.keys().map(String::as_str).zip(texts.iter().map(String::as_str));
            Value::Amounts(named_amounts(pairs, kind, quantity)?)
        }
        (Kind::Share | Kind::Bound | Kind::Size, _) => {
            let amounts = uniform_amounts(&scalar(value)?, kind);
            Value::Amounts(amounts.map_err(|reason| {
                format!("{reason}; absolute amounts look like {{ memory = \"8GiB\", vcores = 4 }}")
            })?)
        }
        (Kind::Acl, _) => Value::Acl(tables::acl(value)?),
        (Kind::PriorityAcls, _) => Value::PriorityAcls(tables::priority_acls(value)?),
        (Kind::Rules, _) => Value::Rules(tables::rules(value)?),
    })
}

pub(super) fn to_toml(value: &Value, kind: Kind) -> Toml {
    match value {
        Value::Flag(flag) => (*flag).into(),
        Value::Number(number) if number.fract() == 0.0 && number.abs() < 1e15 => {
            (*number as i64).into()
        }
        Value::Number(number) => (*number).into(),
        Value::Span(span) => humantime::format_duration(*span).to_string().into(),
        Value::Off => if kind == Kind::Seconds { "never" } else { "none" }.into(),
        Value::Text(text) => text.as_str().into(),
        Value::Names(names) => names.clone().into(),
        Value::Amounts(amounts) => amounts_to_toml(amounts),
        Value::Acl(acl) => tables::acl_to_toml(acl),
        Value::PriorityAcls(acls) => {
            acls.iter().map(tables::priority_acl_to_toml).collect::<Vec<_>>().into()
        }
        Value::Rules(rules) => rules.iter().map(tables::rule_to_toml).collect::<Vec<_>>().into(),
    }
}

fn scalar(value: &Toml) -> Result<String, String> {
    match value {
        Toml::String(text) => Ok(text.clone()),
        Toml::Integer(number) => Ok(number.to_string()),
        Toml::Float(number) => Ok(number.to_string()),
        _ => Err(format!("write a number or a string, not {value}")),
    }
}
