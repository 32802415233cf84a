//! The elected router's rounds: it reads the members' loads, divides the global queues among them,
//! and moves waiting apps to where there is room.

mod queue_file;
mod rebalance;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use creel_api::member::{GetLoad, SetParts};
use creel_config::Config;
use creel_daemon::{Metrics, lock, now};
use creel_division::{ROUND, Site, divide};
use creel_model::{Load, Parts, Time};
use creel_queues::QueueConfig;
use futures_util::future::join_all;
use prometheus::IntCounterVec;
use tokio::time::{sleep, timeout};

use self::queue_file::QueueFile;
use self::rebalance::Refusals;
use crate::Router;
use crate::member::Member;

/// A member that is slower than this does not hold up the others.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Global {
    /// `None` unless queues are global.
    queue_file: Option<QueueFile>,
    /// By member, for as long as this router leads.
    receipts: Mutex<BTreeMap<String, Receipt>>,
    pub rebalanced: IntCounterVec,
}

struct Receipt {
    /// When the member last had its present parts.
    current: Time,
    problem: Option<String>,
}

/// The members that take part in a round, and what each is like.
#[derive(Default)]
struct Survey<'a> {
    members: Vec<&'a Member>,
    sites: Vec<Site>,
    /// Those that have never been heard.
    silent: Vec<&'a Member>,
}

impl Global {
    /// `refreshes` counts the times that operators have refreshed the queues.
    pub fn new(config: &Config, refreshes: u64, metrics: &Metrics) -> Result<Self> {
        let load = || QueueFile::load(config, refreshes);
        Ok(Self {
            queue_file: config.federation.global_queues.then(load).transpose()?,
            receipts: Mutex::default(),
            rebalanced: metrics.counter(
                "creel_rebalanced_apps_total",
                "Waiting apps moved away from a subcluster, to one with room.",
                &["subcluster"],
            ),
        })
    }

    pub fn stand_down(&self) {
        lock(&self.receipts).clear();
    }

    /// How long a member has been without its present parts. Only the elected router knows.
    pub fn lag_of(&self, name: &str) -> Duration {
        lock(&self.receipts).get(name).map(|receipt| now() - receipt.current).unwrap_or_default()
    }

    fn note(&self, name: &str, outcome: Result<(), String>) {
        let mut receipts = lock(&self.receipts);
        let receipt =
            receipts.entry(name.into()).or_insert(Receipt { current: now(), problem: None });
        match &outcome {
            Ok(()) => receipt.current = now(),
            Err(known) if receipt.problem.as_ref() == Some(known) => {}
            Err(cause) => {
                tracing::warn!(subcluster = %name, ?cause, "keeps its last parts of the global queues");
            }
        }
        receipt.problem = outcome.err();
    }
}

impl Router {
    /// Never ends.
    pub(crate) async fn balance(&self) {
        let (mut loads, mut refusals) = (BTreeMap::new(), Refusals::new());
        loop {
            sleep(ROUND).await;
            let queues = self.global_queues().await;
            let waiting = self.waiting_apps();
            self.turn_away_misplaced(&waiting).await;
            let has_movers = self.has_movers(&waiting);
            if queues.is_none() && !has_movers {
                loads.clear();
                self.hand_out(BTreeMap::new()).await;
                continue;
            }
            let survey = self.survey_loads(&mut loads).await;
            let parts = queues.as_ref().map(|queues| self.divide_among(queues, &survey));
            self.hand_out(parts.unwrap_or_default()).await;
            if has_movers {
                self.rebalance(&survey, queues.as_deref(), waiting, &mut refusals).await;
            }
        }
    }

    /// One that is silent counts as last heard until it is lost, since its apps run on. One that
    /// is idle and takes no work, such as a standby, does not count.
    async fn survey_loads(&self, loads: &mut BTreeMap<String, Load>) -> Survey<'_> {
        let members: Vec<_> = self.members.values().filter(|it| self.is_governed(it)).collect();
        let calls: Vec<_> =
            members.iter().map(|it| timeout(PATIENCE, it.call::<GetLoad>(()))).collect();
        let answers = join_all(calls).await;
        let eligible = self.eligible_among(self.members.values().as_slice());
        let mut last = std::mem::take(loads);
        let mut survey = Survey::default();
        for (member, answer) in members.into_iter().zip(answers) {
            let (name, fresh) = (&member.name, answer.ok().and_then(Result::ok));
            let takes_new_apps =
                fresh.is_some() && eligible.iter().any(|(it, tier)| it.name == *name && *tier == 0);
            let Some(load) = fresh.or(last.remove(name)) else {
                survey.silent.push(member);
                continue;
            };
            loads.insert(name.clone(), load.clone());
            if takes_new_apps || load.queues.get("root").is_some_and(|root| root.apps > 0) {
                let barred = self.federation.barred(name, &member.labels);
                survey.members.push(member);
                survey.sites.push(Site { load, barred, takes_new_apps });
            }
        }
        survey
    }

    fn is_governed(&self, member: &Member) -> bool {
        let lease = self.leases.cached(&member.name);
        !member.is_stock() && lease.is_none_or(|lease| lease.value.revoked.is_none())
    }

    /// By member. It is an error for a member to have a queue that the router does not know.
    fn divide_among<'a>(
        &self,
        queues: &QueueConfig,
        survey: &Survey<'a>,
    ) -> BTreeMap<&'a str, Result<Parts, String>> {
        let checked = |(site, parts): (&Site, Parts)| match site
            .load
            .queues
            .keys()
            .find(|path| !parts.contains_key(*path))
        {
            None => Ok(parts),
            Some(path) => Err(format!(
                "its queue {path} is not in this router's queue file; give routers and \
                     managers the same `[queues]`, and refresh them"
            )),
        };
        let parts = survey.sites.iter().zip(divide(queues, &survey.sites)).map(checked);
        let silent = survey.silent.iter().map(|it| (it, Err("its manager does not answer".into())));
        let all = survey.members.iter().zip(parts).chain(silent);
        all.map(|(member, parts)| (member.name.as_str(), parts)).collect()
    }

    /// A member that has no parts in `division` goes back to its own queue file.
    async fn hand_out(&self, mut division: BTreeMap<&str, Result<Parts, String>>) {
        let members: Vec<_> = self.members.values().filter(|it| self.is_governed(it)).collect();
        lock(&self.global.receipts).retain(|name, _| members.iter().any(|it| it.name == *name));
        let mut deliveries = Vec::new();
        for member in members {
            let parts = division.remove(member.name.as_str()).unwrap_or(Ok(Parts::new()));
            deliveries.push(async move {
                let outcome = async { give(member, parts?).await }.await;
                if self.global.queue_file.is_some() {
                    self.global.note(&member.name, outcome);
                }
            });
        }
        join_all(deliveries).await;
    }
}

async fn give(member: &Member, parts: Parts) -> Result<(), String> {
    if parts.is_empty() && member.contact().status.parts.is_empty() {
        return Ok(());
    }
    match timeout(PATIENCE, member.call::<SetParts>(Arc::new(parts))).await {
        Ok(answer) => answer.map_err(|error| error.message),
        Err(_) => Err(format!("its manager did not answer in {PATIENCE:?}")),
    }
}
