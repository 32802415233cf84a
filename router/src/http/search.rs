//! Pages of apps and nodes.

use std::collections::BTreeSet;
use std::fmt::Display;

use axum::Json;
use creel_access::Visitor;
use creel_api::listings::{AppPage, AppQuery, NodePage};
use creel_api::search::{
    AppSearch, AppSort, Grouping, NodeSearch, NodeSort, Ranking, Survey, one_of,
};
use creel_api::views::{App, Node};
use creel_daemon::now;
use creel_model::{AppFilter, AppState, ErrorKind, FinalStatus, NodeState, YarnError};
use serde::Deserialize;
use utoipa::IntoParams;

use super::{Asked, Reply, State};
use crate::search::Partial;

const USUAL_PAGE: usize = 50;
const LARGEST_PAGE: usize = 1000;

#[derive(Deserialize, IntoParams)]
pub(super) struct AppPaging {
    /// The app's own verdict, such as `FAILED`, whatever its state.
    final_status: Option<String>,
    /// `newest` by default.
    #[param(inline)]
    sort: Option<AppSort>,
    /// 50 by default, and at most 1000.
    limit: Option<usize>,
    /// The `next` of the page before.
    after: Option<String>,
}

pub(super) async fn apps(
    web: State,
    visitor: Visitor,
    Asked(query, paging): Asked<AppQuery, AppPaging>,
) -> Reply<AppPage> {
    let ranking = Ranking {
        order: paging.sort.unwrap_or(AppSort::Newest),
        after: paging.after.map(|after| after.parse()).transpose()?,
        limit: page_size(paging.limit)?,
    };
    let grouping = Some(Grouping::default());
    let mut survey = Survey { ranking: Some(ranking), grouping, ..survey_of(&query)? };
    survey.search.final_status =
        paging.final_status.map(|name| one_of(FinalStatus::ALL, &name)).transpose()?;
    let Partial { mut found, missing } =
        web.router.survey(survey, query.subcluster.as_deref()).await?;
    visitor.screen(found.page.items.iter_mut().map(|(_, (_, app))| app).collect()).await;
    let by_state = found.sums_by(|group| Some(group.state));
    Ok(Json(AppPage {
        counts: by_state.into_iter().map(|(state, sum)| (state, sum.apps)).collect(),
        next: found.page.next.as_ref().map(ToString::to_string),
        apps: found
            .page
            .into_values()
            .map(|(subcluster, app)| App::new(&subcluster, app))
            .collect(),
        missing,
    }))
}

#[derive(Deserialize, IntoParams)]
pub(super) struct NodeQuery {
    /// Looked for, in any case, in the id, rack and label.
    text: Option<String>,
    /// States, joined by commas.
    state: Option<String>,
    subcluster: Option<String>,
    /// `name` by default.
    #[param(inline)]
    sort: Option<NodeSort>,
    /// 50 by default, and at most 1000.
    limit: Option<usize>,
    /// The `next` of the page before.
    after: Option<String>,
}

pub(super) async fn nodes(web: State, Asked(query, _): Asked<NodeQuery>) -> Reply<NodePage> {
    let search = NodeSearch {
        text: query.text.unwrap_or_default(),
        states: some_of(NodeState::ALL, query.state.as_deref())?,
        order: query.sort.unwrap_or_default(),
        after: query.after.map(|after| after.parse()).transpose()?,
        limit: page_size(query.limit)?,
    };
    let Partial { found, missing } =
        web.router.find_nodes(search, query.subcluster.as_deref()).await?;
    Ok(Json(NodePage {
        counts: found.counts,
        next: found.page.next.as_ref().map(ToString::to_string),
        nodes: found
            .page
            .into_values()
            .map(|(subcluster, node)| Node::new(&subcluster, node))
            .collect(),
        missing,
    }))
}

/// With neither a page nor sums yet.
pub(super) fn survey_of(query: &AppQuery) -> Result<Survey, YarnError> {
    let filter = AppFilter {
        states: some_of(AppState::ALL, query.state.as_deref())?,
        users: query.user.iter().cloned().collect(),
        ..AppFilter::default()
    };
    let search = AppSearch {
        filter,
        text: query.text.clone().unwrap_or_default(),
        under_queue: query.queue.clone(),
        final_status: None,
        since: query.since,
        until: query.until,
    };
    Ok(Survey { search, now: now(), ..Survey::default() })
}

pub(super) fn page_size(asked: Option<usize>) -> Result<usize, YarnError> {
    match asked.unwrap_or(USUAL_PAGE) {
        size @ 1..=LARGEST_PAGE => Ok(size),
        _ => Err(ErrorKind::Refused.because(format!("`limit` must be from 1 to {LARGEST_PAGE}"))),
    }
}

pub(super) fn some_of<T: Copy + Display + Ord>(
    all: &[T],
    names: Option<&str>,
) -> Result<BTreeSet<T>, YarnError> {
    names.into_iter().flat_map(|names| names.split(',')).map(|name| one_of(all, name)).collect()
}
