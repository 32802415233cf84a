//! Names what holds an app back, with the numbers and the setting that would lift it.

mod holders;
mod limits;
mod space;

use creel_model::{AppId, Explanation, Time};
use creel_queues::Dialect;

use crate::Scheduler;
use crate::state::{App, Quantity, Queue, Request, Stage};

/// One app's first outstanding request, under examination.
struct Case<'a> {
    scheduler: &'a Scheduler,
    app: &'a App,
    request: &'a Request,
    leaf: &'a Queue,
    now: Time,
}

impl Scheduler {
    /// What holds the app back, as of the last `schedule`. `None` if it waits for nothing.
    pub fn why(&self, id: AppId, now: Time) -> Option<Explanation> {
        let app = self.app(id)?;
        let leaf = &self.tree.queues[app.queue];
        let bar = (app.stage == Stage::Queued).then(|| self.running_bar(app)).flatten();
        let bar = bar.map(|bar| self.explain_running_bar(app, bar));
        let Some(request) = app.outstanding().next() else { return bar };
        let case = Case { scheduler: self, app, request, leaf, now };
        if self.stale.limits {
            return case.no_nodes().or(bar).or_else(|| Some(case.next_in_line()));
        }
        let never = || case.no_nodes().or_else(|| case.too_large()).or_else(|| case.shunned());
        let noted = |explanation| case.noting_global_guarantee(explanation);
        let explanation = never()
            .or_else(|| case.gang_too_large())
            .or_else(|| case.giving_way())
            .or(bar)
            .or_else(|| case.master_limit().or_else(|| case.user_limit()).map(noted))
            .or_else(|| case.queue_maximum())
            .or_else(|| case.no_room().map(noted))
            .or_else(|| case.held_for_another())
            .or_else(|| case.locality());
        Some(explanation.unwrap_or_else(|| case.next_in_line()))
    }

    /// An amount as people read it, without the resources that are not counted.
    fn show(&self, amount: Quantity) -> String {
        let resource = self.names.resource(amount);
        if self.counts_vcores() || !resource.named.is_empty() {
            return format!("<{resource}>");
        }
        creel_model::Mebibytes(resource.memory_mb).to_string()
    }

    /// One value in the operator's own format.
    fn spell(&self, toml: &str, hadoop: &str) -> String {
        if self.config.dialect == Dialect::Toml { toml } else { hadoop }.into()
    }
}

impl Case<'_> {
    /// All that must be granted at once.
    fn need(&self) -> Quantity {
        self.request.size * f64::from(self.app.batch(self.request))
    }

    fn label(&self) -> &str {
        &self.scheduler.cluster.partitions[self.request.partition].label
    }

    /// Such as "its ApplicationMaster of 2GiB".
    fn subject(&self) -> String {
        let size = self.scheduler.show(self.request.size);
        match self.app.batch(self.request) {
            _ if self.request.is_master() => format!("its ApplicationMaster of {size}"),
            1 => format!("its next container of {size}"),
            count => format!("its gang of {count} containers of {size}"),
        }
    }

    fn next_in_line(&self) -> Explanation {
        explain(
            "next-in-line",
            format!("Nothing holds back {}; it is about to be placed.", self.subject()),
        )
    }
}

fn explain(reason: &str, message: String) -> Explanation {
    Explanation { reason: reason.into(), message, setting: None, suggested_value: None }
}

/// Adds the setting that would lift the limit, and a value that is enough if there is one.
fn advise(mut explanation: Explanation, setting: String, value: Option<String>) -> Explanation {
    explanation.message += &match &value {
        Some(value) => format!(" To lift this, set {setting} to {value}."),
        None => format!(" To lift this, raise {setting}."),
    };
    Explanation { setting: Some(setting), suggested_value: value, ..explanation }
}
