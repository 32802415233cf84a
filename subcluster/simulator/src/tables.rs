//! Reports as tables of text, for the terminal and the page alike.

use std::collections::BTreeSet;

use creel_model::{AppState, Mebibytes};

use crate::Report;
use crate::report::{AppResult, Locality, QueueResult, Summary, Tenant, Traffic};

/// Of a longer list, the apps that waited longest are shown.
const MAX_LISTED_APPS: usize = 15;

pub struct Table {
    pub title: String,
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

/// Two reports are set side by side. Tables with no rows are left out.
pub fn tables(reports: &[Report]) -> Vec<Table> {
    let mut tables = vec![
        summary(reports),
        queues(reports),
        tenants(reports),
        subclusters(reports),
        apps(reports),
        holdups(reports),
    ];
    tables.retain(|table| !table.rows.is_empty());
    tables
}

/// What the runs assumed or warn of, each said once.
pub fn notes(reports: &[Report]) -> BTreeSet<&str> {
    reports.iter().flat_map(|report| &report.notes).map(String::as_str).collect()
}

type Measure = (&'static str, fn(&Summary) -> Option<String>);

const MEASURES: [Measure; 18] = [
    ("Apps", |it| {
        Some(counts(it.apps.iter().map(|(state, n)| (state.to_string().to_lowercase(), *n))))
    }),
    ("Tasks started", |it| Some(it.tasks_started.to_string())),
    ("Containers preempted", |it| Some(it.preempted_containers.to_string())),
    ("Wait, mean", |it| Some(span(it.wait_s?.mean))),
    ("Wait, median", |it| Some(span(it.wait_s?.p50))),
    ("Wait, 95th percentile", |it| Some(span(it.wait_s?.p95))),
    ("Wait, longest", |it| Some(span(it.wait_s?.max))),
    ("Turnaround, mean", |it| Some(span(it.turnaround_s?.mean))),
    ("Turnaround, 95th percentile", |it| Some(span(it.turnaround_s?.p95))),
    ("Memory in use", |it| Some(percent(it.utilization.memory))),
    ("Vcores in use", |it| Some(percent(it.utilization.vcores))),
    ("Nodes in use", |it| Some(percent(it.utilization.busy_nodes))),
    ("Fairness between apps", |it| Some(format!("{:.3}", it.fairness.between_apps?))),
    ("Guarantees met", |it| it.fairness.guarantees_met.map(percent)),
    ("On a preferred node", |it| share_of_wishes(it.locality.node_local, it.locality)),
    ("On a preferred rack only", |it| share_of_wishes(it.locality.rack_local, it.locality)),
    ("Off a preferred rack", |it| share_of_wishes(it.locality.off_rack, it.locality)),
    ("Deadlines missed", |it| {
        let due = it.deadlines.met + it.deadlines.missed;
        (due > 0).then(|| format!("{} of {due}", it.deadlines.missed))
    }),
];

fn summary(reports: &[Report]) -> Table {
    let row = |label: &str, cell: &dyn Fn(&Report) -> Option<String>| {
        let cells: Vec<_> = reports.iter().map(cell).collect();
        let any = cells.iter().any(Option::is_some);
        any.then(|| [label.into()].into_iter().chain(cells.into_iter().map(or_dash)).collect())
    };
    let mut rows = Vec::from_iter(row("Simulated time", &|report| Some(span(report.time_s))));
    rows.extend(MEASURES.iter().filter_map(|(label, cell)| row(label, &|it| cell(&it.summary))));
    rows.extend(row("Mean wait, against one cluster's", &|report| {
        report.federation.as_ref()?.wait_ratio.map(percent)
    }));
    rows.extend(row("Worst error in a queue's share", &|report| {
        report.federation.as_ref()?.worst_share_error.map(percent)
    }));
    for reason in BTreeSet::from_iter(reports.iter().flat_map(|it| it.summary.wait_reasons.keys()))
    {
        let count = |it: &Report| it.summary.wait_reasons.get(reason).map(usize::to_string);
        rows.extend(row(&format!("Apps first held by: {reason}"), &count));
    }
    let names = reports.iter().map(|report| report.name.clone());
    Table {
        title: "Summary".into(),
        header: ["MEASURE".into()].into_iter().chain(names).collect(),
        rows,
    }
}

type Column<T> = (&'static str, fn(&T) -> Option<String>);

const QUEUE_COLUMNS: [Column<QueueResult>; 8] = [
    ("GUARANTEE", |queue| queue.guaranteed_share.map(percent)),
    ("MEAN USE", |queue| Some(percent(queue.mean_share))),
    ("GUARANTEE MET", |queue| queue.guarantee_met.map(percent)),
    ("APPS", |queue| Some(queue.apps.to_string())),
    ("MEAN WAIT", |queue| Some(span(queue.wait_s?.mean))),
    ("P95 WAIT", |queue| Some(span(queue.wait_s?.p95))),
    ("CONTAINERS", |queue| (queue.containers > 0).then(|| queue.containers.to_string())),
    ("MEMORY", |queue| (queue.containers > 0).then(|| Mebibytes(queue.memory_mb).to_string())),
];

const APP_COLUMNS: [Column<AppResult>; 8] = [
    ("QUEUE", |app| Some(app.queue.clone())),
    ("STATE", |app| Some(app.state.to_string())),
    ("SUBMITTED", |app| Some(span(app.submitted_s))),
    ("WAIT", |app| app.wait_s.map(span)),
    ("ENDED", |app| app.ended_s.map(span)),
    ("CONTAINERS", |app| app.ended_s.is_none().then(|| app.containers.to_string())),
    ("PENDING", |app| app.ended_s.is_none().then(|| app.pending_containers.to_string())),
    ("FIRST HELD BY", |app| app.first_wait_reason.clone()),
];

const TENANT_COLUMNS: [Column<Tenant>; 5] = [
    ("SHARE", |tenant| tenant.share.map(percent)),
    ("IN ONE CLUSTER", |tenant| tenant.one_cluster_share.map(percent)),
    ("ERROR", |tenant| tenant.share_error.map(percent)),
    ("MEAN WAIT", |tenant| tenant.mean_wait_s.map(span)),
    ("IN ONE CLUSTER", |tenant| tenant.one_cluster_mean_wait_s.map(span)),
];

const TRAFFIC_COLUMNS: [Column<Traffic>; 3] = [
    ("APPS SUBMITTED", |traffic| Some(traffic.submitted.to_string())),
    ("MOVED IN", |traffic| Some(traffic.moved_in.to_string())),
    ("MOVED OUT", |traffic| Some(traffic.moved_out.to_string())),
];

fn tenants<'a>(reports: &'a [Report]) -> Table {
    let federations = reports.iter().filter_map(|report| report.federation.as_ref());
    let paths = BTreeSet::from_iter(federations.flat_map(|it| it.tenants.keys()));
    let find = |it: &'a Report, path: &str| it.federation.as_ref()?.tenants.get(path);
    side_by_side("Against one cluster", "QUEUE", paths, reports, find, &TENANT_COLUMNS)
}

fn subclusters<'a>(reports: &'a [Report]) -> Table {
    let federations = reports.iter().filter_map(|report| report.federation.as_ref());
    let names = BTreeSet::from_iter(federations.flat_map(|it| it.subclusters.keys()));
    let find = |it: &'a Report, name: &str| it.federation.as_ref()?.subclusters.get(name);
    side_by_side("Subclusters", "SUBCLUSTER", names, reports, find, &TRAFFIC_COLUMNS)
}

fn queues(reports: &[Report]) -> Table {
    let paths = BTreeSet::from_iter(reports.iter().flat_map(|report| report.queues.keys()));
    side_by_side("Queues", "QUEUE", paths, reports, |it, path| it.queues.get(path), &QUEUE_COLUMNS)
}

fn apps(reports: &[Report]) -> Table {
    let (names, title) = listed(reports, "Apps", |_| true);
    side_by_side(&title, "APP", names, reports, |it, name| it.apps.get(name), &APP_COLUMNS)
}

fn holdups(reports: &[Report]) -> Table {
    fn cause(app: &AppResult) -> Option<String> {
        let ended_badly = app.diagnostics.clone().filter(|_| app.state != AppState::Finished);
        ended_badly.or_else(|| Some(app.why.as_ref()?.message.clone()))
    }
    fn find<'a>(report: &'a Report, name: &str) -> Option<&'a AppResult> {
        report.apps.get(name).filter(|app| cause(app).is_some())
    }
    let (names, title) =
        listed(reports, "Apps that still wait, or failed", |it| cause(it).is_some());
    side_by_side(&title, "APP", names, reports, find, &[("WHY", cause)])
}

/// The names of the apps to show, and a title that says so if some are left out.
fn listed<'a>(
    reports: &'a [Report],
    title: &str,
    wanted: impl Fn(&AppResult) -> bool,
) -> (Vec<&'a String>, String) {
    let mut apps: Vec<_> =
        reports.iter().flat_map(|it| &it.apps).filter(|it| wanted(it.1)).collect();
    let count = BTreeSet::from_iter(apps.iter().map(|(name, _)| name)).len();
    let all_fit = count <= MAX_LISTED_APPS;
    let order =
        |app: &AppResult| if all_fit { app.submitted_s } else { -app.wait_s.unwrap_or(0.0) };
    apps.sort_by(|(_, left), (_, right)| order(left).total_cmp(&order(right)));
    let mut seen = BTreeSet::new();
    let names = apps.into_iter().map(|(name, _)| name).filter(|name| seen.insert(*name));
    let title = match all_fit {
        true => title.into(),
        false => format!("{title}: the {MAX_LISTED_APPS} of {count} that waited longest"),
    };
    (names.take(MAX_LISTED_APPS).collect(), title)
}

/// A row for each name in each report. Columns that would be empty are left out.
fn side_by_side<'a, T: 'a>(
    title: &str,
    subject: &str,
    names: impl IntoIterator<Item = &'a String>,
    reports: &'a [Report],
    find: impl Fn(&'a Report, &str) -> Option<&'a T>,
    columns: &[Column<T>],
) -> Table {
    let pairs = names.into_iter().flat_map(|name| reports.iter().map(move |report| (name, report)));
    let found: Vec<_> = pairs
        .filter_map(|(name, report)| Some((name, &report.name, find(report, name)?)))
        .collect();
    let in_use = |(_, cell): &&Column<T>| found.iter().any(|(.., item)| cell(item).is_some());
    let columns: Vec<_> = columns.iter().filter(in_use).collect();
    let keys = if reports.len() > 1 { 2 } else { 1 };
    let header = [subject, "UNDER"].into_iter().take(keys).chain(columns.iter().map(|it| it.0));
    let rows = found.iter().map(|&(name, run, item)| {
        let cells = columns.iter().map(|(_, cell)| or_dash(cell(item)));
        [name, run].into_iter().take(keys).cloned().chain(cells).collect()
    });
    Table { title: title.into(), header: header.map(Into::into).collect(), rows: rows.collect() }
}

fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or("-".into())
}

fn counts(items: impl Iterator<Item = (String, usize)>) -> String {
    let parts: Vec<_> = items.map(|(name, count)| format!("{count} {name}")).collect();
    or_dash((!parts.is_empty()).then(|| parts.join(", ")))
}

fn share_of_wishes(count: u64, all: Locality) -> Option<String> {
    let wishes = all.node_local + all.rack_local + all.off_rack;
    (wishes > 0).then(|| percent(count as f64 / wishes as f64))
}

pub(crate) fn percent(fraction: f64) -> String {
    format!("{:.1}%", fraction * 100.0)
}

/// Seconds in their two largest units, such as `1h 5m`.
pub(crate) fn span(seconds: f64) -> String {
    let whole = seconds.round() as u64;
    let (large, small) = match whole {
        0..60 => return format!("{}s", (seconds * 10.0).round() / 10.0),
        60..3600 => ((whole / 60, 'm'), (whole % 60, 's')),
        3600..172_800 => ((whole / 3600, 'h'), (whole / 60 % 60, 'm')),
        _ => ((whole / 86_400, 'd'), (whole / 3600 % 24, 'h')),
    };
    match small {
        (0, _) => format!("{}{}", large.0, large.1),
        _ => format!("{}{} {}{}", large.0, large.1, small.0, small.1),
    }
}
