use creel_model::{AppState, ErrorKind, Submission};
use creel_protocol::calls::{
    ForceKillApplication, GetApplicationReport, GetDelegationToken, GetNewApplication,
    SubmitApplication,
};
use creel_protocol::{Client, Credentials, Identity, Kill, Method};
use nix::sys::signal::Signal;

use crate::harness::{
    Federation, Run, Sandbox, assert_mentions, block_on, compile, eventually, hadoop_jars, metric,
    reserve, wait_until,
};

#[test]
fn hadoops_client_gets_uses_renews_and_cancels_a_token_and_its_master_outlasts_the_keys() {
    let settings = "subclusters.east.nodes = 1\nmanager.heartbeat-interval = '100ms'\ntokens.roll-interval = '1ms'";
    let federation = Federation::with_config(settings);
    let classes = compile("TokenUser", &hadoop_jars()).display().to_string();
    assert_mentions!(
        federation.clients().java(&[classes], "TokenUser").run().success(),
        "RM_DELEGATION_TOKEN of ada for oozie, 7 days",
        "bob may not renew",
        "oozie renews: true",
        "submitted by: ada",
        "task after rolls: RUNNING",
        "of ada has been cancelled",
    );
}

/// Whether `rpc` gives out a token, accepts it after `crash`, and cancels it after its app.
fn follow_a_token(rpc: &str, http: &str, crash: impl FnOnce()) {
    fn call<M: Method>(
        rpc: &str,
        who: &Identity,
        request: M::Request,
    ) -> Result<M::Response, ErrorKind> {
        block_on(Client::new(rpc, who.clone()).call::<M>(request)).map_err(|error| error.kind)
    }
    let ada = Identity::User("ada".into());
    let token = eventually("a token", || call::<GetDelegationToken>(rpc, &ada, "yarn".into()).ok());
    let (holder, mut credentials) = (Identity::Token(token.clone()), Credentials::default());
    credentials.add_token("own", token);
    let app = eventually("an id", || call::<GetNewApplication>(rpc, &holder, ()).ok()).id;
    let mut submission = Submission { unmanaged: true, ..Submission::new(app) };
    submission.master_launch.credentials = credentials.encode();
    call::<SubmitApplication>(rpc, &holder, submission).unwrap();
    wait_until("its renewal", || {
        metric(http, "creel_app_tokens_total{outcome=\"renewed\"}") >= 1.0
    });

    crash();
    let report = eventually("its app", || call::<GetApplicationReport>(rpc, &holder, app).ok());
    assert_eq!((&*report.user, report.state), ("ada", AppState::Accepted));
    wait_until("the kill", || {
        call::<ForceKillApplication>(rpc, &ada, Kill { app, diagnostics: None }) == Ok(true)
    });
    wait_until("its cancellation", || {
        call::<GetNewApplication>(rpc, &holder, ()) == Err(ErrorKind::InvalidToken)
    });
}

#[test]
fn a_routers_token_outlasts_a_crash_and_ends_with_the_app_that_brought_it() {
    let federation =
        Federation::with_config("subclusters.east.nodes = 1\ntokens.cancel-delay = '1s'");
    let router = &federation.roles.routers[0];
    follow_a_token(&router.rpc, &router.http, || {
        federation.kill(router);
        federation.restart("router", router);
    });
}

#[test]
fn so_does_that_of_a_manager_without_a_router() {
    let sandbox = Sandbox::new();
    let sockets = [(); 3].map(|()| reserve("127.0.0.1:0"));
    let [rpc, tracker, http] = sockets.each_ref().map(|it| it.local_addr().unwrap().to_string());
    let ports = format!("rpc = {rpc:?}, tracker = {tracker:?}, http = {http:?}");
    sandbox.write("creel.toml", format!("manager = {{ {ports} }}\ntokens.cancel-delay = '1s'"));
    let start = || sandbox.creel(&["manager", "--config", "creel.toml"]).start();
    let mut manager = start();
    follow_a_token(&rpc, &format!("http://{http}"), || {
        manager.end(Signal::SIGKILL);
        manager = start();
    });
}
