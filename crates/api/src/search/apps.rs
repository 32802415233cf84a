//! One walk over apps, which yields a page of them, sums by group, or both.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::{AddAssign, Range};

use creel_model::{AppFilter, AppId, AppReport, AppState, FinalStatus, Time, YarnError};
use creel_protocol::native_method;
use regex::Regex;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Cursor, Page, text};
use crate::cost::{self, Spend};

native_method!(
    /// Leaves out the apps that ended in the span given, for which the router has its own records.
    pub SurveyApps: (Survey, Option<Range<Time>>) => Findings<AppReport>
);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    pub search: AppSearch,
    pub ranking: Option<Ranking>,
    pub grouping: Option<Grouping>,
    /// Live apps' durations are counted up to this.
    pub now: Time,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AppSearch {
    /// Its states narrow the page alone, since sums are by state anyway.
    pub filter: AppFilter,
    /// In the id, name, user, queue, type or a tag.
    pub text: String,
    /// A queue with those below it, or a leaf's short name.
    pub under_queue: Option<String>,
    pub final_status: Option<FinalStatus>,
    /// Only apps that are live, or ended at or after this.
    pub since: Option<Time>,
    /// Only apps that ended before this.
    pub until: Option<Time>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ranking {
    pub order: AppSort,
    pub after: Option<Cursor<AppId>>,
    pub limit: usize,
}

/// What puts an app first: the latest submission, the most memory-time or vcore-time reserved, the
/// most containers granted, the longest run, or the most memory-time reserved and not used.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AppSort {
    Newest,
    Memory,
    Cpu,
    Containers,
    Duration,
    Waste,
}

/// What sets groups apart, besides the state.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Grouping {
    pub user: bool,
    pub queue: bool,
    pub app_type: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Group<Text = String> {
    pub state: AppState,
    pub user: Option<Text>,
    pub queue: Option<Text>,
    pub app_type: Option<Text>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sum {
    pub apps: u64,
    pub reserved: Spend,
    /// Of those apps whose use was measured. Null if there is none.
    pub used: Option<Spend>,
}

impl AddAssign for Sum {
    fn add_assign(&mut self, other: Self) {
        self.apps += other.apps;
        self.reserved += other.reserved;
        if let Some(used) = other.used {
            *self.used.get_or_insert_default() += used;
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Findings<T> {
    pub page: Page<AppId, T>,
    /// A group may appear more than once.
    pub sums: Vec<(Group, Sum)>,
}

impl<T> Findings<T> {
    /// The sums of the groups that have a key.
    pub fn sums_by<K: Ord>(&self, key: impl Fn(&Group) -> Option<K>) -> BTreeMap<K, Sum> {
        let mut sums = BTreeMap::<K, Sum>::new();
        for (key, sum) in self.sums.iter().filter_map(|(group, sum)| Some((key(group)?, sum))) {
            *sums.entry(key).or_default() += *sum;
        }
        sums
    }
}

impl Survey {
    pub fn limit(&self) -> usize {
        self.ranking.as_ref().map_or(0, |ranking| ranking.limit)
    }

    /// Over the apps of one subcluster.
    pub fn run<'a>(
        &'a self,
        apps: impl Iterator<Item = &'a AppReport>,
    ) -> Result<Findings<AppReport>, YarnError> {
        let mut surveyor = self.begin()?;
        apps.for_each(|app| surveyor.add(app, app));
        let Findings { page, sums } = surveyor.finish([]);
        Ok(Findings { page: page.map(AppReport::clone), sums })
    }

    pub fn begin<T>(&self) -> Result<Surveyor<'_, T>, YarnError> {
        let text = self.search.text.trim();
        let is_of_ids =
            |c: char| c.is_ascii_digit() || "application_".contains(c.to_ascii_lowercase());
        Ok(Surveyor {
            survey: self,
            in_any_state: AppFilter { states: [].into(), ..self.search.filter.clone() },
            pattern: text::pattern(text)?,
            id: text.chars().all(is_of_ids).then(String::new),
            found: Vec::new(),
            sums: FxHashMap::default(),
        })
    }
}

/// Is shown apps one by one, each with a `T` that stands for it on the page.
pub struct Surveyor<'a, T> {
    survey: &'a Survey,
    in_any_state: AppFilter,
    pattern: Option<Regex>,
    /// Room to print an id in. `None` if no id can hold the text.
    id: Option<String>,
    found: Vec<(Cursor<AppId>, T)>,
    sums: FxHashMap<Group<&'a str>, Sum>,
}

impl<'a, T> Surveyor<'a, T> {
    /// For the page and the sums.
    pub fn add(&mut self, app: &'a AppReport, item: T) {
        if self.matches(app) {
            self.count(app);
            self.rank(app, item);
        }
    }

    /// For the page alone, as when someone else counts the app.
    pub fn list(&mut self, app: &AppReport, item: T) {
        if self.matches(app) {
            self.rank(app, item);
        }
    }

    /// `stops` are those of other pages, whose items it was shown.
    pub fn finish(self, stops: impl IntoIterator<Item = Cursor<AppId>>) -> Findings<T> {
        let owned = |(Group { state, user, queue, app_type }, sum): (Group<&str>, Sum)| {
            let [user, queue, app_type] = [user, queue, app_type].map(|it| it.map(String::from));
            (Group { state, user, queue, app_type }, sum)
        };
        Findings {
            page: Page::of(self.found, self.survey.limit(), stops),
            sums: self.sums.into_iter().map(owned).collect(),
        }
    }

    fn matches(&mut self, app: &AppReport) -> bool {
        let AppSearch { under_queue, final_status, since, until, .. } = &self.survey.search;
        self.in_any_state.matches(app)
            && final_status.is_none_or(|status| status == app.final_status)
            && since.is_none_or(|since| app.finished.is_none_or(|end| end >= since))
            && until.is_none_or(|until| app.finished.is_some_and(|end| end < until))
            && under_queue.as_ref().is_none_or(|top| is_under(&app.queue, top))
            && self.has_text(app)
    }

    fn has_text(&mut self, app: &AppReport) -> bool {
        let Some(pattern) = &self.pattern else { return true };
        let mut texts =
            [&app.name, &app.user, &app.queue, &app.app_type].into_iter().chain(&app.tags);
        texts.any(|text| pattern.is_match(text))
            || self.id.as_mut().is_some_and(|id| {
                id.clear();
                write!(id, "{}", app.id).is_ok() && pattern.is_match(id)
            })
    }

    fn count(&mut self, app: &'a AppReport) {
        let Some(by) = self.survey.grouping else { return };
        let group = Group {
            state: app.state,
            user: by.user.then_some(&*app.user),
            queue: by.queue.then_some(&*app.queue),
            app_type: by.app_type.then_some(&*app.app_type),
        };
        let (reserved, used) = (Spend::reserved(&app.usage), Spend::used(&app.usage));
        *self.sums.entry(group).or_default() += Sum { apps: 1, reserved, used };
    }

    fn rank(&mut self, app: &AppReport, item: T) {
        let Survey { search, ranking: Some(ranking), now, .. } = self.survey else { return };
        let weight = match ranking.order {
            AppSort::Newest => app.submitted.0,
            AppSort::Memory => app.usage.memory_mb_seconds,
            AppSort::Cpu => app.usage.vcore_seconds,
            AppSort::Containers => app.usage.granted_containers,
            AppSort::Duration => cost::duration_ms(app, *now),
            AppSort::Waste => Spend::used(&app.usage).map_or(0, |used| {
                app.usage.memory_mb_seconds.saturating_sub(used.memory_mb_seconds)
            }),
        };
        let (cursor, states) = (Cursor::new(weight, app.id), &search.filter.states);
        if (states.is_empty() || states.contains(&app.state))
            && Some(&cursor) > ranking.after.as_ref()
        {
            self.found.push((cursor, item));
        }
    }
}

fn is_under(queue: &str, top: &str) -> bool {
    let starts = |path: &str| {
        path.strip_prefix(top).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    starts(queue)
        || queue.strip_prefix("root.").is_some_and(starts)
        || queue.rsplit('.').next() == Some(top)
}

#[cfg(test)]
mod tests {
    use super::is_under;

    #[test]
    fn a_queue_is_named_by_its_path_an_ancestors_or_its_short_name() {
        for top in ["root", "root.etl", "etl", "etl.nightly", "nightly", "root.etl.nightly"] {
            assert!(is_under("root.etl.nightly", top), "{top}");
        }
        for top in ["root.et", "night", "root.nightly", "root.etl.nightly.x"] {
            assert!(!is_under("root.etl.nightly", top), "{top}");
        }
    }
}
