//! Waits that a setting causes.

use creel_model::{Explanation, Resource};
use creel_queues::{Amount, Amounts, Dialect, Setting};

use super::{Case, advise, explain};
use crate::Scheduler;
use crate::limits::{MasterBar, RunningBar};
use crate::state::{App, Quantity, Queue, QueueIx, Stage};

/// Rounds up to hundredths.
fn enough(fraction: f64) -> f64 {
    (fraction * 100.0 - 1e-9).ceil() / 100.0
}

impl Scheduler {
    pub(super) fn explain_running_bar(&self, app: &App, bar: RunningBar) -> Explanation {
        let user = app.owner();
        let (reason, whose, queue, limit, running) = match bar {
            RunningBar::Queue { queue, limit } => {
                let Queue { spec, runnable, .. } = &self.tree.queues[queue];
                (
                    "queue-running-apps",
                    format!("Queue {}", spec.path),
                    Some(queue),
                    limit,
                    *runnable,
                )
            }
            RunningBar::User { running, limit } => {
                ("user-running-apps", format!("User {user}"), None, limit, running)
            }
        };
        let counted = |other: &App| queue.is_some() || other.owner() == user;
        let apps =
            self.apps_below(queue.unwrap_or(QueueIx::ROOT), Stage::Runnable, running, counted);
        let message =
            format!("{whose} is at its limit on running apps, with {running} of {limit}: {apps}.");
        let name = |setting, queue, subject| self.config.setting_name(setting, queue, subject);
        let (setting, all) = match queue.map(|queue| &self.tree.queues[queue]) {
            Some(it) => (name(Setting::MaxRunningApps, Some(&it.spec), ""), it.app_count as usize),
            None => {
                let all = running as usize + self.queued_of(user);
                (name(Setting::MaxRunningAppsByUser, None, user), all)
            }
        };
        advise(explain(reason, message), setting, Some(all.to_string()))
    }

    /// How many times `base` holds `amount`, in the resource where that is most.
    fn times(&self, amount: Quantity, base: Quantity) -> f64 {
        let amount = self.cluster.calculator.counted(amount);
        amount.zip(base, |amount, base| if amount > 0.0 { amount / base } else { 0.0 }).largest()
    }
}

impl Case<'_> {
    fn setting(&self, setting: Setting, queue: &Queue, subject: &str) -> String {
        self.scheduler.config.setting_name(setting, Some(&queue.spec), subject)
    }

    /// Limits that follow from a guarantee follow from this subcluster's part of a global one.
    pub(super) fn noting_global_guarantee(&self, mut explanation: Explanation) -> Explanation {
        let scheduler = self.scheduler;
        if let Some(part) = scheduler.part_of(self.app.queue, self.request.partition) {
            let show = |amount: &Resource| scheduler.show(scheduler.names.quantity(amount));
            explanation.message += &format!(
                " The queue is global: this subcluster now has {} of its guarantee of {}.",
                show(&part.here.guaranteed),
                show(&part.global.guaranteed)
            );
        }
        explanation
    }

    pub(super) fn master_limit(&self) -> Option<Explanation> {
        let Self { scheduler, app, leaf, .. } = *self;
        let contenders = (app.stage == Stage::Runnable).then(|| scheduler.contenders(app.queue))?;
        let bar = scheduler.master_bar(app, contenders)?;
        let (reason, whose, count) = if bar.per_user {
            let whose = format!("User {}'s AM limit in queue {}", app.owner(), leaf.spec.path);
            ("user-am-limit", whose, scheduler.tree.users[app.user].active)
        } else {
            ("queue-am-limit", format!("The AM limit of queue {}", leaf.spec.path), leaf.active)
        };
        let counted = |other: &App| !bar.per_user || other.user == app.user;
        let message = format!(
            "{whose} is {}, and has no room for {}: {} is in use, by {}.",
            scheduler.show(bar.limit),
            self.subject(),
            scheduler.show(bar.held),
            scheduler.apps_below(app.queue, Stage::Active, count, counted),
        );
        let share_for =
            |bar: &MasterBar| enough(scheduler.times(bar.held + self.request.size, bar.base));
        // The user's limit can lie behind the queue's.
        let first = Some(share_for(&bar)).filter(|share| share.is_finite());
        let next = first.and_then(|share| scheduler.master_bar_under(app, contenders, share));
        let share = share_for(next.as_ref().unwrap_or(&bar));
        let can_be_off = scheduler.is_fair() || scheduler.config.dialect == Dialect::Toml;
        let value = match share {
            ..=1.0 => Some(share.to_string()),
            _ => can_be_off.then(|| scheduler.spell("\"none\"", "-1")),
        };
        let setting = match value {
            Some(_) => Setting::AmShare,
            None => Setting::Capacity,
        };
        Some(advise(explain(reason, message), self.setting(setting, leaf, self.label()), value))
    }

    pub(super) fn user_limit(&self) -> Option<Explanation> {
        let Self { scheduler, app, leaf, request, .. } = *self;
        let at = request.partition;
        let gang_is_over = app.batch(request) > 1 && scheduler.exceeds_user_cap(app, request);
        if !request.is_asking()
            || !(gang_is_over || scheduler.is_over_limit(app.queue, app.user, at))
        {
            return None;
        }
        let (used, scale) =
            (scheduler.user_used(app.user, at), &scheduler.cluster.partitions[at].scale);
        let cap = scheduler.weigh(scheduler.user_cap(app.queue, at), app.user);
        let capped = gang_is_over || scale.compare(used, cap).is_gt();
        let limit = if capped { cap } else { scheduler.user_limit(app.queue, app.user, at) };
        let message = format!(
            "User {} holds {} in queue {}, and the user limit of {} leaves no room for {}",
            app.owner(),
            scheduler.show(used),
            leaf.spec.path,
            scheduler.show(limit),
            self.subject(),
        );
        let weight = scheduler.tree.users[app.user].weight;
        let guarantee =
            scale.larger(leaf.lanes[at].guaranteed, scheduler.cluster.calculator.minimum);
        let has_factor =
            leaf.spec.user_limit_factor.is_some() && leaf.lanes[at].guaranteed != Quantity::ZERO;
        let (reason, rest, setting, value) = if capped && has_factor && weight > 0.0 {
            let factor =
                enough(scale.dominant(used + self.need()) / scale.dominant(guarantee) / weight);
            let rest = format!("; the queue's guarantee is {}.", scheduler.show(guarantee));
            (
                "user-limit",
                rest,
                self.setting(Setting::UserLimitFactor, leaf, ""),
                factor.to_string(),
            )
        } else if weight < 1.0 {
            let setting = self.setting(Setting::UserWeight, leaf, app.owner());
            ("user-weight", format!("; the user's weight is {weight}."), setting, "1".into())
        } else if capped {
            return None;
        } else {
            let holders = scheduler.holders(app.queue, at);
            let rest = format!("; {} users share the queue, held by {holders}.", leaf.active_users);
            (
                "user-share",
                rest,
                self.setting(Setting::MinimumUserLimitPercent, leaf, ""),
                "100".into(),
            )
        };
        Some(advise(explain(reason, message + &rest), setting, Some(value)))
    }

    pub(super) fn queue_maximum(&self) -> Option<Explanation> {
        let (scheduler, at) = (self.scheduler, self.request.partition);
        let whole = scheduler.cluster.partitions[at].settled_total;
        let above = |queue: &Queue| {
            queue.parent.map_or(whole, |it| scheduler.tree.queues[it].lanes[at].ceiling)
        };
        let (index, queue) = scheduler.tree.lineage(self.app.queue).find(|(_, queue)| {
            let lane = &queue.lanes[at];
            // Only where its own maximum is tighter than the one above it.
            let own = lane
                .ceiling
                .zip(above(queue), |it, above| if it < above { it } else { f64::INFINITY });
            self.request.is_asking()
                && !scheduler.cluster.calculator.fits(self.need(), own - lane.usage.used)
        })?;
        let lane = &queue.lanes[at];
        let message = format!(
            "Queue {} uses {} of its maximum of {}, which leaves no room for {}. It is held by {}.",
            queue.spec.path,
            scheduler.show(lane.usage.used),
            scheduler.show(scheduler.names.quantity(&lane.due.maximum)),
            self.subject(),
            scheduler.holders(index, at),
        );
        let subject = if scheduler.is_fair() { "" } else { self.label() };
        let setting = self.setting(Setting::Maximum, queue, subject);
        if let Some(part) = scheduler.part_of(index, at) {
            let message = format!(
                "{message} That maximum is this subcluster's part of {} for the whole federation, \
                 which the router divides by demand.",
                scheduler.show(scheduler.names.quantity(&part.global.maximum))
            );
            return Some(advise(explain("queue-maximum", message), setting, None));
        }
        let total = lane.usage.used + self.need();
        let written =
            queue.spec.partitions.get(self.label()).and_then(|it| it.maximum.get(Resource::MEMORY));
        let amounts = if let Some(Amount::Absolute(_)) = written {
            Amounts::from(&lane.due.maximum.clone().max_each(&scheduler.names.resource(total)))
        } else {
            let base = if scheduler.is_fair() { whole } else { above(queue) };
            Amounts::all(Amount::Percent((scheduler.times(total, base) * 100.0).ceil().min(100.0)))
        };
        let value = scheduler.config.spell_amounts(&amounts);
        Some(advise(explain("queue-maximum", message), setting, Some(value)))
    }
}
