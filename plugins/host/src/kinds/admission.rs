use std::time::Duration;

use creel_model::abridge;
use creel_policy::{AdmissionPolicy, AdmissionRequest, Amendment, Fault, Verdict};
use wasmtime::Store;
use wasmtime::component::Instance;

use super::{check_names, invalid_reply};
use crate::Kind;
use crate::bindings::admission::AdmissionPlugin;
use crate::bindings::admission::exports::creel::plugin::admission as wit;
use crate::limits::{MAX_ADDED_TAGS, MAX_MESSAGE_BYTES};
use crate::sandbox::{Sandbox, State, World};

pub(crate) type Admission = Sandbox<AdmissionPlugin>;

impl World for AdmissionPlugin {
    const KIND: Kind = Kind::Admission;

    fn bind(store: &mut Store<State>, instance: &Instance) -> wasmtime::Result<Self> {
        Self::new(store, instance)
    }
}

impl AdmissionPolicy for Admission {
    fn admit(&mut self, request: &AdmissionRequest) -> Result<Verdict, Fault> {
        let AdmissionRequest { now, app } = request;
        self.revive().call(|plugin, store| {
            Ok(match plugin.creel_plugin_admission().call_admit(store, now.0, &app.into())? {
                wit::Verdict::Allow => Verdict::Allow,
                wit::Verdict::Deny(reason) => Verdict::Deny(abridge(reason, MAX_MESSAGE_BYTES)),
                wit::Verdict::Amend(amendment) => Verdict::Amend(checked(amendment)?),
            })
        })
    }
}

fn checked(amendment: wit::Amendment) -> wasmtime::Result<Amendment> {
    check_names("queue", &amendment.queue)?;
    check_names("tag", &amendment.add_tags)?;
    if amendment.add_tags.len() > MAX_ADDED_TAGS {
        return Err(invalid_reply(format!("added more than {MAX_ADDED_TAGS} tags")));
    }
    if amendment.lifetime_ms == Some(0) || amendment.max_attempts == Some(0) {
        return Err(invalid_reply("set a lifetime or a number of attempts to zero"));
    }
    Ok(Amendment {
        queue: amendment.queue,
        priority: amendment.priority,
        add_tags: amendment.add_tags.into_iter().collect(),
        remove_tags: amendment.remove_tags.into_iter().collect(),
        lifetime: amendment.lifetime_ms.map(Duration::from_millis),
        max_attempts: amendment.max_attempts,
    })
}
