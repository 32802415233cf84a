use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use creel_policy::scheduling::SchedulingPolicy;
use creel_policy::{AdmissionPolicy, GroupMappingPolicy, RoutingPolicy};
use wasmtime::component::{HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine, Module, OptLevel, RegallocAlgorithm};

use crate::bindings::imports::RouterImports;
use crate::capabilities::{Granted, PluginMetrics};
use crate::limits::MAX_STACK_BYTES;
use crate::sandbox::{Sandbox, State};
use crate::ticker::Ticker;
use crate::{Component, Kind, LoadError, PluginConfig, direct, kinds};

/// Compiles and runs plugins. A process needs one; clones share it.
#[derive(Clone)]
pub struct Host(Arc<Runtime>);

pub(crate) struct Runtime {
    pub(crate) engine: Engine,
    /// Without one, time is counted in fuel.
    pub(crate) ticker: Option<Ticker>,
    linker: Linker<State>,
    metrics: PluginMetrics,
    /// By digest. Only bundled components are kept, which bounds it.
    compiled: Mutex<HashMap<String, Code>>,
}

/// A compiled component that has accepted its configuration. Clones share it.
#[derive(Clone)]
pub struct Plugin(Arc<Loaded>);

pub(crate) struct Loaded {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) name: String,
    pub(crate) kind: Kind,
    pub(crate) code: Code,
    pub(crate) settings_json: String,
    pub(crate) granted: Arc<Granted>,
}

#[derive(Clone)]
pub(crate) enum Code {
    Component(InstancePre<State>),
    Direct(wasmtime::InstancePre<State>),
}

fn runtime_error(error: impl std::fmt::Display) -> LoadError {
    LoadError::Runtime(format!("{error:#}"))
}

impl Host {
    /// A host that bounds each call by the clock.
    pub fn new() -> Result<Self, LoadError> {
        let engine = Self::engine(Config::new().epoch_interruption(true))?;
        let ticker = Ticker::start(engine.clone()).map_err(runtime_error)?;
        Self::start(engine, Some(ticker))
    }

    /// A host that bounds each call by counting instructions, so that a simulation or a test
    /// gives the same result on any machine.
    pub fn with_fuel() -> Result<Self, LoadError> {
        Self::start(Self::engine(Config::new().consume_fuel(true))?, None)
    }

    fn engine(config: &mut Config) -> Result<Engine, LoadError> {
        // An unoptimised compiler would spend most of a daemon's start on optimising.
        if cfg!(debug_assertions) {
            config.cranelift_opt_level(OptLevel::None);
            config.cranelift_regalloc_algorithm(RegallocAlgorithm::SinglePass);
        }
        Engine::new(config.max_wasm_stack(MAX_STACK_BYTES)).map_err(runtime_error)
    }

    fn start(engine: Engine, ticker: Option<Ticker>) -> Result<Self, LoadError> {
        let mut linker = Linker::new(&engine);
        RouterImports::add_to_linker::<_, HasSelf<State>>(&mut linker, |state| state)
            .map_err(runtime_error)?;
        let metrics = PluginMetrics::new().map_err(runtime_error)?;
        Ok(Self(Arc::new(Runtime { engine, ticker, linker, metrics, compiled: Mutex::default() })))
    }

    /// Publishes what plugins count through the `metrics` capability.
    pub fn register_metrics(&self, registry: &prometheus::Registry) -> prometheus::Result<()> {
        self.0.metrics.register(registry)
    }

    /// Compiles `component`, and proves that it starts with `config`. `name` is for its faults, its
    /// log lines and its metrics. This takes from milliseconds to many seconds, so keep it off the
    /// cores' tasks.
    pub fn load(
        &self,
        name: &str,
        component: &Component,
        config: &PluginConfig,
    ) -> Result<Plugin, LoadError> {
        let granted = Granted::new(name, component, &config.capabilities, &self.0.metrics)?;
        let granted = Arc::new(granted);
        let settings_json = serde_json::to_string(&config.settings)
            .map_err(|error| LoadError::Settings(error.to_string()))?;
        let start = |code| {
            let plugin = Plugin(Arc::new(Loaded {
                runtime: self.0.clone(),
                name: name.into(),
                kind: component.kind(),
                code,
                settings_json: settings_json.clone(),
                granted: granted.clone(),
            }));
            match plugin.kind() {
                Kind::Scheduling => drop(plugin.scheduling()?),
                Kind::Routing => drop(plugin.routing()?),
                Kind::Admission => drop(plugin.admission()?),
                Kind::GroupMapping => drop(plugin.group_mapping()?),
            }
            Ok(plugin)
        };
        if component.is_bundled() {
            return start(self.compile_bundled(component)?);
        }
        // Only the component has types to check against the WIT, so it is always tried first.
        let whole = start(self.compile_component(component)?)?;
        // A module may import what only its component provides, such as an adapter's functions.
        self.compile_module(component).map_or(Ok(whole), start)
    }

    /// A bundled scheduling policy, with no settings or capabilities.
    pub fn bundled_scheduling(&self, name: &str) -> Result<Box<dyn SchedulingPolicy>, LoadError> {
        self.load(name, &Component::bundled(name)?, &PluginConfig::default())?.scheduling()
    }

    fn compile_bundled(&self, component: &Component) -> Result<Code, LoadError> {
        let kept = || self.0.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(code) = kept().get(component.digest()) {
            return Ok(code.clone());
        }
        let code =
            self.compile_module(component).map_or_else(|| self.compile_component(component), Ok)?;
        kept().insert(component.digest().into(), code.clone());
        Ok(code)
    }

    fn compile_component(&self, component: &Component) -> Result<Code, LoadError> {
        let compiled =
            wasmtime::component::Component::from_binary(&self.0.engine, component.bytes())
                .map_err(|error| LoadError::NotAComponent(format!("{error:#}")))?;
        self.0.linker.instantiate_pre(&compiled).map(Code::Component).map_err(LoadError::mismatch)
    }

    /// `None` unless the component has a module that can be called directly.
    fn compile_module(&self, component: &Component) -> Option<Code> {
        let compiled = Module::from_binary(&self.0.engine, direct::module_in(component)?).ok()?;
        let linker = direct::linker(&self.0.engine, component.imports()).ok()?;
        linker.instantiate_pre(&compiled).map(Code::Direct).ok()
    }
}

/// Each method makes a policy with a memory of its own, in microseconds. After a fault, the policy
/// replaces its instance by itself.
impl Plugin {
    pub fn kind(&self) -> Kind {
        self.0.kind
    }

    pub fn scheduling(&self) -> Result<Box<dyn SchedulingPolicy>, LoadError> {
        Ok(Box::new(kinds::Scheduling::new(Sandbox::new(self.0.clone())?)?))
    }

    pub fn routing(&self) -> Result<Box<dyn RoutingPolicy>, LoadError> {
        Ok(Box::new(kinds::Routing::new(self.0.clone())?))
    }

    pub fn admission(&self) -> Result<Box<dyn AdmissionPolicy>, LoadError> {
        Ok(Box::new(kinds::Admission::new(self.0.clone())?))
    }

    pub fn group_mapping(&self) -> Result<Box<dyn GroupMappingPolicy>, LoadError> {
        Ok(Box::new(kinds::GroupMapping::new(self.0.clone())?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scheduling_policy_from_the_sdk_is_called_directly() {
        let (host, bundled) = (Host::with_fuel().unwrap(), Component::bundled("fifo").unwrap());
        // An empty custom section makes it a stranger's.
        let deployed = Component::new([bundled.bytes(), &[0, 1, 0]].concat()).unwrap();
        for component in [bundled, deployed] {
            let plugin = host.load("tested", &component, &PluginConfig::default()).unwrap();
            assert!(matches!(plugin.0.code, Code::Direct(_)));
        }
    }
}
