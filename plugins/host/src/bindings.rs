//! Code generated from the WIT worlds.

pub(crate) use imports::creel::plugin::{
    abort, application, files, http, ldap, log, metrics, system_groups,
};

pub(crate) mod imports {
    wasmtime::component::bindgen!({
        path: "../../wit/v1",
        world: "router-imports",
        imports: { "creel:plugin/abort": trappable },
    });
}

macro_rules! world {
    ($module:ident, $world:tt) => {
        pub(crate) mod $module {
            wasmtime::component::bindgen!({
                path: "../../wit/v1",
                world: $world,
                with: { "creel:plugin": super::imports::creel::plugin },
            });
        }
    };
}

world!(scheduling, "scheduling-plugin");
world!(routing, "routing-plugin");
world!(admission, "admission-plugin");
world!(group_mapping, "group-mapping-plugin");
