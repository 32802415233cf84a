//! A router with no sockets and no plugins, for a simulation to run. Subclusters rank by name.

use std::sync::Arc;

use anyhow::Result;
use creel_api::member::{Delivery, Past};
use creel_api::views::Service;
use creel_config::Config;
use creel_daemon::{Metrics, now};
use creel_model::{Submission, YarnError};
use creel_protocol::calls::SubmitApplication;
use creel_protocol::simulation::Handler;
use creel_protocol::{Call, Secret};
use creel_releases::Loader;
use creel_store::Store;

use crate::controls::Controls;
use crate::{Router, rpc};

/// Gives the router's calls, its levers, and the work that it does unasked.
pub async fn start(
    config: &Config,
    store: Arc<dyn Store>,
    secret: &Secret,
) -> Result<(Handler, Operator, impl Future<Output = ()> + use<>)> {
    let metrics = Metrics::default();
    let router =
        Router::load(config, store, secret, &Default::default(), Loader::idle(&metrics), &metrics)
            .await?;
    let calls = rpc::calls(router.clone()).on::<SubmitApplication, _>(submit_past_the_gate);
    Ok((calls.into_handler(), Operator(router.clone()), async move { router.work().await }))
}

async fn submit_past_the_gate(
    router: Arc<Router>,
    call: Call,
    submission: Submission,
) -> Result<(), YarnError> {
    let user = call.caller.user()?.to_owned();
    if router.accept_repeat(&user, submission.id).await? {
        return Ok(());
    }
    let delivery =
        Delivery { submission, user, groups: Vec::new(), submitted: now(), past: Past::default() };
    router.place(&router.first_homes(&delivery).await?, delivery, None).await
}

#[derive(Clone)]
pub struct Operator(Arc<Router>);

impl Operator {
    /// How often the apps on record have been sent to where there was room.
    pub fn rebalanced(&self) -> u32 {
        self.0.homes.matching(|_| true).iter().map(|home| home.value.rebalanced).sum()
    }

    pub async fn set_service(&self, name: &str, service: Service) -> Result<(), YarnError> {
        let change = |controls: &mut Option<Controls>| {
            controls.get_or_insert_default().subclusters.entry(name.into()).or_default().service =
                service;
        };
        self.0.controls.update(Controls::NAME.into(), change).await
    }
}
