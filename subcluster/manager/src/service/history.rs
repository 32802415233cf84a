//! Apps' histories, a page at a time, so that an export never holds up the core for long.

use std::ops::Bound::{Excluded, Unbounded};

use creel_api::history::{AppHistory, GetHistory};
use creel_model::{AppId, YarnError};
use creel_protocol::Dispatcher;

use super::Service;

const APPS_PER_PAGE: usize = 50;

pub(super) fn add(calls: Dispatcher<Service>) -> Dispatcher<Service> {
    calls.on::<GetHistory, _>(async |service, _, after| service.history(after).await)
}

impl Service {
    async fn history(&self, after: Option<AppId>) -> Result<Vec<AppHistory>, YarnError> {
        let seen = self.core.snapshot();
        let page = self.core.ask(move |manager, now| {
            let later = seen.apps.range((after.map_or(Unbounded, Excluded), Unbounded));
            later.filter_map(|(id, _)| manager.history(*id, now)).take(APPS_PER_PAGE).collect()
        });
        page.await
    }
}
