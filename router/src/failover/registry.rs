//! What managers ask of any router.

use creel_api::federation::{Announcement, Holdings, Lease, Renewal, Verdict};
use creel_daemon::now;
use creel_model::{AppId, VERSION, YarnError, check_version};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::Router;
use crate::home::Stage;
use crate::mirror::{replacing, unavailable};

const READS_AT_ONCE: usize = 512;

impl Router {
    pub(crate) async fn renew_lease(&self, renewal: Renewal) -> Result<Lease, YarnError> {
        let name = &self.member(&renewal.subcluster)?.name;
        check_version(&format!("the manager of {name}"), &renewal.version)?;
        let duration = self.failover.lease;
        let before = self.leases.fresh(name).await?;
        let record = before.as_ref().map(|stored| stored.value.clone()).unwrap_or_default();
        let had_been_lost = record.revoked.is_some();
        let record = record.renewed(&renewal, duration, now())?;
        let write = replacing(before.as_deref(), name, &record)?;
        self.store.commit_first(vec![write]).await.map_err(unavailable)?;
        if had_been_lost {
            tracing::info!(subcluster = %name, epoch = record.epoch, "subcluster has returned");
            self.timeline.returned(name);
        } else if before.is_some_and(|before| before.value.is_of_earlier_leader(&renewal)) {
            self.timeline.new_leader(name);
        }
        Ok(Lease {
            epoch: record.epoch,
            duration,
            active_apps: self.controls().of(name).active_apps,
            version: VERSION.into(),
        })
    }

    /// Reads the store itself. Moves depend on the revoked lease, so none can follow a renewal.
    pub(crate) async fn confirm_apps(
        &self,
        Holdings { subcluster, apps, finished }: Holdings,
    ) -> Result<Vec<AppId>, YarnError> {
        let (subcluster, finished) = (&subcluster, &finished);
        let checks = stream::iter(apps).map(|(id, generation)| async move {
            let home = self.homes.fresh(&id.to_string()).await?;
            let stays = home.is_some_and(|home| {
                let home = &home.value;
                let ended_there = home.report.finished == finished.get(&id).copied();
                home.is_at(subcluster, generation) && (home.stage != Stage::Ended || ended_there)
            });
            Ok((!stays).then_some(id))
        });
        let moved: Result<Vec<_>, _> = checks.buffered(READS_AT_ONCE).try_collect().await;
        moved.map(|moved| moved.into_iter().flatten().collect())
    }

    pub(crate) async fn hear(&self, announcement: Announcement) -> Result<Verdict, YarnError> {
        let Announcement { subcluster, generation, report, .. } = &announcement;
        let allowed = self.allowed_members(&report.queue).unwrap_or_default();
        let has_fences = self.leases.cached(subcluster).is_none_or(|it| !it.value.stock_nodes);
        let is_barred =
            self.members.get(subcluster).is_some_and(|it| !self.may_run(&report.queue, it));
        let hearing = self.homes.update(report.id.to_string(), |home| {
            let Some(home) = home else { return Verdict::Moved };
            if is_barred && home.is_at(subcluster, *generation) {
                home.turn_away(report);
            }
            let has_somewhere_to_go =
                allowed.iter().any(|member| member.name != *subcluster && home.may_go_to(member));
            let fenced = has_somewhere_to_go
                && has_fences
                && home.restarts_elsewhere(&report.queue, &self.failover);
            home.hear(&announcement, fenced)
        });
        hearing.await
    }
}
