//! Queues. YARN's message holds less than a [`QueueReport`], so the report rides along whole.

use creel_model::{QueueReport, QueueTotals};

use super::report::AppReportProto;
use super::resource::ResourceProto;
use super::stock_queue::ROOT;
use super::{Wire, pack};
use crate::{QueueInfo, QueueQuery, Result};

mirror! {
    QueueQueryProto for QueueQuery {
        1 => name: String,
        2 => apps: bool,
        3 => children: bool,
        4 => recursive: bool,
    }

    QueueTotalsProto for QueueTotals {
        1 => apps_submitted: i64,
        2 => apps_launched: i64,
        3 => apps_completed: i64,
        4 => apps_failed: i64,
        5 => apps_killed: i64,
        6 => containers_allocated: i64,
        7 => containers_released: i64,
        8 => containers_preempted: i64,
        9 => memory_mb_preempted: i64,
        10 => vcores_preempted: i64,
    }

    QueueReportProto for QueueReport {
        1 => path: String,
        2 => leaf: bool,
        3 => state: i32,
        4 => guaranteed_share: f64,
        5 => maximum_share: f64,
        6 => weight: Option<f64>,
        7 => guaranteed: ResourceProto,
        8 => maximum: ResourceProto,
        9 => maximum_allocation: ResourceProto,
        10 => used: ResourceProto,
        11 => reserved: ResourceProto,
        12 => pending: ResourceProto,
        13 => containers: i64,
        14 => reserved_containers: i64,
        15 => pending_containers: i64,
        16 => running_apps: i64,
        17 => pending_apps: i64,
        18 => active_users: i64,
        19 => labels: Vec<String>,
        20 => default_label: Option<String>,
        21 => preemptable: bool,
    }
}

message! {
    QueueInfoProto {
        1 => name: String,
        2 => capacity: f32,
        3 => maximum_capacity: Option<f32>,
        4 => current_capacity: f32,
        5 => state: i32,
        6 => children: Vec<QueueInfoProto>,
        7 => apps: Vec<AppReportProto>,
        8 => labels: Vec<String>,
        9 => default_label: Option<String>,
        10 => statistics: StatisticsProto,
        11 => preemption_disabled: bool = "true",
        12 => partitions: Vec<PartitionProto>,
        14 => weight: f32 = "-1.0",
        15 => path: Option<String>,
        1000 => report: Option<QueueReportProto>,
        1001 => totals: QueueTotalsProto,
    }

    PartitionProto {
        1 => label: String,
        2 => shares: SharesProto,
    }

    /// Of the whole partition.
    SharesProto {
        2 => guaranteed: f32,
        4 => maximum: f32,
    }

    StatisticsProto {
        1 => submitted_apps: i64,
        2 => running_apps: i64,
        3 => pending_apps: i64,
        4 => completed_apps: i64,
        5 => killed_apps: i64,
        6 => failed_apps: i64,
        7 => active_users: i64,
        8 => available_mb: i64,
        9 => used_mb: i64,
        10 => pending_mb: i64,
        11 => reserved_mb: i64,
        12 => available_vcores: i64,
        13 => used_vcores: i64,
        14 => pending_vcores: i64,
        15 => reserved_vcores: i64,
        16 => containers: i64,
        17 => pending_containers: i64,
        18 => reserved_containers: i64,
    }
}

impl Wire<QueueInfo> for QueueInfoProto {
    fn pack(QueueInfo { report, totals, children, apps }: QueueInfo) -> Self {
        Self {
            name: report.path.rsplit('.').next().unwrap_or_default().into(),
            capacity: report.guaranteed_share as f32,
            maximum_capacity: Some(report.maximum_share as f32),
            current_capacity: used_of_guarantee(&report),
            state: pack(report.state),
            children: pack(children),
            apps: pack(apps),
            labels: pack(report.labels.clone()),
            default_label: report.default_label.clone(),
            statistics: statistics(&report, &totals),
            preemption_disabled: !report.preemptable,
            partitions: Vec::new(),
            weight: report.weight.unwrap_or(-1.0) as f32,
            path: Some(report.path.clone()),
            report: Some(pack(report)),
            totals: pack(totals),
        }
    }

    fn unpack(self) -> Result<QueueInfo> {
        let Some(report) = self.report else { return self.unpack_stock(ROOT) };
        Ok(QueueInfo {
            report: report.unpack()?,
            totals: field!(self.totals),
            children: field!(self.children),
            apps: field!(self.apps),
        })
    }
}

/// The largest fraction of its guarantee that a queue uses of any resource.
fn used_of_guarantee(queue: &QueueReport) -> f32 {
    let guaranteed = queue.guaranteed.amounts().filter(|(_, amount)| *amount > 0);
    guaranteed.map(|(name, amount)| queue.used.get(name) as f32 / amount as f32).fold(0.0, f32::max)
}

fn statistics(queue: &QueueReport, totals: &QueueTotals) -> StatisticsProto {
    let mut available = queue.maximum.clone();
    available -= &queue.used;
    StatisticsProto {
        submitted_apps: pack(totals.apps_submitted),
        completed_apps: pack(totals.apps_completed),
        killed_apps: pack(totals.apps_killed),
        failed_apps: pack(totals.apps_failed),
        running_apps: queue.running_apps.into(),
        pending_apps: queue.pending_apps.into(),
        active_users: queue.active_users.into(),
        available_mb: pack(available.memory_mb),
        used_mb: pack(queue.used.memory_mb),
        pending_mb: pack(queue.pending.memory_mb),
        reserved_mb: pack(queue.reserved.memory_mb),
        available_vcores: pack(available.vcores),
        used_vcores: pack(queue.used.vcores),
        pending_vcores: pack(queue.pending.vcores),
        reserved_vcores: pack(queue.reserved.vcores),
        containers: queue.containers.into(),
        pending_containers: pack(queue.pending_containers),
        reserved_containers: queue.reserved_containers.into(),
    }
}
