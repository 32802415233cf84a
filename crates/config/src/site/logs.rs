//! Where YARN aggregates logs, and for how long.

use super::{Reader, Unit};

const FOLDER: &str = "yarn.nodemanager.remote-app-log-dir";
const SUFFIX: &str = "yarn.nodemanager.remote-app-log-dir-suffix";
const FORMATS: &str = "yarn.log-aggregation.file-formats";

impl Reader {
    pub(super) fn log_aggregation(&mut self) {
        let enabled = self.get("yarn.log-aggregation-enable");
        if !enabled.is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
            return;
        }
        if self.get(FORMATS).is_some_and(|formats| !formats.contains("TFile")) {
            self.warn(FORMATS, "Creel writes TFile; add it to this list, or `yarn logs` will fail");
        }
        let own_folder = self.get("yarn.log-aggregation.TFile.remote-app-log-dir");
        let mut folder = own_folder.or(self.get(FOLDER)).unwrap_or("/tmp/logs".into());
        if folder.starts_with('/') {
            let default = self.get("fs.defaultFS").unwrap_or("file:".into());
            folder.insert_str(0, default.trim_end_matches('/'));
        }
        self.set(FOLDER, "log-aggregation.folder", folder);
        let own_suffix = self.get("yarn.log-aggregation.TFile.remote-app-log-dir-suffix");
        if let Some(suffix) = own_suffix.or(self.get(SUFFIX).map(|stem| format!("{stem}-tfile"))) {
            self.set(SUFFIX, "log-aggregation.suffix", suffix);
        }
        self.copy(
            "yarn.log-aggregation.retain-seconds",
            "log-aggregation.retention",
            Unit::Seconds,
        );
    }
}
