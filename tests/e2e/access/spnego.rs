//! HTTP under Kerberos, with a real KDC and `curl`.

use std::fs;

use creel_model::AppId;
use creel_protocol::Identity;
use creel_protocol::calls::{
    GetNewApplication, RefreshSuperUserGroupsConfiguration, SubmitApplication,
};
use serde_json::Value;

use super::table::served_routes;
use super::{CLASSIFIED, log_of, send};
use crate::harness::{Federation, Kdc, Run, assert_mentions, wait_until};

const OPEN: [&str; 3] = ["/api/v1/targets", "/api/v1/client-settings", "/mapOutput"];

struct Realm {
    federation: Federation,
    kdc: Kdc,
}

impl Realm {
    fn start() -> Self {
        let kdc = Kdc::start();
        let mut sandbox = kdc.sandbox();
        sandbox.export("CREEL_LOG", "info,inventory=debug".into());
        sandbox.write("kerberos.toml", kdc.settings());
        let settings = "include = 'kerberos.toml'\nsubclusters.east.nodes = 1\n\
                        access.administrators.users = ['sam']\n";
        sandbox.write("creel.toml", settings);
        Self { federation: Federation::start_in(sandbox, &["--config", "creel.toml"]), kdc }
    }

    /// The status and the body. With no `user` there is no ticket.
    fn curl(&self, user: Option<&str>, url: &str, options: &[&str]) -> (u16, String) {
        let mut curl = self.federation.sandbox.command("curl");
        curl.envs(user.map(|user| ("KRB5CCNAME", self.kdc.kinit(user))));
        curl.args(["-s", "--negotiate", "-u", ":", "-w", "%{http_code}"]).args(options);
        let mut body = curl.arg(url.replace("127.0.0.1", "localhost")).run().success();
        (body.split_off(body.len() - 3).parse().unwrap(), body)
    }

    fn yarn(&self, path: &str) -> String {
        format!("{}/ws/v1/cluster/{path}", self.federation.roles.routers[0].http)
    }

    fn failed_app(&self, ada: &Identity) -> AppId {
        let id = self.federation.call_as::<GetNewApplication>(ada.clone(), ()).unwrap().id;
        self.federation.call_as::<SubmitApplication>(ada.clone(), super::failing(id)).unwrap();
        self.federation.app_when(id, creel_model::AppState::Failed).id
    }
}

#[test]
fn only_tickets_and_what_they_fetch_identify_a_caller() {
    let realm = Realm::start();
    let app = realm.failed_app(&realm.kdc.identity("ada", None));
    strangers_are_asked_to_negotiate(&realm, app);
    tickets_and_cookies_name_a_user(&realm, app);
    the_command_line_negotiates(&realm, app);
    proxy_users_are_refreshed(&realm, app);
    delegation_tokens_stand_in_for_tickets(&realm, app);
}

fn strangers_are_asked_to_negotiate(realm: &Realm, app: AppId) {
    let stated = [("x-creel-user", "ada"), ("cookie", "hadoop.auth=\"u=ada&t=kerberos\"")];
    for role in realm.federation.each_role() {
        let routes = served_routes(&log_of(role));
        assert!(routes.len() > 10);
        for (method, path) in routes {
            let is_open = method == "GET"
                && OPEN.iter().any(|open| path.starts_with(open))
                && !path.ends_with("history");
            let container = app.to_string().replace("application", "container") + "_01_000001";
            let path = path.replace("{container}", &container).replace("{*rest}", "{app}");
            let path = path.replace("{app}", &app.to_string()).replace(['{', '*', '}'], "");
            let reply = send(&method, &format!("{}{path}?user.name=ada", role.http), &stated, "");
            assert_eq!(reply.status != 401, is_open, "{method} {path}: {}", reply.body);
        }
        assert_mentions!(send("GET", &format!("{}/metrics", role.http), &[], "").body, "creel_");
    }
}

fn tickets_and_cookies_name_a_user(realm: &Realm, app: AppId) {
    let [_, manager, node] = realm.federation.each_role();
    let report = realm.yarn(&format!("apps/{app}"));
    let (_, listing) =
        realm.curl(Some("ada"), &format!("{}/api/v1/apps/{app}/logs", node.http), &[]);
    let container = serde_json::from_str::<Value>(&listing).expect(&listing)[0]["container"].take();
    for url in [
        report.clone(),
        format!("{}/ws/v1/cluster/apps/{app}", manager.http),
        format!("{}/api/v1/containers/{}/logs/stderr", node.http, container.as_str().unwrap()),
    ] {
        let sees = |user| realm.curl(Some(user), &url, &[]).1.contains(CLASSIFIED);
        assert_eq!(["ada", "sam", "eve"].map(sees), [true, true, false], "{url}");
    }

    realm.curl(Some("eve"), &report, &["-c", "jar"]);
    assert_eq!(realm.curl(None, &report, &["-b", "jar"]).0, 200);
    let jar = realm.federation.sandbox.path("jar");
    fs::write(&jar, fs::read_to_string(&jar).unwrap().replace("u=eve", "u=ada")).unwrap();
    let (status, refusal) = realm.curl(None, &report, &["-b", "jar"]);
    assert_eq!(status, 401);
    assert_mentions!(refusal, "kinit");
}

fn the_command_line_negotiates(realm: &Realm, app: AppId) {
    let creel = |user: Option<&str>, words: &[&str]| {
        let mut creel = realm.federation.creel(words);
        creel.envs(user.map(|user| ("KRB5CCNAME", realm.kdc.kinit(user))));
        creel.args(["--url", &realm.federation.roles.routers[0].http]).run()
    };
    let logs = ["logs", &app.to_string()];
    assert_mentions!(creel(Some("ada"), &logs).success(), CLASSIFIED);
    assert_mentions!(creel(Some("eve"), &logs).failure(), "eve may not view");
    assert_mentions!(creel(None, &logs).failure(), "kinit");
    assert_mentions!(creel(Some("ada"), &["failover", "hold"]).failure(), "access.administrators");
    creel(Some("sam"), &["failover", "hold"]).success();
}

fn proxy_users_are_refreshed(realm: &Realm, app: AppId) {
    let federation = &realm.federation;
    let as_ada = || realm.curl(Some("hive"), &realm.yarn(&format!("apps/{app}?doAs=ada")), &[]).1;
    assert_mentions!(as_ada(), "hive is not allowed to impersonate ada");
    let allowed = "security.proxy-users.hive = { hosts = ['127.0.0.1'], users = ['ada'] }";
    let settings = fs::read_to_string(federation.sandbox.path("creel.toml")).unwrap();
    federation.sandbox.write("creel.toml", settings + allowed);
    let sam = realm.kdc.identity("sam", None);
    federation.call_as::<RefreshSuperUserGroupsConfiguration>(sam, None).unwrap();
    assert_mentions!(as_ada(), CLASSIFIED);

    realm.curl(Some("hive"), &realm.yarn("delegation-token?doAs=ada"), &["--json", "{}"]);
    let line = r#"outcome=done by="proxy:hive as user:ada""#;
    wait_until("an audit line", || log_of(&federation.roles.routers[0]).contains(line));
}

fn delegation_tokens_stand_in_for_tickets(realm: &Realm, app: AppId) {
    let (tokens, report) = (realm.yarn("delegation-token"), realm.yarn(&format!("apps/{app}")));
    let (_, issued) = realm.curl(Some("ada"), &tokens, &["--json", r#"{"renewer": "oozie"}"#]);
    let issued: Value = serde_json::from_str(&issued).expect(&issued);
    assert_eq!([&issued["owner"], &issued["kind"]], ["ada", "RM_DELEGATION_TOKEN"]);
    let token = issued["token"].as_str().unwrap();
    let credential = format!("X-Hadoop-Delegation-Token: {token}");
    assert_mentions!(realm.curl(None, &report, &["-H", &credential]).1, CLASSIFIED);
    assert_eq!(realm.curl(None, &tokens, &["-H", &credential, "--json", "{}"]).0, 401);

    let named = format!("Hadoop-YARN-RM-Delegation-Token: {token}");
    let renew =
        |user| realm.curl(Some(user), &format!("{tokens}/expiration"), &["-XPOST", "-H", &named]).0;
    assert_eq!(["ada", "oozie"].map(renew), [403, 200]);
    let cancel = |user| realm.curl(Some(user), &tokens, &["-XDELETE", "-H", &named]).0;
    assert_eq!(["eve", "ada"].map(cancel), [403, 200]);
    assert_mentions!(realm.curl(None, &report, &["-H", &credential]).1, "has been cancelled");
    assert!(!log_of(&realm.federation.roles.routers[0]).contains(token));
}
