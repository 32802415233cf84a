//! Waiting gangs hold no tasks, but their ApplicationMasters can still fill the space that each
//! of them needs. The youngest then give way to the oldest, and start again after it.

use std::collections::BTreeMap;

use creel_model::ContainerId;

use crate::placement::Pass;
use crate::state::{App, AppIx, Container, NodeIx, Quantity, Request, Stage};
use crate::{Decision, Scheduler};

fn waiting_gang(app: &App) -> Option<&Request> {
    app.outstanding().find(|request| app.asking && !request.is_master())
}

fn master(app: &App) -> Option<(ContainerId, Container)> {
    app.containers().find(|(_, container)| container.is_master)
}

impl Scheduler {
    pub(crate) fn untangle_gangs(&mut self, pass: &mut Pass) {
        if !std::mem::take(&mut self.preemptor.gangs_changed) {
            return;
        }
        let mut waiting = Vec::new();
        for &index in &self.gangs {
            let elder = self.apps[index].profile.yields_to.and_then(|elder| self.app(elder));
            if elder.and_then(waiting_gang).is_none()
                && self.apps[index].profile.yields_to.take().is_some()
            {
                self.gate.review_all();
                self.due = true;
            }
            let app = &self.apps[index];
            if waiting_gang(app).is_some()
                && master(app).is_some()
                && app.profile.yields_to.is_none()
            {
                waiting.push(index);
            }
        }
        waiting.sort_by_key(|app| self.apps[*app].turn(*app));
        if waiting.iter().any(|app| self.fits_beside(*app, &waiting)) {
            return;
        }
        let Some(&elder) = waiting.iter().find(|app| self.fits_beside(**app, &[**app])) else {
            return;
        };
        waiting.retain(|app| *app != elder);
        waiting.insert(0, elder);
        while !self.fits_beside(elder, &waiting)
            && let Some(youngest) = waiting.pop()
        {
            pass.out.extend(master(&self.apps[youngest]).map(|(id, _)| Decision::Preempt(id)));
            self.apps[youngest].profile.yields_to = Some(self.apps[elder].id);
            self.set_stage(youngest, Stage::Queued);
        }
    }

    /// Whether the gang of `app` would fit if only the ApplicationMasters of `stayers` ran.
    fn fits_beside(&self, app: AppIx, stayers: &[AppIx]) -> bool {
        let app = &self.apps[app];
        let Some(request) = waiting_gang(app) else { return true };
        let at = request.partition;
        let (mut on_nodes, mut in_queues) = (BTreeMap::<NodeIx, Quantity>::new(), BTreeMap::new());
        for stayer in stayers.iter().map(|stayer| &self.apps[*stayer]) {
            let here = master(stayer).filter(|(_, it)| self.cluster.nodes[it.node].partition == at);
            let Some((_, container)) = here else { continue };
            *on_nodes.entry(container.node).or_default() += container.size;
            for (queue, _) in self.tree.lineage(stayer.queue) {
                *in_queues.entry(queue).or_insert(Quantity::ZERO) += container.size;
            }
        }
        let need = request.size * f64::from(request.count);
        self.tree.lineage(app.queue).all(|(index, queue)| {
            let held = in_queues.get(&index).copied().unwrap_or_default();
            self.cluster.calculator.fits(need, queue.lanes[at].ceiling - held)
        }) && self
            .could_fit(app, request, |node, _| on_nodes.get(&node).copied().unwrap_or_default())
    }
}
