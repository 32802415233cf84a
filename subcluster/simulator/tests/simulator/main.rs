//! Scenarios and traces in, reports out.

mod bad_input;
mod federation;
mod page;
mod policies;
mod scenarios;
mod traces;

use std::path::PathBuf;

use anyhow::Result;
use creel_simulator::{Choices, ClusterShape, Report, Scenario, Setup, simulate};
use serde_json::Value;
use tempfile::TempDir;

/// An input file, and the options to run it with.
struct Trial {
    folder: TempDir,
    input: PathBuf,
    shape: ClusterShape,
    choices: Choices,
}

impl Trial {
    fn new(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let folder = TempDir::new().unwrap();
        let input = folder.path().join(name);
        std::fs::write(&input, contents).unwrap();
        Self { folder, input, shape: ClusterShape::default(), choices: Choices::default() }
    }

    fn scenario(toml: &str) -> Self {
        Self::new("scenario.toml", toml)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path
    }

    fn reports(&self, until: Option<&str>) -> Result<Vec<Report>> {
        let scenario = Scenario::load(&self.input, &self.shape)?;
        let until = until.map(|text| humantime::parse_duration(text).unwrap());
        let setups = Setup::prepare(&scenario, &self.choices)?;
        setups.iter().map(|setup| simulate(&scenario, setup, until, |_| ())).collect()
    }

    fn json(&self, until: Option<&str>) -> Value {
        serde_json::to_value(self.reports(until).unwrap()).unwrap()
    }

    fn at(&self, time: &str) -> Value {
        self.json(Some(time))[0].take()
    }

    fn at_end(&self) -> Value {
        self.json(None)[0].take()
    }

    /// Both sides of a comparison.
    fn compared(&self) -> [Value; 2] {
        serde_json::from_value(self.json(None)).unwrap()
    }

    fn error(&self) -> String {
        format!("{:#}", self.reports(None).err().expect("the input should be refused"))
    }
}

/// One field of each of some apps.
fn of_apps<const N: usize>(report: &Value, field: &str, apps: [&str; N]) -> [f64; N] {
    apps.map(|app| report["apps"][app][field].as_f64().unwrap_or_else(|| panic!("{report:#}")))
}
