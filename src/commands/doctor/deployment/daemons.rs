//! Whether routers and managers answer, and agree on plugins, the time and their release.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use creel_api::monitoring::{Diagnosis, Examined, TargetGroup};
use creel_api::views::{Node, Subcluster};
use creel_model::{NodeState, Time, are_neighbours};
use creel_releases::api::Place;

use super::{Greeting, Timed};
use crate::commands::doctor::finding::{Verdict, failure, ok, or_ok, warning};

const NOTABLE_SKEW: Duration = Duration::from_secs(5);
/// Kerberos refuses tickets past this, and it is half of a container token's life.
const HARMFUL_SKEW: Duration = Duration::from_mins(5);

fn name(daemon: &Examined) -> String {
    format!("the {} at {}", daemon.role, daemon.rpc)
}

fn heard(all: Option<&Timed<Vec<Examined>>>) -> impl Iterator<Item = (String, &Diagnosis)> {
    let all = all.into_iter().flat_map(|all| &all.answer);
    all.filter_map(|daemon| Some((name(daemon), daemon.diagnosis.as_ref()?)))
}

pub(super) fn answering(all: &[Examined]) -> Vec<Verdict> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    all.iter().for_each(|daemon| groups.entry(&daemon.subcluster).or_default().push(daemon));
    let judge = |(subcluster, daemons): (&Option<String>, Vec<&Examined>)| {
        let (what, retire) = match subcluster {
            Some(name) => (format!("manager of {name}"), "or correct its address"),
            None => {
                ("router".into(), "unless it is retired, in which case it stays listed for a day")
            }
        };
        if let [only] = daemons[..]
            && only.diagnosis.is_some()
        {
            let cause =
                format!("{} is the only {what}, so nothing would stand in for it", only.rpc);
            return vec![warning(cause, "add another, as in docs/high-availability.md")];
        }
        let silent = daemons.iter().filter_map(|daemon| {
            let cause = format!("{} does not answer: {}", name(daemon), daemon.problem.as_ref()?);
            Some(failure(cause, format!("read its log and start it, {retire}")))
        });
        or_ok(silent, format!("each {what} answers, and there are {}", daemons.len()))
    };
    groups.into_iter().flat_map(judge).collect()
}

pub(super) fn plugins(places: &[Place]) -> Vec<Verdict> {
    let mut troubles = Vec::new();
    for Place { place, problem, plugins } in places {
        troubles.extend(problem.iter().map(|problem| {
            let fix = "if it is down, start it; otherwise its log says why a release does not load";
            warning(format!("{place} may not run the latest releases: {problem}"), fix)
        }));
        for plugin in plugins {
            let (kind, last) =
                (plugin.kind, plugin.tally.last_fault.as_deref().unwrap_or_default());
            let which = format!("the {kind} plugin {} in {place}", plugin.name);
            let fix = format!("mend what it depends on, or run `creel plugin rollback {kind}`");
            troubles.extend(match plugin.tally.faults {
                _ if plugin.tally.benched => {
                    Some(failure(format!("{which} is benched: {last}"), fix))
                }
                0 => None,
                count => {
                    Some(warning(format!("{which} has had {count} faults, the last: {last}"), fix))
                }
            });
        }
    }
    or_ok(troubles, "every router and manager runs the latest releases")
}

pub(super) fn clocks(router: &Timed<Greeting>, all: Option<&Timed<Vec<Examined>>>) -> Vec<Verdict> {
    let of_router =
        router.answer.clock.map(|clock| (router.answer.url.clone(), clock, &router.during));
    let of_daemons = heard(all).filter_map(|(name, it)| Some((name, it.clock?, &all?.during)));
    let clocks: Vec<_> = of_router.into_iter().chain(of_daemons).collect();
    let troubles = clocks.iter().filter_map(|(name, clock, during)| skew(name, *clock, during));
    let news = format!(
        "each that was read ({}) is within {NOTABLE_SKEW:?} of this machine's",
        clocks.len()
    );
    or_ok(troubles, news)
}

/// Counts only what a slow answer cannot explain.
fn skew(name: &str, clock: Time, during: &RangeInclusive<Time>) -> Option<Verdict> {
    let (gap, side) = (clock - *during.end(), "ahead of").max((*during.start() - clock, "behind"));
    let cause = format!("{name} is {} s {side} this machine", gap.as_secs());
    let fix = "run NTP on both, then restart the daemon, which reads the clock only as it starts";
    match gap {
        _ if gap >= HARMFUL_SKEW => Some(failure(cause, fix)),
        _ => (gap > NOTABLE_SKEW).then(|| warning(cause, fix)),
    }
}

/// Those that run Creel. Hadoop's own are no targets for Prometheus.
pub(super) fn own_nodes<'a>(nodes: &'a [Node], targets: &[TargetGroup]) -> Vec<&'a Node> {
    let targets: BTreeSet<_> =
        targets.iter().flat_map(|it| &it.targets).map(String::as_str).collect();
    let is_own =
        |node: &&Node| node.http.split_once("://").is_some_and(|(_, at)| targets.contains(at));
    nodes.iter().filter(|node| node.state != NodeState::Lost).filter(is_own).collect()
}

pub(super) fn versions(
    router: &Greeting,
    all: Option<&Timed<Vec<Examined>>>,
    subclusters: &[Subcluster],
    nodes: &[&Node],
) -> Vec<Verdict> {
    let leaders = subclusters
        .iter()
        .filter_map(|it| Some((format!("{}'s leader", it.name), it.version.as_ref()?)));
    let stated = [(router.url.clone(), &router.version)]
        .into_iter()
        .chain(heard(all).map(|(name, diagnosis)| (name, &diagnosis.version)))
        .chain(leaders)
        .chain(nodes.iter().map(|node| (format!("the node {}", node.id), &node.version)));
    let mut examples = BTreeMap::new();
    for (name, version) in stated.filter(|(_, version)| !version.is_empty()) {
        examples.entry(version.as_str()).or_insert(name);
    }
    agreement(&examples)
}

/// `examples` has one daemon of each version.
fn agreement(examples: &BTreeMap<&str, String>) -> Vec<Verdict> {
    let fix = "`creel versions` lists them, and docs/upgrading.md gives the order";
    let pairs = examples.iter().flat_map(|one| examples.iter().map(move |other| (one, other)));
    let distant = pairs.filter(|((one, _), (other, _))| one < other && !are_neighbours(one, other));
    let refusal = |((one, here), (other, there))| {
        failure(format!("{one} on {here} cannot work with {other} on {there}"), fix)
    };
    let mut verdicts: Vec<_> = distant.map(refusal).collect();
    let each: Vec<_> =
        examples.iter().map(|(version, name)| format!("{version} on {name}")).collect();
    match examples.keys().collect::<Vec<_>>()[..] {
        [version] => verdicts.push(ok(format!("every daemon that was heard runs {version}"))),
        _ => verdicts.push(warning(
            format!("they are mixed: {}", each.join(", ")),
            format!("finish the upgrade; {fix}"),
        )),
    }
    verdicts
}

#[cfg(test)]
mod tests {
    use creel_model::VERSION;
    use serde_json::json;

    use super::*;
    use crate::commands::doctor::finding::Level;

    fn levels(verdicts: Vec<Verdict>) -> Vec<Level> {
        verdicts.into_iter().map(|verdict| verdict.level).collect()
    }

    #[test]
    fn a_slow_answer_is_no_skew() {
        let judge = |seconds: u64| {
            let verdict = skew("it", Time(seconds * 1000), &(Time(1_000_000)..=Time(1_020_000)))?;
            Some((verdict.level, verdict.message))
        };
        assert_eq!([995, 1010, 1025].map(judge), [None, None, None]);
        assert_eq!(judge(990), Some((Level::Warning, "it is 10 s behind this machine".into())));
        assert_eq!(judge(1320), Some((Level::Failure, "it is 300 s ahead of this machine".into())));
    }

    #[test]
    fn mixed_versions_warn_and_distant_ones_fail() {
        let judge = |other| levels(agreement(&[(VERSION, "a".into()), (other, "b".into())].into()));
        assert_eq!(judge(VERSION), [Level::Ok]);
        assert_eq!(judge(concat!(env!("CARGO_PKG_VERSION"), "-rc.1")), [Level::Warning]);
        assert_eq!(judge("99.9.0"), [Level::Failure, Level::Warning]);

        let three = ["7.1.0", "7.2.0", "7.3.0"].map(|version| (version, "a".into()));
        assert_eq!(levels(agreement(&three.into())), [Level::Failure, Level::Warning]);
    }

    #[test]
    fn a_rollout_that_lags_warns_and_a_benched_plugin_fails() {
        let plugin = |faults: u64, benched: bool| {
            json!({"kind": "routing", "name": "near", "is_default": false, "digest": "", "faults": faults,
                   "benched": benched, "scope": creel_releases::Scope::default(), "stage": creel_releases::Stage::default()})
        };
        let all = [plugin(0, false), plugin(2, false), plugin(9, true)];
        let place = json!({"place": "east", "problem": "it is behind", "plugins": all});
        let verdicts = plugins(&[serde_json::from_value(place).unwrap()]);
        assert_eq!(levels(verdicts), [Level::Warning, Level::Warning, Level::Failure]);
    }
}
