//! Cases for the kinds whose input is one request. `given` is the request itself.

use anyhow::{Result, bail, ensure};
use creel_policy::{
    AdmissionPolicy, AdmissionRequest, FaultKind, GroupMappingPolicy, GroupRequest, RoutingPolicy,
    RoutingRequest, Verdict,
};
use serde::Deserialize;

use super::same;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Route {
    Ranking(Vec<String>),
    First(String),
}

pub(super) fn check_routing(
    policy: &mut (dyn RoutingPolicy + 'static),
    request: &RoutingRequest,
    expect: &Route,
) -> Result<()> {
    let ranked = policy.rank(request)?;
    match (expect, ranked.first()) {
        (Route::Ranking(expected), _) => same(expected, &ranked),
        (Route::First(expected), Some(first)) => same(expected, first),
        (Route::First(expected), None) => {
            bail!("expected {expected:?}, and the plugin ranked none")
        }
    }
}

/// An expected denial need only be a part of the reason.
pub(super) fn check_admission(
    policy: &mut (dyn AdmissionPolicy + 'static),
    request: &AdmissionRequest,
    expect: &Verdict,
) -> Result<()> {
    let verdict = policy.admit(request)?;
    let agrees = match (expect, &verdict) {
        (Verdict::Deny(part), Verdict::Deny(reason)) => reason.contains(part),
        _ => *expect == verdict,
    };
    let [expect, verdict] = [expect, &verdict].map(toml::Value::try_from);
    ensure!(agrees, "expected {}, and the plugin answered {}", expect?, verdict?);
    Ok(())
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Membership {
    Groups(Vec<String>),
    /// A part of the reason why the plugin has no answer.
    Error(String),
}

pub(super) fn check_groups(
    policy: &mut (dyn GroupMappingPolicy + 'static),
    request: &GroupRequest,
    expect: &Membership,
) -> Result<()> {
    match (expect, policy.groups(request)) {
        (Membership::Error(part), Err(fault))
            if fault.kind == FaultKind::SourceDown && fault.message.contains(part) =>
        {
            Ok(())
        }
        (_, answer) => same(expect, &Membership::Groups(answer?)),
    }
}
