//! One term of a manager with no sockets and no plugins, for a simulation to run.

use std::sync::Arc;

use anyhow::Result;
use creel_config::Config;
use creel_daemon::Metrics;
use creel_policy::scheduling::SchedulingPolicy;
use creel_protocol::Secret;
use creel_protocol::simulation::Handler;
use creel_releases::Loader;
use creel_store::Store;

use crate::files::load_queues;
use crate::plugins::Plugins;
use crate::service::Service;
use crate::shell::Shell;

/// Gives its public calls, its tracker calls, and its work, which ends if the store fails.
pub async fn start(
    config: Config,
    store: Arc<dyn Store>,
    secret: Secret,
    policy: Box<dyn SchedulingPolicy>,
) -> Result<([Handler; 2], impl Future<Output = Result<()>>)> {
    let (metrics, queues, secret) = (Metrics::default(), load_queues(&config)?, Arc::new(secret));
    let plugins = Plugins::start(&config, &queues, store.clone(), Loader::idle(&metrics)).await?;
    let manager = crate::recover(&config, &secret, queues, policy, store.as_ref()).await?;
    let (shell, errands) = Shell::new(manager, store.clone(), &secret, &metrics);
    let service = Arc::new(Service::new(
        shell.handle(),
        secret,
        store,
        plugins,
        None,
        config,
        Arc::default(),
    ));
    Ok((
        [service.public_calls().into_handler(), service.tracker_calls().into_handler()],
        async move {
            tokio::select! { biased; () = errands => Ok(()), outcome = shell.run() => outcome }
        },
    ))
}
