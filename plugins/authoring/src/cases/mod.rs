//! Table-driven tests. Each `[[case]]` of `cases.toml` gives a plugin some input and states what
//! it should answer.

mod requests;
mod scene;
mod scheduling;

use std::fmt::Debug;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use creel_plugin_host::{Component, Host, Kind, LoadError, PluginConfig};
use serde::Deserialize;
use serde::de::DeserializeOwned;

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub name: String,
    /// How the answer differed from the expected one, if it did.
    pub failure: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table<Given, Expect> {
    #[serde(default = "Vec::new")]
    case: Vec<Case<Given, Expect>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case<Given, Expect> {
    name: String,
    /// Runs on the instance that the case before it left, for plugins that keep state.
    #[serde(default)]
    continues: bool,
    given: Given,
    expect: Expect,
}

/// Runs the cases in `dir` against `component`, configured by the `plugin.toml` there, if any.
pub fn run_cases(host: &Host, component: &Component, dir: &Path) -> Result<Vec<Outcome>> {
    let (config_file, cases) = (dir.join("plugin.toml"), dir.join("cases.toml"));
    let config: PluginConfig =
        if config_file.exists() { read(&config_file)? } else { PluginConfig::default() };
    let name = dir.file_name().unwrap_or(dir.as_os_str()).to_string_lossy();
    let plugin = host
        .load(&name, component, &config.relative_to(dir))
        .with_context(|| format!("the plugin does not load with {}", config_file.display()))?;
    match plugin.kind() {
        Kind::Scheduling => run(&cases, || plugin.scheduling(), scheduling::check),
        Kind::Routing => run(&cases, || plugin.routing(), requests::check_routing),
        Kind::Admission => run(&cases, || plugin.admission(), requests::check_admission),
        Kind::GroupMapping => run(&cases, || plugin.group_mapping(), requests::check_groups),
    }
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let parse = || anyhow::Ok(toml::from_str(&fs::read_to_string(path)?)?);
    parse().with_context(|| format!("cannot read {}", path.display()))
}

fn run<Policy: ?Sized, Given: DeserializeOwned, Expect: DeserializeOwned>(
    path: &Path,
    instantiate: impl Fn() -> Result<Box<Policy>, LoadError>,
    check: impl Fn(&mut Policy, &Given, &Expect) -> Result<()>,
) -> Result<Vec<Outcome>> {
    let table: Table<Given, Expect> = read(path)?;
    ensure!(!table.case.is_empty(), "{} has no [[case]]", path.display());
    let (mut policy, mut outcomes) = (instantiate()?, Vec::new());
    for Case { name, continues, given, expect } in table.case {
        if !continues {
            policy = instantiate()?;
        }
        let failure = check(&mut policy, &given, &expect).err().map(|error| format!("{error:#}"));
        outcomes.push(Outcome { name, failure });
    }
    Ok(outcomes)
}

fn same<T: PartialEq + Debug + ?Sized>(expected: &T, answer: &T) -> Result<()> {
    ensure!(expected == answer, "expected {expected:?}, and the plugin answered {answer:?}");
    Ok(())
}
