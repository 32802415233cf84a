//! Finding, ranking and summing apps and nodes where they are kept, so that only a page travels.
//!
//! Each manager answers for what it holds, and a router joins the answers.

mod apps;
mod nodes;
mod page;
mod text;

use std::fmt::Display;

pub use apps::{
    AppSearch, AppSort, Findings, Group, Grouping, Ranking, Sum, Survey, SurveyApps, Surveyor,
};
use creel_model::{AppId, ContainerId, ContainerReport, ErrorKind, YarnError};
use creel_protocol::native_method;
pub use nodes::{FindNodes, FoundNodes, NodeSearch, NodeSort};
pub use page::{Cursor, Page};

native_method!(
    /// So many of an app's live containers, of any attempt, after the one named.
    pub FindContainers: (AppId, Option<ContainerId>, usize) => Vec<ContainerReport>
);

/// The one of `all` that prints as `name`, in any case.
pub fn one_of<T: Copy + Display>(all: &[T], name: &str) -> Result<T, YarnError> {
    let found = all.iter().find(|one| one.to_string().eq_ignore_ascii_case(name.trim()));
    found.copied().ok_or_else(|| {
        let names: Vec<_> = all.iter().map(T::to_string).collect();
        ErrorKind::Refused.because(format!("{name:?} is not one of {}", names.join(", ")))
    })
}
