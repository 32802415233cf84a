//! What daemons said to each other, and the router to commands.

use std::collections::BTreeMap;

use creel_api::client_settings::ClientSettings;
use creel_api::federation::*;
use creel_api::history::{AppHistory, GetHistory};
use creel_api::listings::{AppPage, ContainerPage, NodePage, Top, Usage};
use creel_api::member::*;
use creel_api::monitoring::*;
use creel_api::overview::{GetLiveQueues, GetOverview};
use creel_api::search::{FindContainers, FindNodes, SurveyApps};
use creel_api::span::{Borrow, FindLenders, Lend};
use creel_api::views::*;
use creel_protocol::Method;
use creel_releases::Trace;
use creel_releases::api::{Event, Place};
use creel_releases::member::{GetSchedulingSteps, OfferRollout, PutChunk};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Release;
use super::shapes::assert_read_whole;

type Reader = fn(&Value) -> Result<Value, String>;

fn reread<T: Serialize + DeserializeOwned>(sent: &Value) -> Result<Value, String> {
    let read: T = serde_json::from_str(&sent.to_string()).map_err(|fault| fault.to_string())?;
    Ok(serde_json::from_str(&serde_json::to_string(&read).unwrap()).unwrap())
}

macro_rules! readers_of {
    ($($method:ty),+) => {
        BTreeMap::<_, Reader>::from([$(
            (format!("{} request", <$method>::NAME), reread::<<$method as Method>::Request> as _),
            (format!("{} reply", <$method>::NAME), reread::<<$method as Method>::Response> as _),
        )+])
    };
}

#[test]
fn each_call_between_daemons_is_read_whole_and_may_gain_fields() {
    let readers = readers_of! {
        Announce, Borrow, CheckNodeOrder, ConfirmApps, Deliver, Diagnose, Explain, FindContainers,
        FindLenders, FindNodes, GetActiveApps, GetHistory, GetLiveQueues, GetLoad, GetLogNodes,
        GetOverview, GetSchedulingSteps, GetStatus, GetWebPort, Lend, OfferRollout, PutChunk,
        RenewLease, SetParts, SurveyApps
    };
    for release in Release::all() {
        for (kind, samples) in release.json::<BTreeMap<String, Vec<Value>>>("calls.json") {
            let reader = readers.get(&kind).expect(&kind);
            samples.iter().for_each(|sample| assert_read_whole(&kind, sample, reader));
        }
    }
}

#[test]
fn each_answer_of_the_api_is_read_whole_and_may_gain_fields() {
    for release in Release::all() {
        for (path, sample) in release.json::<BTreeMap<String, Value>>("api.json") {
            let reader: Reader = match path.split('/').collect::<Vec<_>>()[..] {
                ["apps"] => reread::<Vec<App>>,
                ["apps", _, "containers"] => reread::<ContainerPage>,
                ["apps", _, "logs"] => reread::<Logs>,
                ["apps", _, "why"] => reread::<Why>,
                ["client-settings", "history"] => reread::<Vec<ClientSettings>>,
                ["diagnoses"] => reread::<Vec<Examined>>,
                ["failover"] => reread::<FailoverHold>,
                ["info"] => reread::<Info>,
                ["nodes"] => reread::<Vec<Node>>,
                ["plugins"] => reread::<Vec<Place>>,
                ["plugins", "explain", _] => reread::<Trace>,
                ["plugins", "history"] => reread::<Vec<Event>>,
                ["queues"] => reread::<Vec<Queue>>,
                ["search", "apps"] => reread::<AppPage>,
                ["search", "nodes"] => reread::<NodePage>,
                ["subclusters"] => reread::<Vec<Subcluster>>,
                ["subclusters", _, "evacuation"] => reread::<Evacuation>,
                ["subclusters", _, "history"] => reread::<Vec<AppHistory>>,
                ["targets"] => reread::<Vec<TargetGroup>>,
                // Only the console reads it.
                ["timeline"] => continue,
                ["top"] => reread::<Top>,
                ["usage"] => reread::<Usage>,
                _ => panic!("nothing reads {path}"),
            };
            assert_read_whole(&path, &sample, reader);
        }
    }
}
