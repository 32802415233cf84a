//! The calls that a router makes to a member, answered from a stock ResourceManager.

use std::sync::Arc;

use creel_api::member::{Evict, Explain, GetLogNodes, Status};
use creel_api::overview::{GetLiveQueues, GetOverview};
use creel_api::search::{FindContainers, FindNodes};
use creel_daemon::scan;
use creel_model::{ErrorKind, YarnError};
use creel_protocol::calls::{
    ForceKillApplication, GetApplicationAttempts, GetApplicationReport, GetApplications,
};
use creel_protocol::{Body, Caller, Method};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::ResourceManager;
use super::figures::live_queues;

/// YARN's own calls whose answers need work. The others pass through.
const AMENDED: [&str; 4] = [
    GetApplicationReport::NAME,
    GetApplications::NAME,
    GetApplicationAttempts::NAME,
    ForceKillApplication::NAME,
];

/// A stock member's active ResourceManager, and what was last heard from it.
pub(crate) struct Active<'a> {
    pub subcluster: &'a str,
    pub manager: &'a ResourceManager,
    pub status: Arc<Status>,
}

impl Active<'_> {
    pub async fn call<M: Method>(
        &self,
        caller: &Caller,
        request: M::Request,
    ) -> Result<M::Response, YarnError> {
        if M::PROTOCOL == GetApplications::PROTOCOL && !AMENDED.contains(&M::NAME) {
            return self.manager.line.call::<M>(caller, request).await;
        }
        M::decode_response(self.answer(caller, M::NAME, M::encode_request(request)?).await?)
    }

    fn answer<'a>(
        &'a self,
        caller: &'a Caller,
        method: &'a str,
        request: Body,
    ) -> BoxFuture<'a, Result<Body, YarnError>> {
        macro_rules! answers {
            ($($method:ident($argument:pat) => $answer:expr,)+) => {
                match method {
                    $($method::NAME => {
                        let $argument = $method::decode_request(request)?;
                        $method::encode_response($answer)
                    })+
                    _ => Err(self.unsupported(method)),
                }
            };
        }
        let answering = async move {
            answers! {
                GetApplicationReport(app) => self.report(caller, app).await?,
                GetApplications(filter) => self.apps(caller, &filter).await?,
                GetApplicationAttempts(app) => self.attempts(caller, app).await?,
                ForceKillApplication(kill) => self.kill(caller, kill).await?,
                Evict((app, _)) => self.evict(app).await?,
                Explain(app) => Some(self.explain(app).await?),
                GetLogNodes(app) => {
                    self.containers(app).await?.into_iter().map(|it| it.node_http).collect()
                },
                FindContainers((app, after, limit)) => {
                    let all = self.containers(app).await?.into_iter();
                    all.filter(|it| Some(it.id) > after).take(limit).collect()
                },
                FindNodes(search) => {
                    let nodes = self.manager.all_nodes().await?;
                    scan(move || search.run(nodes.iter())).await?
                },
                GetOverview(()) => self.manager.overview(&self.status).await?,
                GetLiveQueues(wanted) => live_queues(&self.status, &wanted).into(),
            }
        };
        answering.boxed()
    }

    fn unsupported(&self, method: &str) -> YarnError {
        ErrorKind::Unsupported.because(format!(
            "subcluster {} is a Hadoop cluster, to which the router does not pass {method}; use \
             that cluster's own tools and addresses",
            self.subcluster
        ))
    }
}
