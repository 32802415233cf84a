//! The small requests and responses of the client and administration protocols.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use creel_model::{AppFilter, AppId, NodeState, Time};

use super::ids::{AppIdProto, PriorityProto};
use super::resource::{ResourceTypeProto, WithBuiltIn};
use super::submission::LIFETIME;
use super::{Codec, Or, Wire, pack};
use crate::{Kill, Result};

const ALL_APPS: i32 = 0;
const OWN_APPS: i32 = 2;

mirror! {
    KillProto for Kill {
        1 => app: AppIdProto,
        2 => diagnostics: Option<String>,
    }
}

wrapper! {
    NodeStatesProto(1 => Vec<i32>) for BTreeSet<NodeState>;
    ClusterLabelsProto(2 => Vec<LabelProto>) for BTreeMap<String, bool>;
    UserProto(1 => String) for String;
}

pair! {
    MoveProto(AppIdProto, String) for (AppId, String);
    NewPriorityProto(AppIdProto, PriorityProto) for (AppId, i32);
    NewExpiryProto(AppIdProto, ExpiryProto) for (AppId, Time);
}

message! {
    AppFilterProto {
        1 => app_types: Vec<String>,
        2 => states: Vec<i32>,
        3 => users: Vec<String>,
        4 => queues: Vec<String>,
        5 => limit: i64 = "9223372036854775807",
        6 => submitted_from: Option<i64>,
        7 => submitted_until: Option<i64>,
        8 => finished_from: Option<i64>,
        9 => finished_until: Option<i64>,
        10 => tags: Vec<String>,
        11 => scope: i32,
        12 => name: Option<String>,
    }

    ExpiryProto {
        1 => kind: i32,
        2 => expires: String,
    }

    LabelProto {
        1 => name: String,
        2 => exclusive: bool = "true",
    }

    ResourceTypesProto {
        1 => types: Vec<ResourceTypeProto>,
    }

    SubclusterProto {
        1 => name: Option<String>,
    }
}

impl Wire<AppFilter> for AppFilterProto {
    fn pack(filter: AppFilter) -> Self {
        let (submitted_from, submitted_until) =
            filter.submitted.map(RangeInclusive::into_inner).unzip();
        let (finished_from, finished_until) =
            filter.finished.map(RangeInclusive::into_inner).unzip();
        Self {
            app_types: pack(filter.app_types),
            states: pack(filter.states),
            users: pack(filter.users),
            queues: pack(filter.queues),
            limit: Or(i64::MAX).pack(filter.limit),
            submitted_from: pack(submitted_from),
            submitted_until: pack(submitted_until),
            finished_from: pack(finished_from),
            finished_until: pack(finished_until),
            tags: pack(filter.tags),
            scope: if filter.own { OWN_APPS } else { ALL_APPS },
            name: filter.name,
        }
    }

    fn unpack(self) -> Result<AppFilter> {
        Ok(AppFilter {
            states: field!(self.states),
            app_types: field!(self.app_types),
            users: field!(self.users),
            queues: field!(self.queues),
            tags: field!(self.tags),
            name: self.name,
            submitted: span(field!(self.submitted_from), field!(self.submitted_until)),
            finished: span(field!(self.finished_from), field!(self.finished_until)),
            limit: field!(self.limit as Or(i64::MAX)),
            own: self.scope == OWN_APPS,
        })
    }
}

fn span(from: Option<Time>, until: Option<Time>) -> Option<RangeInclusive<Time>> {
    from.or(until).map(|_| from.unwrap_or_default()..=until.unwrap_or(Time(u64::MAX)))
}

impl Wire<Time> for ExpiryProto {
    fn pack(expires: Time) -> Self {
        Self { kind: LIFETIME, expires: pack(expires) }
    }

    fn unpack(self) -> Result<Time> {
        self.expires.unpack()
    }
}

impl Wire<(String, bool)> for LabelProto {
    fn pack((name, exclusive): (String, bool)) -> Self {
        Self { name, exclusive }
    }

    fn unpack(self) -> Result<(String, bool)> {
        Ok((self.name, self.exclusive))
    }
}

impl Wire<Vec<String>> for ResourceTypesProto {
    fn pack(named: Vec<String>) -> Self {
        Self { types: WithBuiltIn.pack(named) }
    }

    fn unpack(self) -> Result<Vec<String>> {
        WithBuiltIn.unpack(self.types)
    }
}

impl Wire<Option<String>> for SubclusterProto {
    fn pack(name: Option<String>) -> Self {
        Self { name }
    }

    fn unpack(self) -> Result<Option<String>> {
        Ok(self.name.filter(|name| !name.is_empty()))
    }
}
