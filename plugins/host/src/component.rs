//! What can be read from a plugin's bytes without compiling them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;
use wasmparser::{Parser, Payload};

use crate::{LoadError, MAX_COMPONENT_BYTES};

/// The version of `creel:plugin` that this host serves.
pub(crate) const VERSION: &str = "1.0.0";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Scheduling,
    Routing,
    Admission,
    GroupMapping,
}

impl Kind {
    pub const ALL: [Self; 4] =
        [Self::Scheduling, Self::Routing, Self::Admission, Self::GroupMapping];

    /// Also the name of the WIT interface that such a plugin exports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Scheduling => "scheduling",
            Self::Routing => "routing",
            Self::Admission => "admission",
            Self::GroupMapping => "group-mapping",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Kind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL.into_iter().find(|kind| kind.as_str() == text).ok_or_else(|| {
            format!("the kinds of plugin are {}", Self::ALL.map(Self::as_str).join(", "))
        })
    }
}

/// A WebAssembly component that claims to be a plugin of a version that this host serves.
#[derive(Clone)]
pub struct Component {
    bytes: Cow<'static, [u8]>,
    kind: Kind,
    digest: String,
    imports: Vec<String>,
}

impl Component {
    /// Also takes the core module that a compiler leaves, and wraps it as a component.
    pub fn new(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self, LoadError> {
        let mut bytes = bytes.into();
        if bytes.len() > MAX_COMPONENT_BYTES {
            return Err(LoadError::TooLarge);
        }
        if Parser::is_core_wasm(&bytes) {
            bytes = wrap(&bytes)?.into();
        }
        if !Parser::is_component(&bytes) {
            return Err(LoadError::NotAComponent("it does not begin as one".into()));
        }
        let Names { imports, exports } =
            Names::read(&bytes).map_err(|error| LoadError::NotAComponent(error.to_string()))?;
        let kind = kind_of(exports)?;
        Ok(Self { kind, digest: hex::encode(Sha256::digest(&bytes)), imports, bytes })
    }

    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The SHA-256 of [`Self::bytes`], in hexadecimal.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn imports(&self) -> &[String] {
        &self.imports
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} component {}", self.kind, self.digest)
    }
}

fn wrap(module: &[u8]) -> Result<Vec<u8>, LoadError> {
    wit_component::ComponentEncoder::default()
        .validate(true)
        .module(module)
        .and_then(|mut encoder| encoder.encode())
        .map_err(|error| {
            LoadError::NotAComponent(format!("it is a module that cannot become one: {error:#}"))
        })
}

/// The interface's own name, if `name` is from `creel:plugin`.
pub(crate) fn creel_interface(name: &str) -> Result<Option<&str>, LoadError> {
    match name.strip_prefix("creel:plugin/").map(|rest| rest.split_once('@')) {
        None => Ok(None),
        Some(Some((interface, VERSION))) => Ok(Some(interface)),
        Some(_) => Err(LoadError::WrongVersion(name.into())),
    }
}

fn kind_of(exports: Vec<String>) -> Result<Kind, LoadError> {
    let mut kinds = Vec::new();
    for name in &exports {
        kinds.extend(creel_interface(name)?.and_then(|interface| interface.parse::<Kind>().ok()));
    }
    match kinds[..] {
        [kind] => Ok(kind),
        _ => Err(LoadError::WrongWorld(exports)),
    }
}

/// The imports and exports of the outermost component.
#[derive(Default)]
struct Names {
    imports: Vec<String>,
    exports: Vec<String>,
}

impl Names {
    fn read(bytes: &[u8]) -> wasmparser::Result<Self> {
        let (mut names, mut depth) = (Self::default(), 0);
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    for import in imports {
                        names.imports.push(import?.name.name.into());
                    }
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    for export in exports {
                        names.exports.push(export?.name.name.into());
                    }
                }
                _ => {}
            }
        }
        Ok(names)
    }
}
