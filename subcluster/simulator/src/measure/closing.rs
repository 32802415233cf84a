//! Turns the books into a report.

use std::collections::BTreeMap;
use std::time::Duration;

use creel_model::{AppState, QueueReport, Resource, Time};
use creel_queues::lineage;

use super::{AppBook, Books, QueueBook};
use crate::report::{
    AppResult, Cluster, Course, Deadlines, Fairness, QueueResult, Report, Summary, Utilization,
    Waits,
};
use crate::workload::App;

impl Books<'_> {
    pub(crate) fn close(
        self,
        end: Time,
        queues: Vec<QueueReport>,
        name: String,
        notes: Vec<String>,
    ) -> Report {
        let results = self.scenario.apps.iter().zip(&self.apps);
        let apps: BTreeMap<_, _> =
            results.map(|(app, book)| (app.name.clone(), app_result(app, book, end))).collect();
        let mut capacity = Resource::default();
        self.scenario.nodes.iter().for_each(|node| capacity += &node.capacity);
        let (nodes, memory_mb) = (self.scenario.nodes.len(), capacity.memory_mb);
        let cluster = Cluster { nodes, memory_mb, vcores: capacity.vcores };
        Report {
            name,
            time_s: seconds(end - Time(0)),
            summary: self.summary(&apps, &cluster, end),
            queues: self.queue_results(queues, &apps, &cluster, end),
            cluster,
            apps,
            notes,
            federation: None,
            span: self.start.min(end)..end,
            courses: self.courses(end),
        }
    }

    /// What a gauge with this area averaged, as a fraction of `whole`.
    fn mean(&self, area: f64, whole: u64, end: Time) -> f64 {
        ratio(area, whole as f64 * (end - self.start).as_millis() as f64).unwrap_or_default()
    }

    fn summary(&self, apps: &BTreeMap<String, AppResult>, cluster: &Cluster, end: Time) -> Summary {
        let total = |area: &dyn Fn(&QueueBook) -> f64| self.queues.iter().map(area).sum::<f64>();
        let verdicts = || apps.values().filter_map(|app| app.missed_deadline);
        let runs = apps.values().filter(|app| app.state == AppState::Finished);
        Summary {
            apps: tally(apps.values().map(|app| app.state)),
            tasks_started: self.tasks_started,
            preempted_containers: apps.values().map(|app| app.preempted_containers).sum(),
            wait_s: Waits::of(apps.values().filter_map(|app| app.wait_s).collect()),
            turnaround_s: Waits::of(
                runs.filter_map(|app| Some(app.ended_s? - app.submitted_s)).collect(),
            ),
            wait_reasons: tally(apps.values().filter_map(|app| app.first_wait_reason.clone())),
            utilization: Utilization {
                memory: self.mean(total(&|it| it.used_mb.gauge.area(end)), cluster.memory_mb, end),
                vcores: self.mean(self.vcores.area(end), cluster.vcores, end),
                busy_nodes: self.mean(self.busy_nodes.area(end), cluster.nodes as u64, end),
            },
            fairness: Fairness {
                between_apps: jain_index(self.apps.iter().filter_map(|book| served(book, end))),
                guarantees_met: ratio(
                    total(&|it| it.met_mb.area(end)),
                    total(&|it| it.owed_mb.area(end)),
                ),
            },
            locality: self.locality,
            deadlines: Deadlines {
                met: verdicts().filter(|missed| !missed).count(),
                missed: verdicts().filter(|missed| *missed).count(),
            },
        }
    }

    fn queue_results(
        &self,
        reports: Vec<QueueReport>,
        apps: &BTreeMap<String, AppResult>,
        cluster: &Cluster,
        end: Time,
    ) -> BTreeMap<String, QueueResult> {
        let mut results = BTreeMap::<String, QueueResult>::new();
        for report in reports {
            let result = results.entry(report.path).or_default();
            result.guaranteed_share = Some(report.guaranteed_share);
        }
        // A queue that was made for its apps may be gone by now, so the books have the last word.
        let mut areas = BTreeMap::<&str, [f64; 3]>::new();
        for (path, &number) in &self.queue_numbers {
            let QueueBook { used_mb, met_mb, owed_mb, .. } = &self.queues[number];
            for sums in lineage(path) {
                let [used, met, owed] = areas.entry(sums).or_default();
                *used += used_mb.gauge.area(end);
                *met += met_mb.area(end);
                *owed += owed_mb.area(end);
            }
        }
        let mut members = BTreeMap::<&str, Vec<&AppResult>>::new();
        for app in apps.values().filter(|app| self.queue_numbers.contains_key(&app.queue)) {
            lineage(&app.queue).for_each(|path| members.entry(path).or_default().push(app));
        }
        for (path, [used, met, owed]) in areas {
            let apps = members.remove(path).unwrap_or_default();
            let total = |amount: fn(&AppResult) -> u64| apps.iter().copied().map(amount).sum();
            let result = results.entry(path.into()).or_default();
            *result = QueueResult {
                containers: total(|app| app.containers),
                memory_mb: total(|app| app.memory_mb),
                vcores: total(|app| app.vcores),
                pending_containers: total(|app| app.pending_containers),
                apps: apps.len(),
                guaranteed_share: result.guaranteed_share,
                mean_share: self.mean(used, cluster.memory_mb, end),
                guarantee_met: ratio(met, owed),
                wait_s: Waits::of(apps.iter().filter_map(|app| app.wait_s).collect()),
            };
        }
        results
    }

    fn courses(&self, end: Time) -> BTreeMap<String, Course> {
        let course = |book: &QueueBook| {
            let (step_ms, used_mb) = book.used_mb.clone().means(end);
            let (_, pending_mb) = book.pending_mb.clone().means(end);
            Course { step_ms, used_mb, pending_mb }
        };
        let queues = self.queue_numbers.iter();
        queues.map(|(path, &number)| (path.clone(), course(&self.queues[number]))).collect()
    }
}

fn app_result(app: &App, book: &AppBook, end: Time) -> AppResult {
    let since_start = |time: Time| seconds(time - Time(0));
    let waited_until = book.first_task.or(book.ended).unwrap_or(end);
    let has_tasks = book.queue_number.is_some() && app.tasks().any(|tasks| tasks.count > 0);
    let missed = |due: Time| match (book.state, book.ended) {
        (AppState::Finished, Some(ended)) => Some(ended > due),
        (_, Some(_)) => Some(true),
        (_, None) => (end >= due).then_some(true),
    };
    AppResult {
        state: book.state,
        containers: book.running.level(),
        memory_mb: book.used.memory_mb,
        vcores: book.used.vcores,
        pending_containers: book.pending.level(),
        preempted_containers: book.preempted,
        queue: book.queue.clone(),
        user: app.user.clone(),
        submitted_s: since_start(app.at),
        ended_s: book.ended.map(since_start),
        wait_s: has_tasks.then(|| seconds(waited_until - app.at)),
        missed_deadline: app.deadline().and_then(missed),
        first_wait_reason: book.first_reason.clone(),
        why: book.why.clone(),
        diagnostics: book.diagnostics.clone(),
    }
}

impl Waits {
    fn of(mut seconds: Vec<f64>) -> Option<Self> {
        seconds.sort_by(f64::total_cmp);
        let max = rounded(*seconds.last()?);
        let rank = |percent: usize| rounded(seconds[(seconds.len() * percent).div_ceil(100) - 1]);
        let mean = rounded(seconds.iter().sum::<f64>() / seconds.len() as f64);
        Some(Self { mean, p50: rank(50), p95: rank(95), max })
    }
}

/// Of the time that an app's containers spent running or waiting, the part spent running.
fn served(book: &AppBook, end: Time) -> Option<f64> {
    ratio(book.running.area(end), book.running.area(end) + book.pending.area(end))
}

/// 1 if all are equal, and 1/n if one of n has everything.
fn jain_index(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (count, sum, squares) = values.fold((0.0, 0.0, 0.0), |(count, sum, squares), it| {
        (count + 1.0, sum + it, squares + it * it)
    });
    ratio(sum * sum, count * squares)
}

fn tally<T: Ord>(items: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_default() += 1);
    counts
}

pub(super) fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| rounded(part / whole))
}

/// Adding zero turns the -0 of an empty sum into 0.
fn rounded(number: f64) -> f64 {
    (number * 1e4).round() / 1e4 + 0.0
}

fn seconds(span: Duration) -> f64 {
    span.as_millis() as f64 / 1000.0
}
