use creel_model::AppId;
use creel_protocol::calls::GetGroupsForUser;
use creel_releases::Kind::{Admission, GroupMapping, Routing};

use super::federation;
use super::master::User;
use crate::harness::{Federation, Run, Sandbox, assert_mentions, eventually, metric, wait_until};

pub const TEAM_TAG: &str = "settings.keys = ['team']";
pub const WEST_FIRST: &str = "settings.order = ['west', 'east']";
const SHORT_LIVES: &str = "settings.queues.root.lifetime = '2h'";
const IN_EAST: &str = "creel.subcluster=east";
const IN_WEST: &str = "creel.subcluster=west";

impl Federation {
    #[track_caller]
    pub(super) fn home_of(&self, id: AppId) -> String {
        self.apps().into_iter().find(|app| app.id == id).unwrap().subcluster
    }
}

#[test]
fn the_chain_amends_and_denies_explains_itself_and_survives_a_restart() {
    let mut federation =
        federation(&format!("[[plugins.admission]]\nuse = 'size-limits'\n{SHORT_LIVES}"));
    federation.deploy("required-tags", TEAM_TAG, "").success();
    federation.deploy("priority-order", WEST_FIRST, "").success();
    federation.stop();
    federation.resume();
    assert_eq!(federation.in_charge("router", Admission), ["size-limits", "required-tags"]);

    let ada = federation.user("ada");
    let denial = ada.submit_tagged(&[]).unwrap_err().message;
    assert_mentions!(denial, "denied by the policy \"required-tags\"", "add team=VALUE");
    let denied = denial.split(' ').next().unwrap();
    let explained = federation.plugin(&format!("explain {denied}")).success();
    assert_mentions!(
        explained,
        "required-tags (release 1, live)",
        r#""lifetime":"2h""#,
        "\"deny\""
    );
    let router = &federation.roles.routers[0].http;
    assert_eq!(metric(router, r#"creel_plugin_denials_total{kind="admission"}"#), 1.0);

    let app = ada.submit_tagged(&["team=search"]).unwrap();
    assert!(ada.report(app).expires.is_some());
    assert_eq!(federation.home_of(app), "west");
    let asked: Vec<_> = federation.explain(app).steps.into_iter().map(|step| step.name).collect();
    assert_eq!(asked, ["os-groups", "size-limits", "required-tags", "priority-order", "capacity"]);

    federation.plugin("remove admission size-limits").success();
    assert_eq!(ada.report(ada.submit_tagged(&["team=search"]).unwrap()).expires, None);
    assert_mentions!(federation.plugin("rollback admission").success(), "size-limits is back");
    federation.plugin("rollback admission").success();
    assert!(ada.report(ada.submit_tagged(&[]).unwrap()).expires.is_some());
}

#[test]
fn shadows_of_the_gate_report_differences_with_no_effect() {
    let federation = federation("");
    federation.sandbox.write("groups.toml", "ada = ['shadowy']");
    federation
        .deploy("static-groups", "capabilities.files.groups = 'groups.toml'", "--shadow")
        .success();
    federation.deploy("required-tags", TEAM_TAG, "--shadow").success();
    federation.deploy("priority-order", "settings.order = ['nowhere']", "--shadow").success();

    let ada = federation.user("ada");
    let app = ada.submit_tagged(&[]).unwrap();
    assert_eq!(ada.call::<GetGroupsForUser>("ada".into()).unwrap(), [""; 0]);
    for (kind, answer) in [(GroupMapping, "shadowy"), (Admission, "deny"), (Routing, "shadow []")] {
        let tally = federation.shadow_that_differed("router", kind).tally;
        assert_eq!((tally.compared, tally.denials), (1, 0));
        assert_mentions!(tally.differences[0], app, answer);
    }
    federation.plugin("promote admission").success();
    assert_mentions!(ada.submit_tagged(&[]).unwrap_err(), "required-tags");
}

#[test]
fn a_canary_of_the_gate_meets_one_subcluster_s_apps_until_it_has_denied_too_many() {
    let federation = federation("");
    let ada = federation.user("ada");
    federation.deploy("priority-order", WEST_FIRST, "").success();
    federation.deploy("required-tags", TEAM_TAG, "--canary west --max-denials 1").success();
    ada.submit_tagged(&[IN_EAST]).unwrap();
    assert_eq!(federation.home_of(ada.submit_tagged(&["team=search"]).unwrap()), "west");
    for tags in [&[IN_WEST][..], &[]] {
        assert_mentions!(ada.submit_tagged(tags).unwrap_err(), "required-tags");
    }
    assert_mentions!(federation.automatic_rollback("required-tags"), "reached 2", "limit is 1");
    wait_until("the canary to go", || federation.in_charge("router", Admission).is_empty());

    let nowhere = "settings.order = ['nowhere']";
    federation.deploy("priority-order", nowhere, "--name none --canary east").success();
    ada.submit_tagged(&[]).unwrap();
    federation
        .deploy("priority-order", nowhere, "--name none --canary west --max-denials 0")
        .success();
    assert_mentions!(
        ada.submit_tagged(&[]).unwrap_err(),
        "routing policy allows none",
        "plugin explain application_"
    );
    federation.automatic_rollback("none");

    let unreadable = "capabilities.files.groups = 'missing.toml'";
    federation.deploy("static-groups", unreadable, "--canary east --max-denials 0").success();
    ada.submit_tagged(&[IN_WEST]).unwrap();
    assert_mentions!(ada.submit_tagged(&[IN_EAST]).unwrap_err(), "cannot find the groups of ada");
    federation.automatic_rollback("static-groups");
}

#[test]
fn a_manager_without_a_router_holds_the_gate_itself() {
    let sandbox = Sandbox::new();
    let sockets = [(); 3].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let [rpc, tracker, http] = sockets.map(|socket| socket.local_addr().unwrap().to_string());
    sandbox.write("groups.toml", "ada = ['eng']");
    let config = format!(
        "manager = {{ rpc = {rpc:?}, tracker = {tracker:?}, http = {http:?} }}\n\
         [plugins.group-mapping]\nuse = 'static-groups'\ncapabilities.files.groups = 'groups.toml'\n\
         [plugins.admission]\nuse = 'required-tags'\n{TEAM_TAG}"
    );
    sandbox.write("creel.toml", &config);
    let mut manager = sandbox.creel(&["manager", "--config", "creel.toml"]).start();
    let ada = User::at(&rpc, "ada");
    let groups = eventually("the manager", || {
        assert!(!manager.has_ended(), "the manager has exited");
        ada.call::<GetGroupsForUser>("ada".into()).ok()
    });
    assert_eq!(groups, ["eng"]);
    assert_mentions!(ada.submit_tagged(&[]).unwrap_err(), "add team=VALUE");
    ada.submit_tagged(&["team=search"]).unwrap();

    drop(manager);
    sandbox.write("creel.toml", config.replace("required-tags", "fair"));
    let refusal = sandbox.creel(&["manager", "--config", "creel.toml"]).run().failure();
    assert_mentions!(refusal, "`plugins.admission` cannot use fair", "is for scheduling");
}
