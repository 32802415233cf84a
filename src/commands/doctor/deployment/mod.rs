//! The federation as one router sees it. Nothing else is dialled.

mod daemons;
mod subclusters;

use std::ops::RangeInclusive;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use creel_api::Api;
use creel_api::monitoring::{Examined, TargetGroup};
use creel_api::views::{FailoverHold, Info};
use creel_daemon::now;
use creel_model::Time;
use creel_releases::api::Place;

use super::finding::{Finding, Verdict, failure, findings, in_time, ok, warning};
use crate::target::Target;

/// An answer, and when it was made by this machine's clock.
struct Timed<T> {
    answer: T,
    during: RangeInclusive<Time>,
}

async fn timed<T>(call: impl Future<Output = Result<T>>) -> Result<Timed<T>> {
    let (asked, answer) = (now(), in_time(call).await?);
    Ok(Timed { answer, during: asked..=now() })
}

/// The router that was asked.
struct Greeting {
    url: String,
    version: String,
    /// In whole seconds.
    clock: Option<Time>,
}

pub async fn examine(target: &Target) -> Vec<Finding> {
    let reached = async {
        let api = target.api()?;
        anyhow::Ok((timed(greet(&api)).await?, api))
    };
    match reached.await {
        Ok((router, api)) => examine_through(&api, &router).await,
        Err(cause) => {
            let fix = "give --url a router that runs, or check a host with --config FILE";
            findings("router", vec![failure(cause, fix)])
        }
    }
}

async fn greet(api: &Api) -> Result<Greeting> {
    let reply = api.send(api.request("GET".parse()?, &["info"])).await?;
    let date = reply
        .headers()
        .get("date")
        .and_then(|it| httpdate::parse_http_date(it.to_str().ok()?).ok());
    let since_epoch: Option<Duration> = date.and_then(|it| it.duration_since(UNIX_EPOCH).ok());
    let url = reply.url().origin().ascii_serialization();
    let info: Info = reply.json().await.with_context(|| format!("{url} is not a Creel router"))?;
    Ok(Greeting { url, version: info.version, clock: since_epoch.map(|it| Time::default() + it) })
}

async fn examine_through(api: &Api, router: &Timed<Greeting>) -> Vec<Finding> {
    let (members, nodes, hold, targets, examined, places) = tokio::join!(
        in_time(api.subclusters()),
        in_time(api.nodes()),
        in_time(api.get::<FailoverHold>(&["failover"])),
        in_time(api.get::<Vec<TargetGroup>>(&["targets"])),
        timed(api.get::<Vec<Examined>>(&["diagnoses"])),
        in_time(api.get::<Vec<Place>>(&["plugins"])),
    );
    let (of_daemons, of_plugins) = match &examined {
        Ok(all) => (daemons::answering(&all.answer), judge(&places, |it| daemons::plugins(it))),
        Err(cause) => {
            let cause =
                format!("each router and manager, and their plugins, went unchecked: {cause:#}");
            (vec![warning(cause, "run this as an administrator, or give --token-file")], Vec::new())
        }
    };
    let (examined, known) = (examined.as_ref().ok(), members.as_deref().unwrap_or_default());
    let own_nodes =
        daemons::own_nodes(nodes.as_deref().unwrap_or_default(), &targets.unwrap_or_default());
    let all = [
        ("router", vec![ok(format!("{} answers", router.answer.url))]),
        ("daemons", of_daemons),
        ("subclusters", judge(&members, |it| it.iter().map(subclusters::state).collect())),
        ("nodes", judge(&nodes, |it| subclusters::nodes(known, it))),
        ("failover", judge(&hold, |it| vec![subclusters::failover(it)])),
        ("plugins", of_plugins),
        ("clocks", daemons::clocks(router, examined)),
        ("versions", daemons::versions(&router.answer, examined, known, &own_nodes)),
    ];
    all.into_iter().flat_map(|(check, verdicts)| findings(check, verdicts)).collect()
}

fn judge<T>(answer: &Result<T>, check: impl FnOnce(&T) -> Vec<Verdict>) -> Vec<Verdict> {
    answer.as_ref().map_or_else(
        |cause| vec![failure(cause, "read the router's log, and check its store")],
        check,
    )
}
