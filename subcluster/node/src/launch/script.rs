//! The launch script: an `export` for each variable, then the command.
//!
//! What the application supplies goes between double quotes unescaped, as in YARN, since clients
//! count on the shell expanding it. What the node supplies is quoted as plain text.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use creel_model::{LaunchContext, NodeId};

use super::{SHELL, TOKEN_FILE, java};
use crate::folders::{Folders, Placement, is_plain};
use crate::ledger::Record;

/// The data folder by another name: the script's parent is a keeper, which works there.
const DATA_FOLDER_ALIAS: &str = "/proc/$PPID/cwd";
const GPU_VARIABLES: [&str; 2] = ["CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"];

/// What is the same for every container on a node.
pub(crate) struct Surroundings {
    /// The data folder, if containers are told of it by its alias.
    aliased: Option<PathBuf>,
    /// Defaults that a container may override, and facts that it may not.
    inherited: Vec<(String, String)>,
    facts: [(&'static str, String); 4],
    add_opens: &'static str,
}

impl Surroundings {
    pub fn new(
        folders: &Folders,
        node: &NodeId,
        http_port: u16,
        program: &Path,
        inherit: &[String],
    ) -> anyhow::Result<Self> {
        let java_home = java::home();
        let mut inherited = Vec::new();
        for name in inherit {
            ensure!(is_name(name), "{name:?} in `node.inherited-environment` {NOT_A_NAME}");
            let value = match name.as_str() {
                "JAVA_HOME" => java_home.as_ref().map(|home| home.display().to_string()),
                // As in Hadoop's scripts. The default class path of apps is made of these.
                "HADOOP_COMMON_HOME" | "HADOOP_HDFS_HOME" | "HADOOP_YARN_HOME"
                | "HADOOP_MAPRED_HOME" => env::var(name).or_else(|_| env::var("HADOOP_HOME")).ok(),
                _ => env::var(name).ok(),
            };
            inherited.extend(value.map(|value| (name.clone(), value)));
        }
        Ok(Self {
            aliased: (!is_plain(folders.root())).then(|| folders.root().into()),
            inherited,
            facts: [
                ("NM_HOST", node.host.to_string()),
                ("NM_PORT", node.port.to_string()),
                ("NM_HTTP_PORT", http_port.to_string()),
                ("CREEL_BIN", program.display().to_string()),
            ],
            add_opens: java::add_opens(java_home.as_deref()),
        })
    }

    pub(super) fn script(
        &self,
        record: &Record,
        context: &LaunchContext,
        placement: &Placement,
    ) -> anyhow::Result<String> {
        ensure!(!context.commands.is_empty(), "the container has no command; give it one");
        let own = self.own_variables(record, placement);
        let logs = self.as_told(&placement.logs);
        let expand = |text: &str| {
            let text = text.replace("<LOG_DIR>", &logs).replace("<CPS>", ":");
            text.replace("<ADD_OPENS>", self.add_opens).replace("{{", "$").replace("}}", "")
        };
        let mut theirs = BTreeMap::new();
        for (name, value) in &context.environment {
            ensure!(is_name(name), "{name:?} in the container's environment {NOT_A_NAME}");
            if own.iter().all(|(reserved, _)| reserved != name) {
                theirs.insert(name.as_str(), expand(value));
            }
        }
        let home = ("HOME", expanding(self.as_told(&placement.work)));
        let inherited = self.inherited.iter().map(|(name, value)| (name.as_str(), literal(value)));
        let ordered = dependencies_first(&theirs).into_iter();
        let exports: String = [home]
            .into_iter()
            .chain(inherited)
            .chain(own)
            .chain(ordered.map(|name| (name, expanding(&theirs[name]))))
            .map(|(name, word)| format!("export {name}={word}\n"))
            .collect();
        let command = expanding(expand(&context.commands.join(" ")));
        Ok(format!("set -e\n{exports}exec {SHELL} -c {command}\n"))
    }

    /// Each value is a shell word.
    fn own_variables(&self, record: &Record, placement: &Placement) -> Vec<(&str, String)> {
        let (Record { id, user, .. }, Placement { scratch, work, logs }) = (record, placement);
        let scratch: Vec<_> = scratch.iter().map(|folder| self.as_told(folder)).collect();
        let mut variables = vec![
            ("CONTAINER_ID", id.to_string()),
            ("USER", literal(user)),
            ("LOGNAME", literal(user)),
            ("JVM_PID", "$$".into()),
            ("PWD", expanding(self.as_told(work))),
            ("LOCAL_DIRS", expanding(scratch.join(","))),
            ("LOCAL_USER_DIRS", expanding(scratch.join(","))),
            ("LOG_DIRS", expanding(self.as_told(logs))),
            ("HADOOP_TOKEN_FILE_LOCATION", expanding(self.as_told(&work.join(TOKEN_FILE)))),
        ];
        if let Some(gpus) = &record.gpus {
            let indices = literal(&gpus.iter().map(u32::to_string).collect::<Vec<_>>().join(","));
            variables.extend(GPU_VARIABLES.map(|name| (name, indices.clone())));
            // So that CUDA counts them as `nvidia-smi` does.
            variables.push(("CUDA_DEVICE_ORDER", "PCI_BUS_ID".into()));
        }
        variables.extend(self.facts.iter().map(|(name, value)| (*name, literal(value))));
        variables
    }

    fn as_told(&self, path: &Path) -> String {
        match self.aliased.as_ref().and_then(|root| path.strip_prefix(root).ok()) {
            Some(inside) => format!("{DATA_FOLDER_ALIAS}/{}", inside.display()),
            None => path.display().to_string(),
        }
    }
}

fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn expanding(text: impl std::fmt::Display) -> String {
    format!("\"{text}\"")
}

const NOT_A_NAME: &str = "cannot name a shell variable; use only letters, digits and `_`";

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_part)
}

/// The names in `$NAME`, `${NAME...}` and `${#NAME}`.
fn references(value: &str) -> impl Iterator<Item = &str> {
    let after_dollars = value.split('$').skip(1).map(|rest| rest.trim_start_matches(['{', '#']));
    after_dollars.filter_map(|rest| rest.split(|c| !is_name_part(c)).next())
}

/// Orders variables so that each follows those that it refers to. A cycle is cut where it closes.
fn dependencies_first<'a>(variables: &'a BTreeMap<&'a str, String>) -> Vec<&'a str> {
    enum Step<'a> {
        Visit(&'a str),
        Emit(&'a str),
    }
    let (mut ordered, mut seen) = (Vec::new(), BTreeSet::new());
    let mut steps: Vec<_> = variables.keys().rev().map(|name| Step::Visit(name)).collect();
    while let Some(step) = steps.pop() {
        match step {
            Step::Emit(name) => ordered.push(name),
            Step::Visit(name) if variables.contains_key(name) && seen.insert(name) => {
                steps.push(Step::Emit(name));
                steps.extend(references(&variables[name]).map(Step::Visit));
            }
            Step::Visit(_) => {}
        }
    }
    ordered
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn variables_follow_those_that_they_refer_to() {
        let variables = [("A", "$C:${B:-$D}:$A"), ("B", "$C"), ("C", "$PATH"), ("D", "$A")];
        let variables = variables.map(|(name, value)| (name, value.to_owned())).into();
        assert_eq!(dependencies_first(&variables), ["D", "C", "B", "A"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 32, ..Default::default()
        })]

        #[test]
        fn the_shell_reads_a_literal_back_unchanged(text in "[a'\"$`\\\\ \n;(é]{0,12}") {
            let print = format!("printf %s {}", literal(&text));
            let output = Command::new(SHELL).args(["-c", &print]).output()?;
            prop_assert_eq!(String::from_utf8(output.stdout)?, text);
        }
    }
}
