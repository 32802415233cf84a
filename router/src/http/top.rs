//! The big-job monitor: the largest apps, and usage by user and queue.

use std::cmp::Reverse;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use creel_access::Visitor;
use creel_api::listings::{AppQuery, CostedApp, Top, Usage, UsageRow};
use creel_api::search::{AppSort, Group, Grouping, Ranking, Survey};
use serde::Deserialize;
use utoipa::IntoParams;

use super::described::{Operation, Part};
use super::search::{page_size, some_of, survey_of};
use super::{Asked, Problem, Reply, State};
use crate::search::Partial;

#[derive(Deserialize, IntoParams)]
pub(super) struct Measure {
    /// `memory` by default.
    #[param(inline)]
    by: Option<AppSort>,
    /// 50 by default, and at most 1000.
    limit: Option<usize>,
}

pub(super) async fn apps(
    web: State,
    visitor: Visitor,
    Asked(query, measure): Asked<AppQuery, Measure>,
) -> Reply<Top> {
    let order = measure.by.unwrap_or(AppSort::Memory);
    let ranking = Some(Ranking { order, after: None, limit: page_size(measure.limit)? });
    let survey = Survey { ranking, ..survey_of(&query)? };
    let now = survey.now;
    let Partial { found, missing } = web.router.survey(survey, query.subcluster.as_deref()).await?;
    let reports: Vec<_> = found.page.items.iter().map(|(_, (_, app))| app).collect();
    let verdicts = visitor.may_view(&reports).await;
    // Without its cost, an app has no place in this list.
    let shown = found.page.into_values().zip(verdicts).filter(|(_, may_view)| *may_view);
    let apps = shown.map(|((subcluster, app), _)| CostedApp::new(&subcluster, app, now));
    Ok(Json(Top { apps: apps.collect(), missing }))
}

#[derive(Deserialize, IntoParams)]
pub(super) struct Rows {
    /// `user`, `queue`, or the default, `user,queue`.
    by: Option<String>,
}

pub(super) async fn usage(web: State, Asked(query, rows): Asked<AppQuery, Rows>) -> Reply<Usage> {
    let by = some_of(&["user", "queue"], rows.by.as_deref().or(Some("user,queue")))?;
    let grouping =
        Grouping { user: by.contains("user"), queue: by.contains("queue"), app_type: false };
    let survey = Survey { grouping: Some(grouping), ..survey_of(&query)? };
    let states = survey.search.filter.states.clone();
    let Partial { found, missing } = web.router.survey(survey, query.subcluster.as_deref()).await?;
    let sums = found.sums_by(|Group { state, user, queue, .. }| {
        (states.is_empty() || states.contains(state)).then(|| (user.clone(), queue.clone()))
    });
    let mut rows: Vec<_> =
        sums.into_iter().map(|((user, queue), sum)| UsageRow { user, queue, sum }).collect();
    rows.sort_by_key(|row| Reverse(row.sum.reserved.memory_mb_seconds));
    Ok(Json(Usage { rows, missing }))
}

pub(super) async fn usage_csv(
    web: State,
    asked: Asked<AppQuery, Rows>,
) -> Result<UsageFile, Problem> {
    let csv = usage(web, asked).await?.to_csv();
    csv.map(UsageFile)
        .map_err(|error| Problem(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
}

pub(super) struct UsageFile(Vec<u8>);

impl IntoResponse for UsageFile {
    fn into_response(self) -> Response {
        let headers = [
            (CONTENT_TYPE, "text/csv; charset=utf-8"),
            (CONTENT_DISPOSITION, "attachment; filename=\"usage.csv\""),
        ];
        (headers, self.0).into_response()
    }
}

impl Part for UsageFile {
    fn describe(operation: &mut Operation) {
        operation.answers_with_text("text/csv");
    }
}
