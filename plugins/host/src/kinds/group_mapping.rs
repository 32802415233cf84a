use creel_policy::{Fault, FaultKind, GroupMappingPolicy, GroupRequest};
use wasmtime::Store;
use wasmtime::component::Instance;

use super::check_names;
use crate::Kind;
use crate::bindings::group_mapping::GroupMappingPlugin;
use crate::sandbox::{Sandbox, State, World};

pub(crate) type GroupMapping = Sandbox<GroupMappingPlugin>;

impl World for GroupMappingPlugin {
    const KIND: Kind = Kind::GroupMapping;

    fn bind(store: &mut Store<State>, instance: &Instance) -> wasmtime::Result<Self> {
        Self::new(store, instance)
    }
}

impl GroupMappingPolicy for GroupMapping {
    fn groups(&mut self, request: &GroupRequest) -> Result<Vec<String>, Fault> {
        let GroupRequest { now, user } = request;
        let answer = self.revive().call(|plugin, store| {
            let answer = plugin.creel_plugin_group_mapping().call_groups(store, now.0, user)?;
            check_names("group", answer.iter().flatten())?;
            Ok(answer)
        })?;
        answer.map_err(|why| self.fault(FaultKind::SourceDown, &format!("has no answer: {why}")))
    }
}
