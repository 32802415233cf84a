use creel_policy::Fault;

use crate::component::VERSION;
use crate::{Component, Kind, MAX_COMPONENT_BYTES};

/// Why a plugin was refused.
#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error("no bundled plugin is named {0:?}; there are {names}", names = bundled_names())]
    NotBundled(String),
    #[error("the file is larger than the {} MiB that a plugin may be", MAX_COMPONENT_BYTES >> 20)]
    TooLarge,
    #[error("the file is not a WebAssembly component ({0}); `creel plugin build` makes one")]
    NotAComponent(String),
    #[error(
        "the component is not a Creel plugin: it must export exactly one of the interfaces \
         scheduling, routing, admission and group-mapping of creel:plugin, and it exports {0:?}"
    )]
    WrongWorld(Vec<String>),
    #[error(
        "the component was built for {0}, and this Creel serves creel:plugin@{VERSION}; \
         build it against that version, or upgrade Creel"
    )]
    WrongVersion(String),
    #[error("the plugin is for {found}, and one for {wanted} is needed")]
    WrongKind { wanted: Kind, found: Kind },
    #[error(
        "the component imports {import}, which no {kind} plugin can have; build it for \
         wasm32-unknown-unknown, with only the imports of the world {kind}-plugin"
    )]
    ForbiddenImport { kind: Kind, import: String },
    #[error(
        "the plugin uses the capability `{capability}`, which is not granted; \
         under [capabilities] in its configuration, write {example}"
    )]
    NotGranted { capability: &'static str, example: &'static str },
    #[error("capabilities.{key}: {problem}")]
    BadGrant { key: String, problem: String },
    #[error("the component does not match creel:plugin@{VERSION}: {0}")]
    Mismatch(String),
    #[error("the plugin refuses its settings: {0}")]
    Settings(String),
    #[error("the plugin failed as it started: {0}")]
    Start(Fault),
    #[error("cannot start the WebAssembly runtime: {0}")]
    Runtime(String),
}

fn bundled_names() -> String {
    Component::bundled_names().collect::<Vec<_>>().join(", ")
}

impl LoadError {
    pub(crate) fn mismatch(error: wasmtime::Error) -> Self {
        Self::Mismatch(format!("{error:#}"))
    }
}
