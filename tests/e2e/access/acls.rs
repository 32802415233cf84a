//! ACLs that name groups, their refresh, and the audit log.

use std::fs;

use creel_model::{AppState, ErrorKind, Submission};
use creel_protocol::calls::*;
use creel_protocol::{Client, Identity};

use super::{CLASSIFIED, log_of, send, start};
use crate::harness::{Federation, Run, Sandbox, assert_mentions, block_on, eventually, wait_until};

const GROUPS: &str = "vic = ['viewers']\nmo = ['modifiers']\nolga = ['ops']\nsue = ['sre']\n";

fn federation() -> Federation {
    let sandbox = Sandbox::new();
    sandbox.write("groups.toml", GROUPS);
    let mapping = "plugins.group-mapping = { use = 'static-groups', capabilities.files.groups = 'groups.toml' }";
    start(sandbox, &format!("{mapping}\naccess.administrators.groups = ['sre']\n"))
}

#[test]
fn an_app_s_own_acls_grant_one_right_each_and_outlast_the_app() {
    let federation = federation();
    let [router, manager, node] = federation.each_role();
    let with_acls = |app: &mut Submission| {
        app.master_launch.view_acl = Some("val viewers".into());
        app.master_launch.modify_acl = Some(" modifiers".into());
    };
    let app = federation.app_when(federation.failing_app(with_acls), AppState::Failed).id;
    let container =
        federation.call::<GetApplicationReport>(app).unwrap().master_place.unwrap().container;
    let past_owner = node.config.with_file_name("past-owners").join(app.to_string());
    wait_until("the node to be done with the app", || past_owner.exists());

    let sees = |user: &str, url: String| {
        send("GET", &url, &[("x-creel-user", user)], "").body.contains(CLASSIFIED)
    };
    for (user, may_view, may_view_on_node) in [
        ("val", true, true),
        ("vic", true, true),
        ("olga", true, false),
        ("mo", false, false),
        ("viewers", false, false),
    ] {
        let report = federation.ask::<GetApplicationReport>(user, app).unwrap();
        assert_eq!((report.state, &*report.user), (AppState::Failed, "ada"));
        assert_eq!(report.diagnostics.contains(CLASSIFIED), may_view, "{user}");
        assert_eq!(report.master_place.is_some(), may_view, "{user}");
        assert_eq!(sees(user, format!("{}/api/v1/apps", router.http)), may_view, "{user}");
        let mut logs = federation.creel(&["logs", &app.to_string(), "--url", &router.http]);
        let printed = logs.env("HADOOP_USER_NAME", user).run();
        assert_eq!(printed.stdout.contains(CLASSIFIED), may_view, "{user}: {printed}");
        let on_node = format!("{}/ws/v1/node/containerlogs/{container}/stderr", node.http);
        assert_eq!(sees(user, on_node), may_view_on_node, "{user}");
    }
    assert!(sees("val", format!("{}/ws/v1/cluster/apps/{app}", manager.http)));

    for (user, may_modify) in [("vic", false), ("mo", true), ("olga", true), ("sue", true)] {
        let live = federation.failing_app(|app| {
            with_acls(app);
            app.unmanaged = true;
        });
        let queue = QueueQuery { name: "root".into(), apps: true, ..Default::default() };
        let listed = federation.ask::<GetQueueInfo>("eve", queue).unwrap().unwrap().apps;
        assert!(!listed.is_empty() && listed.iter().all(|app| app.diagnostics == "N/A"));
        match federation.ask::<ForceKillApplication>(user, Kill { app: live, diagnostics: None }) {
            Ok(_) if may_modify => {
                let killed = federation.app_when(live, AppState::Killed);
                assert_mentions!(killed.diagnostics, format!("Killed by {user}"));
            }
            Err(error) if !may_modify => assert_eq!(error.kind, ErrorKind::AccessDenied),
            outcome => panic!("{user}: {outcome:?}"),
        }
    }
}

#[test]
fn tokens_that_need_no_proof_or_outlive_their_attempt_open_no_doors() {
    let federation = federation();
    let url = |path| format!("{}{path}", federation.roles.routers[0].http);
    let stated = [("x-creel-user", "sue"), ("content-type", "application/json")];
    let issued =
        send("POST", &url("/ws/v1/cluster/delegation-token"), &stated, r#"{"renewer":"sue"}"#);
    let issued: serde_json::Value = serde_json::from_str(&issued.body).unwrap();
    let bearer = [("x-hadoop-delegation-token", issued["token"].as_str().unwrap())];
    assert_eq!(send("GET", &url("/api/v1/plugins"), &bearer, "").status, 403);

    let app = federation.failing_app(|app| app.unmanaged = true);
    let token = eventually("its master's token", || {
        federation.call::<GetApplicationReport>(app).unwrap().master_token
    });
    let listing = federation.call_as::<GetApplications>(Identity::Token(token), Default::default());
    assert_eq!(listing.unwrap_err().kind, ErrorKind::AccessDenied);
}

#[test]
fn rmadmin_refreshes_the_administrators_everywhere_and_each_try_is_audited_as_text() {
    let federation = federation();
    let [router, manager, _] = federation.each_role();
    let is_administrator = |user: &str| {
        [router, manager].map(|role| {
            let client = Client::new(&role.rpc, Identity::User(user.into()));
            block_on(client.call::<RefreshQueues>(None)).is_ok()
        })
    };
    assert_eq!([is_administrator("sue"), is_administrator("nina")], [[true, false], [false; 2]]);

    let file = federation.sandbox.path("creel.toml");
    let settings = fs::read_to_string(&file).unwrap();
    fs::write(&file, settings.replace("groups = ['sre']", "people = ['nina']")).unwrap();
    assert_mentions!(federation.ask::<RefreshAdminAcls>("sue", None).unwrap_err(), "people");
    fs::write(&file, settings.replace("groups = ['sre']", "users = ['nina']")).unwrap();
    assert_eq!(is_administrator("nina"), [false; 2]);
    let clients = federation.clients();
    let mut refresh = clients.yarn(&["rmadmin", "-refreshAdminAcls"]);
    refresh.env("HADOOP_USER_NAME", "sue").run().success();
    assert_eq!([is_administrator("sue"), is_administrator("nina")], [[false; 2], [true; 2]]);

    let mut app = federation.new_submission();
    app.queue = "x\"\n INFO audit outcome=done".into();
    federation.call::<SubmitApplication>(app).unwrap_err();
    federation
        .creel(&["subcluster", "drain", "east"])
        .env("HADOOP_USER_NAME", "grace")
        .run()
        .success();
    let log = log_of(router);
    assert_mentions!(
        log,
        r#"outcome=denied by="user:nina" from=127.0.0.1 action="refreshQueues""#,
        r#"outcome=failed by="user:sue" from=127.0.0.1 action="refreshAdminAcls""#,
        r#"outcome=done by="user:sue" from=127.0.0.1 action="refreshAdminAcls""#,
        r#"by="admin-token:grace" from=127.0.0.1 action="POST /api/v1/subclusters/east" subject="{"#,
        r#" to x\"\n INFO audit outcome=done" cause="#,
    );
    assert!(!log.contains("\n INFO audit"), "{log}");
}
