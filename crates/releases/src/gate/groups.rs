//! From a user to groups.

use std::sync::Arc;
use std::time::Instant;

use creel_config::GroupCache;
use creel_daemon::now;
use creel_model::{AppId, ErrorKind, YarnError};
use creel_policy::{Fault, GroupRequest};

use super::cache::Cache;
use super::runner::Runner;
use super::{Gate, record};
use crate::loaded::Loaded;
use crate::roster::Seat;

/// Each release has its own cache, so a swap leaves no answer of the last one in use.
pub(super) struct Mapper {
    runner: Runner<GroupRequest>,
    cache: Cache,
}

impl From<Loaded> for Mapper {
    fn from(loaded: Loaded) -> Self {
        Self { runner: loaded.into(), cache: Cache::default() }
    }
}

impl AsRef<Loaded> for Mapper {
    fn as_ref(&self) -> &Loaded {
        self.loaded()
    }
}

impl Mapper {
    pub fn loaded(&self) -> &Arc<Loaded> {
        &self.runner.loaded
    }

    async fn groups(&self, asked: &GroupRequest, times: GroupCache) -> Result<Vec<String>, Fault> {
        let mut outcome = "hit";
        let look_up = async {
            outcome = "miss";
            self.runner.ask(asked).await
        };
        let groups = self.cache.get(&asked.user, times, Instant::now, look_up).await;
        self.loaded().meters.group_lookups.with_label_values(&[outcome]).inc();
        groups
    }
}

fn refusal(user: &str, fault: &Fault) -> YarnError {
    ErrorKind::Refused.because(format!(
        "cannot find the groups of {user}, since {fault}; try again, or ask an administrator to \
         look at `creel plugin list`"
    ))
}

impl Gate {
    /// The primary group comes first. A user whom the source does not know has none.
    pub async fn groups(&self, user: &str) -> Result<Vec<String>, YarnError> {
        let question = GroupRequest { now: now(), user: user.into() };
        let groups = self.live_mapper().groups(&question, self.cache_times).await;
        groups.map_err(|fault| refusal(user, &fault))
    }

    /// For ACLs, which only ever grant: with no groups a user can still act on their own apps.
    pub async fn groups_or_none(&self, user: &str) -> Vec<String> {
        self.groups(user).await.unwrap_or_default()
    }

    pub fn forget_groups(&self) {
        let seats = self.group_mapping.seats();
        let mappers = seats.iter().flat_map(Seat::everyone).chain([&self.default_mapping]);
        mappers.for_each(|mapper| mapper.cache.clear());
    }

    fn live_mapper(&self) -> Arc<Mapper> {
        let seats = self.group_mapping.seats();
        seats.first().and_then(|seat| seat.live.first()).unwrap_or(&self.default_mapping).clone()
    }

    pub(super) async fn groups_for(
        &self,
        app: AppId,
        user: &str,
        bound_for: Option<&str>,
    ) -> Result<Vec<String>, YarnError> {
        let (seats, live) = (self.group_mapping.seats(), self.live_mapper());
        let canary = seats.first().and_then(|seat| seat.canary_of(bound_for));
        let (mapper, times) = (canary.unwrap_or(&live), self.cache_times);
        let question = GroupRequest { now: now(), user: user.into() };
        let answer = mapper.groups(&question, times).await;
        record(&self.journal, app, mapper.loaded(), &question, &answer);

        // A canary that takes a group away leaves it to an ACL to refuse the app.
        let due = match canary {
            Some(_) => live.groups(&question, times).await.unwrap_or_default(),
            None => Vec::new(),
        };
        if !answer.as_ref().is_ok_and(|groups| due.iter().all(|group| groups.contains(group))) {
            mapper.loaded().note_denial();
        }
        let groups = answer.map_err(|fault| refusal(user, &fault))?;

        if let Some(shadow) = seats.first().and_then(Seat::shadow).cloned() {
            let (loaded, asked) = (shadow.loaded().clone(), question.clone());
            let answer = async move { shadow.groups(&asked, times).await };
            self.compare(app, loaded, &question, &groups, answer);
        }
        Ok(groups)
    }
}
