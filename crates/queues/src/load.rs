use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::findings::Origin;
use crate::{LoadError, QueueConfig};

#[derive(Clone, Debug, PartialEq)]
pub struct Loaded {
    pub config: QueueConfig,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct QueueSettings {
    table: toml::Table,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Properties {}

fn unwritten<T>() -> Result<T, LoadError> {
    Err(Origin::default().refuses("queue files cannot be read yet"))
}

impl Properties {
    pub fn load(_path: &Path) -> Result<Self, LoadError> {
        unwritten()
    }

    pub fn get(&self, _name: &str) -> Option<String> {
        None
    }
}

impl QueueSettings {
    pub fn load(&self, _base_dir: &Path, _site: Option<&Properties>) -> Result<Loaded, LoadError> {
        if self.table.is_empty() {
            return Ok(Loaded { config: QueueConfig::default(), warnings: Vec::new() });
        }
        unwritten()
    }
}

pub fn load_file(_path: &Path, _site: Option<&Properties>) -> Result<Loaded, LoadError> {
    unwritten()
}

pub fn load_text(_text: &str, _site: Option<&Properties>) -> Result<Loaded, LoadError> {
    unwritten()
}
