//! Auxiliary services: what a node does for apps outside their containers, such as serving their
//! shuffle files. MapReduce's shuffle is built in, and any other is a process of its own.

mod java;
mod roster;
mod shuffle;
mod side_process;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use creel_config::{MAPREDUCE_SHUFFLE, NodeSettings};
use creel_daemon::{Metrics, http, listen};
use creel_model::{AppId, Blob, ErrorKind, LaunchContext, YarnError};
use creel_protocol::JobKey;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use self::roster::{Enrolment, Roster};
use self::side_process::SideProcess;
use crate::folders::Folders;

/// How long a start waits for a service that is down. Well within a client's wait for the reply.
const PATIENCE: Duration = Duration::from_secs(45);
const LONGEST_DATA: usize = 64 << 10;

/// What a service tells masters, such as its port, or else why it is not running.
type Condition = Result<Blob, String>;

struct Service {
    roster: Arc<Roster>,
    condition: watch::Receiver<Condition>,
    is_built_in: bool,
}

#[derive(Clone)]
pub(crate) struct Services(Arc<BTreeMap<String, Service>>);

impl Services {
    /// Also gives the routes that they need on the node's HTTP port.
    pub async fn start(
        settings: &NodeSettings,
        http_port: u16,
        folders: &Folders,
        metrics: &Metrics,
        stop: &CancellationToken,
    ) -> Result<(Self, Router)> {
        let up = metrics.gauge("creel_node_service_up", "1 while a service runs.", &["service"]);
        let help = "Times that a service ended, hung or could not start.";
        let failures = metrics.counter("creel_node_service_failures_total", help, &["service"]);
        let shuffle_metrics = shuffle::ShuffleMetrics::new(metrics);
        let (mut services, mut routes) = (BTreeMap::new(), Router::new());
        for (name, settings) in &settings.services {
            let roster = Roster::open(folders, name)?;
            let (report, condition) = watch::channel(Err("it is still starting".into()));
            let process = SideProcess {
                name: name.clone(),
                command: side_process::command(name, settings, roster.home(), folders)?,
                roster: roster.clone(),
                report,
                up: up.with_label_values(&[name]),
                failures: failures.with_label_values(&[name]),
            };
            tokio::spawn(stop.clone().run_until_cancelled_owned(process.keep_running()));
            services.insert(name.clone(), Service { roster, condition, is_built_in: false });
        }
        if !services.contains_key(MAPREDUCE_SHUFFLE) {
            let roster = Roster::open(folders, MAPREDUCE_SHUFFLE)?;
            let serve = |port| shuffle::start(port, &roster, folders, shuffle_metrics);
            let mut port = http_port;
            match &settings.shuffle {
                None => routes = serve(port),
                Some(address) => {
                    let listener = listen(address, "node.shuffle").await?;
                    port = listener.local_addr()?.port();
                    tokio::spawn(http::serve(
                        listener,
                        serve(port),
                        Metrics::default(),
                        stop.clone(),
                    ));
                }
            }
            up.with_label_values(&[MAPREDUCE_SHUFFLE]).set(1.0);
            failures.with_label_values(&[MAPREDUCE_SHUFFLE]).reset();
            let (_, condition) = watch::channel(Ok(u32::from(port).to_be_bytes().to_vec().into()));
            services
                .insert(MAPREDUCE_SHUFFLE.into(), Service { roster, condition, is_built_in: true });
        }
        Ok((Self(services.into()), routes))
    }

    /// Whether the services that a start names can serve it. Waits a while for any that is down.
    pub async fn check(&self, service_data: &BTreeMap<String, Blob>) -> Result<(), YarnError> {
        let refuse = |why: String| Err(ErrorKind::Refused.because(why));
        for (name, data) in service_data {
            let Some(service) = self.0.get(name) else {
                return refuse(format!(
                    "this node has no auxiliary service {name:?}; add it to `node.services`, or \
                     run the application without it"
                ));
            };
            if data.len() > LONGEST_DATA {
                let length = data.len();
                return refuse(format!(
                    "the data for {name} takes {length} bytes, and the limit is {LONGEST_DATA}"
                ));
            }
            if service.is_built_in {
                JobKey::decode(data)?;
            }
            let mut condition = service.condition.clone();
            timeout(PATIENCE, condition.wait_for(Result::is_ok)).await.ok();
            if let Err(why) = &*condition.borrow() {
                return refuse(format!(
                    "the auxiliary service {name} is down on this node: {why}; see the node's log"
                ));
            }
        }
        Ok(())
    }

    /// What each running service tells masters.
    pub fn metadata(&self) -> BTreeMap<String, Blob> {
        let running = |(name, service): (&String, &Service)| {
            Some((name.clone(), service.condition.borrow().clone().ok()?))
        };
        self.0.iter().filter_map(running).collect()
    }

    /// Tells the services that a container names of its app, and the container of all services.
    pub async fn introduce(
        &self,
        app: AppId,
        user: &str,
        launch: &mut LaunchContext,
    ) -> Result<()> {
        for (name, service) in self.0.iter() {
            let Some(data) = launch.service_data.remove(name) else { continue };
            let enrolled = service.roster.enrol(app, Enrolment { user: user.into(), data });
            timeout(PATIENCE, enrolled).await.ok().with_context(|| {
                format!("the auxiliary service {name} does not answer; see the node's log")
            })?;
        }
        for (name, metadata) in self.metadata() {
            launch
                .environment
                .insert(format!("NM_AUX_SERVICE_{name}"), STANDARD.encode(metadata.0));
        }
        Ok(())
    }

    pub fn are_in_use(&self) -> bool {
        self.0.values().any(|service| !service.roster.is_empty())
    }

    pub fn app_ended(&self, app: AppId) {
        self.0.values().for_each(|service| service.roster.dismiss(app));
    }
}
