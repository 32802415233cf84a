//! Searches over the whole federation.
//!
//! The router has a record of most apps that have ended, so it walks those itself and the managers
//! skip them. Each app is then counted once, and the schedulers' machines do the smaller part.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use creel_api::search::{FindNodes, Findings, NodeSearch, Page, Survey, SurveyApps};
use creel_model::{AppId, AppReport, ErrorKind, NodeId, NodeReport, NodeState, Time, YarnError};
use creel_protocol::Method;
use futures_util::future::join_all;

use crate::Router;
use crate::home::{Home, Stage};
use crate::member::Member;
use crate::mirror::Stored;

/// Outcomes reach this router's copy of the store within this, but not in order.
const SETTLING: Duration = Duration::from_secs(2);

/// What was found, and the subclusters that did not answer.
pub(crate) struct Partial<T> {
    pub found: T,
    pub missing: Vec<String>,
}

pub(crate) struct Nodes {
    pub page: Page<NodeId, (String, NodeReport)>,
    pub counts: BTreeMap<NodeState, u64>,
}

type Answers<T> = BTreeMap<String, T>;

impl Router {
    /// Each app comes with its subcluster.
    pub(crate) async fn survey(
        self: &Arc<Self>,
        survey: Survey,
        only: Option<&str>,
    ) -> Result<Partial<Findings<(String, AppReport)>>, YarnError> {
        let homes = self.homes.matching(|home| only.is_none_or(|only| home.subcluster == only));
        let recorded = recorded_span(&homes, survey.now);
        let asking = self.ask_each(only, |member| {
            let (survey, recorded) = (survey.clone(), recorded.clone());
            async move {
                match &member.stock {
                    Some(stock) => self.survey_stock(member, stock, survey, recorded).await,
                    None => member.call::<SurveyApps>((survey, recorded)).await,
                }
            }
        });
        let Partial { found: answers, missing } = asking.await?;
        let router = self.clone();
        let joining = creel_daemon::scan(move || router.join(&survey, &homes, recorded, &answers));
        Ok(Partial { found: joining.await?, missing })
    }

    fn join(
        &self,
        survey: &Survey,
        homes: &[Stored<Home>],
        recorded: Option<Range<Time>>,
        answers: &Answers<Findings<AppReport>>,
    ) -> Result<Findings<(String, AppReport)>, YarnError> {
        let told = self.still_true(answers);
        let is_untold = |home: &&Home| !told.contains_key(&home.report.id);
        let (mut surveyor, mut unconfirmed) = (survey.begin()?, Vec::new());
        for home in homes.iter().map(|home| &home.value) {
            let (report, away) = (&home.report, !answers.contains_key(&home.subcluster));
            let is_recorded = || {
                recorded
                    .as_ref()
                    .zip(report.finished)
                    .is_some_and(|(span, end)| span.contains(&end))
            };
            match home.stage {
                Stage::Ended if away || is_recorded() => {
                    surveyor.add(report, (&home.subcluster, report))
                }
                Stage::Ended if is_untold(&home) => {
                    surveyor.list(report, (&home.subcluster, report))
                }
                Stage::Ended => {}
                Stage::Delivered if !away => {}
                _ => unconfirmed.push((home, home.last_report(), away)),
            }
        }
        for (home, report, away) in unconfirmed.iter().filter(|(home, ..)| is_untold(home)) {
            match *away || home.stage == Stage::Delivering {
                true => surveyor.add(report, (&home.subcluster, report)),
                false => surveyor.list(report, (&home.subcluster, report)),
            }
        }
        for (subcluster, report) in told.values() {
            surveyor.list(report, (subcluster, report));
        }
        let Findings { mut page, mut sums } =
            surveyor.finish(answers.values().filter_map(|answer| answer.page.next.clone()));
        page.items.dedup_by_key(|(_, (_, report))| report.id);
        sums.extend(answers.values().flat_map(|answer| answer.sums.iter().cloned()));
        let page = page.map(|(subcluster, report)| (subcluster.clone(), report.clone()));
        Ok(Findings { page, sums })
    }

    /// A subcluster that has yet to learn of a move or an outcome still lists the app as it was.
    fn still_true(
        &self,
        answers: &Answers<Findings<AppReport>>,
    ) -> BTreeMap<AppId, (String, AppReport)> {
        let mut told = BTreeMap::new();
        for (subcluster, answer) in answers {
            for (_, report) in &answer.page.items {
                let home = self.homes.cached(&report.id.to_string());
                let report = match home.as_ref().map(|home| &home.value) {
                    Some(home) if home.subcluster != *subcluster => continue,
                    Some(home) if home.stage == Stage::Ended => &home.report,
                    _ => report,
                };
                told.insert(report.id, (subcluster.clone(), report.clone()));
            }
        }
        told
    }

    pub(crate) async fn find_nodes(
        &self,
        search: NodeSearch,
        only: Option<&str>,
    ) -> Result<Partial<Nodes>, YarnError> {
        let limit = search.limit;
        let Partial { found: answers, missing } = self.ask::<FindNodes>(only, search).await?;
        let (mut nodes, mut stops, mut counts) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (subcluster, answer) in answers {
            let page = answer.page.map(|node| (subcluster.clone(), node));
            nodes.extend(page.items);
            stops.extend(page.next);
            for (state, count) in answer.counts {
                *counts.entry(state).or_default() += count;
            }
        }
        Ok(Partial { found: Nodes { page: Page::of(nodes, limit, stops), counts }, missing })
    }

    /// Asks one subcluster, or all. A refusal is the request's fault, so it fails the whole.
    pub(crate) async fn ask<M: Method<Request: Clone>>(
        &self,
        only: Option<&str>,
        request: M::Request,
    ) -> Result<Partial<Answers<M::Response>>, YarnError> {
        self.ask_each(only, move |member| member.call::<M>(request.clone())).await
    }

    async fn ask_each<'a, T, Answer: Future<Output = Result<T, YarnError>>>(
        &'a self,
        only: Option<&str>,
        ask: impl Fn(&'a Member) -> Answer,
    ) -> Result<Partial<Answers<T>>, YarnError> {
        let members = match only {
            Some(name) => vec![self.member(name)?],
            None => self.members.values().collect(),
        };
        let calls: Vec<_> = members.iter().copied().map(ask).collect();
        let (mut found, mut missing) = (Answers::new(), BTreeSet::new());
        for (member, answer) in members.iter().zip(join_all(calls).await) {
            match answer {
                Ok(answer) => drop(found.insert(member.name.clone(), answer)),
                Err(error) if error.kind == ErrorKind::Refused => return Err(error),
                Err(_) => drop(missing.insert(member.name.clone())),
            }
        }
        Ok(Partial { found, missing: missing.into_iter().collect() })
    }
}

/// The span of time in which `homes` has every outcome. The oldest records are dropped first, and
/// the oldest that is left may have lost a twin.
fn recorded_span(homes: &[Stored<Home>], now: Time) -> Option<Range<Time>> {
    let oldest = homes.iter().filter_map(|home| home.value.report.finished).min()?;
    Some(Time(oldest.0 + 1)..Time(now.0.saturating_sub(SETTLING.as_millis() as u64)))
}
