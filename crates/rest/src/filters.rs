//! The parameters of `/apps`.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use creel_api::search::{AppSearch, AppSort, Ranking, Survey, one_of};
use creel_model::{AppFilter, AppState, FinalStatus, Time};

use crate::RemoteException;
use crate::request::Query;

/// The fields that `deSelects` can leave out.
const OPTIONAL_FIELDS: [&str; 5] = [
    "resourceRequests",
    "timeouts",
    "appNodeLabelExpression",
    "amNodeLabelExpression",
    "resourceInfo",
];

impl Query {
    pub fn survey(&self) -> Result<Survey, RemoteException> {
        let one = |name| self.text(name).into_iter().map(String::from).collect();
        let filter = AppFilter {
            states: self.states()?,
            app_types: self.list("applicationTypes").map(String::from).collect(),
            users: one("user"),
            queues: one("queue"),
            tags: self.list("applicationTags").map(str::to_lowercase).collect(),
            name: self.text("name").map(String::from),
            submitted: self.span("startedTime")?,
            finished: self.span("finishedTime")?,
            ..AppFilter::default()
        };
        let final_status = self.text("finalStatus").map(|name| one_of(FinalStatus::ALL, name));
        let limit = match self.number("limit")? {
            Some(0) => return Err(RemoteException::bad_request("limit must be 1 or more")),
            limit => limit.map_or(usize::MAX, |limit| limit as usize),
        };
        Ok(Survey {
            search: AppSearch {
                filter,
                final_status: final_status.transpose()?,
                ..AppSearch::default()
            },
            ranking: Some(Ranking { order: AppSort::Newest, after: None, limit }),
            grouping: None,
            now: creel_daemon::now(),
        })
    }

    pub fn states(&self) -> Result<BTreeSet<AppState>, RemoteException> {
        let names = self.list("states").chain(self.list("state"));
        Ok(names.map(|name| one_of(AppState::ALL, name)).collect::<Result<_, _>>()?)
    }

    pub fn deselected(&self) -> Result<Vec<&'static str>, RemoteException> {
        Ok(self
            .list("deSelects")
            .map(|name| one_of(&OPTIONAL_FIELDS, name))
            .collect::<Result<_, _>>()?)
    }

    fn span(&self, name: &str) -> Result<Option<RangeInclusive<Time>>, RemoteException> {
        match (self.number(&format!("{name}Begin"))?, self.number(&format!("{name}End"))?) {
            (None, None) => Ok(None),
            (Some(begin), Some(end)) if begin > end => {
                Err(RemoteException::bad_request(format!("{name}End is before {name}Begin")))
            }
            (begin, end) => Ok(Some(Time(begin.unwrap_or(0))..=Time(end.unwrap_or(u64::MAX)))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_may_be_joined_or_repeated_and_in_any_case() {
        let query = Query::parse("states=running,%20Failed&states=KILLED&state=new&user=&limit=");
        let filter = query.survey().unwrap().search.filter;
        let states = [AppState::New, AppState::Running, AppState::Failed, AppState::Killed];
        assert_eq!(filter, AppFilter { states: states.into(), ..AppFilter::default() });
    }

    #[test]
    fn a_bad_filter_is_named() {
        for (query, words) in [
            ("states=RUNING", "\"RUNING\" is not one of NEW, "),
            ("finalStatus=GOOD", "SUCCEEDED"),
            ("limit=0", "limit must be 1 or more"),
            ("limit=ten", "limit must be a whole number"),
            ("startedTimeBegin=-1", "startedTimeBegin must be"),
            ("finishedTimeBegin=2&finishedTimeEnd=1", "finishedTimeEnd is before"),
        ] {
            let RemoteException(status, message) = Query::parse(query).survey().unwrap_err();
            assert!(status == 400 && message.contains(words), "{query}: {message}");
        }
    }
}
