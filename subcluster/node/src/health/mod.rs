//! Whether the node should be given work: the state of its disks, and its health script's word.

mod disks;
mod script;

use std::sync::{Arc, Mutex, MutexGuard};

use creel_config::{HealthSettings, NodeSettings};
use creel_daemon::{Metrics, lock, now};
use creel_model::{NodeHealth, Time};
use prometheus::Gauge;
use tokio::sync::Notify;
use tracing::{info, warn};

use self::disks::{Fault, Thresholds};
use crate::folders::{Folders, Purpose};

#[derive(Clone)]
pub(crate) struct Health(Arc<Shared>);

struct Shared {
    settings: HealthSettings,
    folders: Folders,
    findings: Mutex<Findings>,
    /// Notified when the node's health changes.
    news: Arc<Notify>,
    healthy: Gauge,
    bad_disks: Gauge,
}

struct Findings {
    /// One for each of the folders' disks.
    disks: Vec<Option<Fault>>,
    script: Option<script::Complaint>,
    checked: Time,
}

impl Health {
    /// Starts the checks. The node is healthy until one says otherwise.
    pub fn watch(
        settings: &NodeSettings,
        folders: &Folders,
        news: Arc<Notify>,
        metrics: &Metrics,
    ) -> Self {
        let gauge = |name, help| metrics.gauge(name, help, &[]).with_label_values(&[""; 0]);
        let findings =
            Findings { disks: vec![None; folders.disks().len()], script: None, checked: now() };
        let health = Self(Arc::new(Shared {
            settings: settings.health.clone(),
            folders: folders.clone(),
            findings: findings.into(),
            news,
            healthy: gauge("creel_node_healthy", "1 if the node passes its health checks, else 0."),
            bad_disks: gauge("creel_node_bad_disks", "Folders that are full or have failed."),
        }));
        health.0.healthy.set(1.0);
        for (index, disk) in
            folders.disks().iter().enumerate().filter(|_| settings.health.check_disks)
        {
            let is_listed = |purpose: &Purpose| !purpose.folders_in(settings).is_empty();
            let thresholds = Thresholds::new(&settings.health, disk.purposes.iter().any(is_listed));
            tokio::spawn(health.clone().watch_disk(index, thresholds));
        }
        if let Some(script) = &settings.health.script {
            tokio::spawn(health.clone().watch_script(script.clone()));
        }
        health
    }

    pub fn current(&self) -> NodeHealth {
        self.judge(&self.findings())
    }

    fn judge(&self, findings: &Findings) -> NodeHealth {
        let disks = || self.0.folders.disks().iter().zip(&findings.disks);
        // Each remark says whether it makes the node unhealthy.
        let mut remarks = Vec::new();
        remarks.extend(findings.script.iter().map(|it| (it.is_fatal, it.text.clone())));
        if let Some(fault) = findings.disks[0].as_ref().filter(|it| !matches!(it, Fault::Full(_))) {
            remarks.push((true, format!("The data folder {fault}.")));
        }
        for purpose in Purpose::ALL {
            let serving = || disks().filter(|(disk, _)| disk.purposes.contains(&purpose));
            let faults: Vec<_> = serving()
                .filter_map(|(disk, fault)| {
                    Some(format!("{} {}", disk.root.display(), fault.as_ref()?))
                })
                .collect();
            let (bad, all) = (faults.len(), serving().count());
            let is_fatal =
                bad == all || ((all - bad) as f64) < self.0.settings.min_good_disks * all as f64;
            let text = format!("{bad}/{all} {} are bad: {}.", purpose.setting(), faults.join("; "));
            remarks.extend((bad > 0).then_some((is_fatal, text)));
        }
        let (fatal, texts): (Vec<_>, Vec<_>) = remarks.into_iter().unzip();
        NodeHealth {
            healthy: !fatal.contains(&true),
            report: texts.join(" "),
            checked: findings.checked,
        }
    }

    fn note(&self, change: impl FnOnce(&mut Findings)) {
        let mut findings = self.findings();
        let before = self.judge(&findings);
        change(&mut findings);
        findings.checked = now();
        let NodeHealth { healthy, report, .. } = self.judge(&findings);
        self.0.healthy.set(healthy.into());
        self.0.bad_disks.set(findings.disks.iter().flatten().count() as f64);
        if report != before.report {
            self.0.news.notify_one();
            match report.is_empty() {
                true => info!("every health check passes again"),
                false => warn!(healthy, report, "a health check fails"),
            }
        }
    }

    fn findings(&self) -> MutexGuard<'_, Findings> {
        lock(&self.0.findings)
    }
}
