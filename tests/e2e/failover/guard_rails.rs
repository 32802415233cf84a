use creel_api::views::SubclusterState::{Full, Running};
use creel_model::{
    Allocate, AppId, AppState, Ask, ErrorKind, FinalStatus, MasterExit, Resource, YarnError,
};
use creel_protocol::calls::{
    self, FinishApplicationMaster, GetApplicationReport, RegisterApplicationMaster,
    SubmitApplication,
};
use creel_protocol::{Identity, Method};

use super::wait_for_state;
use crate::harness::{Federation, Run, assert_mentions, eventually, wait_until};

/// The test, as an unmanaged ApplicationMaster that has registered.
struct Master<'a> {
    federation: &'a Federation,
    app: AppId,
    identity: Identity,
}

impl<'a> Master<'a> {
    fn register(federation: &'a Federation) -> Self {
        let mut submission = federation.new_submission();
        (submission.unmanaged, submission.master_asks) = (true, Vec::new());
        let app = submission.id;
        federation.call::<SubmitApplication>(submission).unwrap();
        let token = eventually("the master's token", || {
            federation.call::<GetApplicationReport>(app).unwrap().master_token
        });
        let master = Self { federation, app, identity: Identity::Token(token) };
        master.call::<RegisterApplicationMaster>(Default::default()).unwrap();
        master
    }

    fn call<M: Method>(&self, request: M::Request) -> Result<M::Response, YarnError> {
        self.federation.call_as::<M>(self.identity.clone(), request)
    }
}

#[test]
fn an_oversized_submission_is_refused_with_its_size_and_the_limit() {
    let federation = Federation::start();
    let mut submission = federation.new_submission();
    let jars: Vec<_> = (0..20_000).map(|number| format!("/opt/jars/{number:05}.jar")).collect();
    submission.master_launch.environment.insert("CLASSPATH".into(), jars.join(":"));
    let refusal = federation.call::<SubmitApplication>(submission).unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::Refused);
    assert_mentions!(refusal, "takes 400", "limit is 262144");
    assert!(federation.apps().is_empty());
}

#[test]
fn an_ask_above_the_maximum_fails_briefly_and_long_diagnostics_keep_both_ends() {
    let federation = Federation::start();
    let master = Master::register(&federation);
    let asks =
        (0..1000).map(|priority| Ask { priority, ..Ask::anywhere(Resource::new(1 << 20, 1), 1) });
    let request = Allocate { asks: asks.collect(), ..Allocate::default() };
    let refusal = master.call::<calls::Allocate>(request).unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::InvalidResourceRequest);
    assert_mentions!(refusal, "1048576", "8192", "Ask for less");
    assert!(refusal.message.len() < 500, "{refusal}");

    let diagnostics = format!("the subject{}the cause", "\n\tat a.frame".repeat(200_000));
    let exit =
        MasterExit { final_status: FinalStatus::Failed, diagnostics, tracking_url: "".into() };
    wait_until("the exit to be noted", || {
        master.call::<FinishApplicationMaster>(exit.clone()).unwrap()
    });
    let kept = federation.app_when(master.app, AppState::Finished).diagnostics;
    assert!(kept.starts_with("the subject") && kept.ends_with("the cause") && kept.len() < 9000);
}

#[test]
fn the_router_steers_around_a_full_subcluster_and_refuses_when_all_are_full() {
    let federation =
        Federation::with_config("[limits]\nactive-apps = 2\n[failover]\nlease = '10s'");
    let submit = |options: &[&str]| federation.detach(&[options, &["--", "sleep", "600"]].concat());
    let apps =
        [submit(&["--subcluster=east"]), submit(&["--subcluster=east"]), submit(&[]), submit(&[])];
    let homes = apps.map(|id| federation.app_when(id, AppState::Running).subcluster);
    assert_eq!(homes, ["east", "east", "west", "west"]);
    wait_for_state(&federation, "east", Full);
    let refusal = federation.creel(&["run", "--", "true"]).run().failure();
    assert_mentions!(refusal, "limits.active-apps", "is 2");

    federation.creel(&["subcluster", "limit", "east", "--active-apps=3"]).run().success();
    wait_for_state(&federation, "east", Running);
    assert_eq!(federation.app_when(submit(&[]), AppState::Running).subcluster, "east");
}

#[test]
fn a_giant_job_fails_at_its_first_ask_while_a_long_one_goes_on() {
    let federation =
        Federation::with_config("[limits.queues.'root.default']\ncontainers-per-app = 5");
    let refusal = federation.creel(&["run", "-n1000", "--", "true"]).run().failure();
    assert_mentions!(refusal, "containers-per-app", "root.default");

    let master = Master::register(&federation);
    let (mut request, mut granted) = (Allocate::default(), 0);
    wait_until("more containers in all than the limit", || {
        request.asks = vec![Ask::anywhere(Resource::new(128, 1), 1)];
        let reply = master.call::<calls::Allocate>(request.clone()).unwrap();
        request.response_id = reply.response_id;
        request.releases = reply.granted.iter().map(|container| container.id).collect();
        granted += reply.granted.len();
        granted > 20
    });
}
