//! A subcluster that loses power, and what becomes of its apps.

use anyhow::Result;
use creel_config::FailoverMode;
use creel_model::AppState;

use super::{Engine, node_id};

impl Engine<'_> {
    /// One cluster loses the same nodes, and restarts what ran there at once.
    pub(super) fn go_down(&mut self, subcluster: usize) {
        let Some(layout) = &self.scenario.layout else { return };
        let nodes = &layout.subclusters[subcluster].nodes;
        for container in self.containers_on(nodes) {
            self.lose(container);
        }
        let home = self.home_of(subcluster);
        for node in nodes {
            self.schedulers[home].remove_node(&node_id(&self.scenario.nodes[*node]), self.now);
        }
        if let Some(router) = &mut self.router {
            router.members[subcluster].down_since = Some(self.now);
        }
        self.last_change = self.now;
    }

    pub(super) fn come_up(&mut self, subcluster: usize) -> Result<()> {
        let Some(layout) = &self.scenario.layout else { return Ok(()) };
        if let Some(router) = &mut self.router {
            router.members[subcluster].down_since = None;
        }
        self.last_change = self.now;
        self.add_nodes(
            self.home_of(subcluster),
            layout.subclusters[subcluster].nodes.iter().copied(),
        )
    }

    /// The scheduler that has a subcluster's nodes.
    fn home_of(&self, subcluster: usize) -> usize {
        if self.router.is_some() { subcluster } else { 0 }
    }

    /// Each app of a subcluster whose lease has run out moves, waits or fails, as its mode says.
    pub(super) fn fail_over(&mut self) {
        let Some(router) = &self.router else { return };
        let settings = &router.layout.failover;
        let lost_for = |home: usize| {
            let lost = router.members[home].down_since? + settings.lease + settings.lease / 4;
            (lost <= self.now).then(|| self.now - lost)
        };
        let stranded = self.masters.iter().filter_map(|(app, it)| Some((*app, lost_for(it.home)?)));
        let mut stranded: Vec<_> = stranded.collect();
        stranded.sort();
        for (index, lost_for) in stranded {
            let (app, master) = (&self.scenario.apps[index], &self.masters[&index]);
            let wait = match settings.mode_of(&master.queue, &app.tags) {
                _ if app.master.is_none() => None,
                FailoverMode::Never => None,
                _ if self.unstarted.contains(&index) => Some(Default::default()),
                FailoverMode::Restart => Some(settings.restart_delay),
                FailoverMode::PendingOnly => None,
            };
            match wait {
                Some(wait) if lost_for >= wait => {
                    let homes = self.route(&self.spec_of(index)).unwrap_or_default();
                    homes.into_iter().any(|to| self.transfer(index, to));
                }
                None if lost_for >= settings.give_up_after => {
                    let cause = "Its subcluster was lost for `failover.give-up-after`.";
                    self.end_app(index, AppState::Failed, Some(cause.into()));
                }
                _ => {}
            }
        }
    }

    /// Whether an app waits in a subcluster that is down.
    pub(super) fn has_stranded_apps(&self) -> bool {
        let Some(router) = &self.router else { return false };
        let is_down = |home: usize| router.members[home].down_since.is_some();
        (0..router.members.len()).any(is_down) && self.masters.values().any(|it| is_down(it.home))
    }
}
