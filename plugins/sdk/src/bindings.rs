//! Code generated from the WIT worlds, and the macros that tie a policy to it.

pub mod imports {
    wit_bindgen::generate!({ world: "router-imports", additional_derives: [PartialEq] });
}

/// Each exported interface is generated once, as a world of its own, because the four worlds
/// share one. A component's world is the union of those that it is linked with.
macro_rules! exports {
    ($module:ident, $macro:tt, $world:tt $(, with $shared_types:tt)? $(, skip $own:tt)?) => {
        pub mod $module {
            wit_bindgen::generate!({
                path: "wit",
                inline: $world,
                additional_derives: [PartialEq],
                pub_export_macro: true,
                export_macro_name: $macro,
                with: { $($shared_types: crate::bindings::imports::creel::plugin::application)? },
                skip: [$($own)?],
            });
        }
    };
}

exports!(
    settings,
    "settings_exports",
    "package creel:sdk; world settings-exports { export creel:plugin/settings@1.0.0; }"
);
exports!(
    scheduling,
    "scheduling_exports",
    "package creel:sdk; world scheduling-exports { export creel:plugin/scheduling@1.0.0; }",
    skip "keys"
);
exports!(
    routing,
    "routing_exports",
    "package creel:sdk; world routing-exports { export creel:plugin/routing@1.0.0; }",
    with "creel:plugin/application@1.0.0"
);
exports!(
    admission,
    "admission_exports",
    "package creel:sdk; world admission-exports { export creel:plugin/admission@1.0.0; }",
    with "creel:plugin/application@1.0.0"
);
exports!(
    group_mapping,
    "group_mapping_exports",
    "package creel:sdk; world group-mapping-exports { export creel:plugin/group-mapping@1.0.0; }"
);

#[doc(hidden)]
#[macro_export]
macro_rules! export_world {
    ($module:ident, $exports:ident, $policy:ty) => {
        /// Public, so that a native build does not take the policy for dead code.
        #[doc(hidden)]
        pub fn check_settings(json: &str) -> Result<(), String> {
            <$policy as $crate::Settings>::from_json(json).map(drop)
        }

        // A native linker refuses the names of WIT exports.
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Exported = $crate::Instance<$policy>;
            $crate::bindings::settings::settings_exports!(Exported with_types_in $crate::bindings::settings);
            $crate::bindings::$module::$exports!(Exported with_types_in $crate::bindings::$module);
        };
    };
}

/// Makes this crate a scheduling plugin. The type implements [`crate::scheduling::Scheduling`].
#[macro_export]
macro_rules! export_scheduling {
    ($policy:ty) => {
        $crate::export_world!(scheduling, scheduling_exports, $policy);

        #[cfg(target_family = "wasm")]
        const _: () = {
            #[unsafe(export_name = "creel:plugin/scheduling@1.0.0#keys")]
            unsafe extern "C" fn keys(now: f64, rows: *mut f64, len: usize) -> *const [usize; 2] {
                // SAFETY: only the host calls this.
                unsafe { $crate::Instance::<$policy>::keys(now, rows, len) }
            }

            #[unsafe(export_name = "creel-direct")]
            extern "C" fn standing_rows(len: usize) -> *mut f64 {
                $crate::Instance::<$policy>::standing_rows(len)
            }
        };
    };
}

/// Makes this crate a routing plugin. The type implements [`crate::routing::Routing`].
#[macro_export]
macro_rules! export_routing {
    ($policy:ty) => {
        $crate::export_world!(routing, routing_exports, $policy);
    };
}

/// Makes this crate an admission plugin. The type implements [`crate::admission::Admission`].
#[macro_export]
macro_rules! export_admission {
    ($policy:ty) => {
        $crate::export_world!(admission, admission_exports, $policy);
    };
}

/// Makes this crate a group mapping plugin. The type implements
/// [`crate::group_mapping::GroupMapping`].
#[macro_export]
macro_rules! export_group_mapping {
    ($policy:ty) => {
        $crate::export_world!(group_mapping, group_mapping_exports, $policy);
    };
}
