//! What an operator meets first: the archive, `creel init` and `creel doctor`.

mod archive;
pub mod doctor;
mod init;

use std::process::Command;

use serde::Deserialize;

use crate::harness::{Run, Sandbox};

/// Writes the folder `site`, and gives what was printed.
fn init(sandbox: &Sandbox, options: &str) -> String {
    let mut init = sandbox.creel(&["init", "site", "--data-dir"]);
    init.arg(sandbox.path("data")).args(options.split_whitespace()).run().success()
}

#[derive(Debug, Deserialize)]
struct Finding {
    check: String,
    level: String,
    message: String,
    fix: Option<String>,
}

/// What one run of `creel doctor` found.
#[derive(Debug)]
struct Findings(Vec<Finding>);

impl Findings {
    /// Checks what holds for every run: the exit status, and a fix for each trouble.
    fn of(doctor: &mut Command) -> Self {
        let output = doctor.arg("--json").run();
        let all = Self(serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output}")));
        assert_eq!(output.code, Some(i32::from(!all.failed().is_empty())), "{output}");
        assert!(all.0.iter().all(|it| it.fix.is_none() == (it.level == "ok")), "{output}");
        all
    }

    fn failed(&self) -> Vec<&str> {
        self.0.iter().filter(|it| it.level == "failure").map(|it| &*it.check).collect()
    }

    /// The messages and fixes of one check at one level.
    fn said(&self, check: &str, level: &str) -> String {
        let found = self.0.iter().filter(|it| it.check == check && it.level == level);
        found
            .map(|it| format!("{}\n{}\n", it.message, it.fix.as_deref().unwrap_or_default()))
            .collect()
    }
}

fn examine_host(sandbox: &Sandbox, config: &str) -> Findings {
    Findings::of(&mut sandbox.creel(&["doctor", "--config", config]))
}
