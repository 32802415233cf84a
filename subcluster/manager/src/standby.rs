//! Waiting for the lead, and going back to wait after losing it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use creel_access::NoRecords;
use creel_daemon::Metrics;
use creel_model::ErrorKind;
use creel_protocol::Dispatcher;
use creel_protocol::calls::ServiceState;
use creel_store::{Leadership, Store, StoreError};
use tokio_util::sync::CancellationToken;

use crate::ports::Ports;

const POST: &str = "manager";
/// Lets a healthier manager win, and keeps a broken store from being hammered.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);

/// Runs `term` each time that this manager wins. Ends with `stop`, or a fault that time cannot mend.
pub(crate) async fn take_turns(
    store: Arc<dyn Store>,
    ports: &Ports,
    stop: CancellationToken,
    mut term: impl AsyncFnMut(&Leadership) -> Result<()>,
) -> Result<()> {
    let mut pause = Duration::ZERO;
    while let Some(won) = stop.run_until_cancelled(stand_by(&store, ports, pause)).await {
        let outcome = match won {
            Ok(leadership) => {
                let serving = leadership.lost.run_until_cancelled(term(&leadership));
                let outcome = stop.run_until_cancelled(serving).await;
                leadership.resign().await;
                outcome.flatten().unwrap_or(Ok(()))
            }
            Err(error) => Err(error),
        };
        pause = match outcome {
            Ok(()) => Duration::ZERO,
            Err(error) if may_pass(&error) => {
                tracing::error!(cause = ?format!("{error:#}"), "cannot lead");
                PAUSE_AFTER_FAILURE
            }
            Err(error) => return Err(error),
        };
    }
    Ok(())
}

fn may_pass(error: &anyhow::Error) -> bool {
    matches!(
        error.downcast_ref(),
        Some(StoreError::Backend(_) | StoreError::Busy | StoreError::Deposed)
    )
}

async fn stand_by(store: &Arc<dyn Store>, ports: &Ports, pause: Duration) -> Result<Leadership> {
    let refusal = ErrorKind::Unavailable.because("this manager is a standby");
    let calls = || {
        Dispatcher::new(Arc::new(())).reporting(ServiceState::Standby).otherwise(refusal.clone())
    };
    let (records, tokens) = (Arc::new(NoRecords), ports.tokens.clone());
    let _serving = ports.serve(
        records,
        calls,
        tokens,
        calls(),
        creel_rest::standby_routes(),
        metrics(false),
    )?;
    tracing::info!("standing by");
    tokio::time::sleep(pause).await;
    Ok(store.clone().lead(POST).await?)
}

/// Each term starts afresh, so that a standby shows no figures of a time when it led.
pub(crate) fn metrics(leads: bool) -> Metrics {
    let metrics = Metrics::default();
    let gauge =
        metrics.gauge("creel_manager_active", "1 on the active manager, 0 on a standby.", &[]);
    gauge.with_label_values::<&str>(&[]).set(leads.into());
    metrics
}
