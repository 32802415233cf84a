//! Groups from a real OpenLDAP.

use std::net::{TcpListener, TcpStream};

use creel_model::{AppState, ErrorKind};
use creel_protocol::Kill;
use creel_protocol::calls::{
    ForceKillApplication, GetGroupsForUser, MoveApplicationAcrossQueues,
    RefreshUserToGroupsMappings,
};

use super::federation;
use super::master::User;
use crate::harness::{
    Job, Run, Sandbox, assert_mentions, eventually, in_checkout, metric, wait_until,
};

const QUEUES: &str = "
[queues.root]
submitters = 'nobody'
default.submitters = 'everyone'
research = { submitters.groups = ['research'] }
default.administrators.groups = ['oncall']
";

const ENTRIES: &str = "\
dn: dc=example\nobjectClass: domain\ndc: example\n
dn: uid=ada,dc=example\nobjectClass: account\nuid: ada\n
dn: uid=bob,dc=example\nobjectClass: account\nuid: bob\n
dn: cn=research,dc=example\nobjectClass: posixGroup\ncn: research\ngidNumber: 1\n
dn: cn=oncall,dc=example\nobjectClass: posixGroup\ncn: oncall\ngidNumber: 2\nmemberUid: bob\n";

struct Directory {
    url: String,
    slapd: Option<Job>,
    sandbox: Sandbox,
}

impl Directory {
    fn start() -> Self {
        let sandbox = Sandbox::new();
        let schemas =
            ["core", "cosine", "nis"].map(|it| format!("include /etc/ldap/schema/{it}.schema"));
        let database =
            "database ldif\ndirectory .\nsuffix dc=example\nrootdn cn=admin,dc=example\nrootpw pw";
        sandbox.write("slapd.conf", format!("{}\n{database}\n", schemas.join("\n")));
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let (url, program) = (format!("ldap://{address}"), in_checkout(".tools/bin/slapd"));
        let mut slapd =
            sandbox.command(program).args(["-d", "0", "-f", "slapd.conf", "-h", &url]).start();
        wait_until("slapd to listen", || {
            assert!(!slapd.has_ended(), "slapd has exited");
            TcpStream::connect(address).is_ok()
        });
        let directory = Self { url, slapd: Some(slapd), sandbox };
        directory.apply(ENTRIES);
        directory
    }

    fn apply(&self, ldif: &str) {
        let mut add = self.sandbox.command("ldapadd");
        add.args(["-x", "-H", &self.url, "-D", "cn=admin,dc=example", "-w", "pw", "-f"]);
        add.arg(self.sandbox.write("change", ldif)).run().success();
    }

    fn add_ada_to_research(&self) {
        self.apply(
            "dn: cn=research,dc=example\nchangetype: modify\nadd: memberUid\nmemberUid: ada\n",
        );
    }

    fn grant(&self) -> String {
        format!("capabilities.ldap = {{ url = {:?}, base = 'dc=example' }}", self.url)
    }
}

#[test]
fn a_user_added_to_a_group_gains_its_queue_and_keeps_it_through_an_outage() {
    let mut directory = Directory::start();
    let federation = federation(&format!("plugins.group-cache.fresh = '100ms'\n{QUEUES}"));
    federation.deploy("ldap-groups", &directory.grant(), "").success();
    let (ada, bob) = (federation.user("ada"), federation.user("bob"));
    let research = || ada.submit(|app| app.queue = "research".into());
    assert_mentions!(research().unwrap_err(), "root.research");
    federation.user("stranger").submit_tagged(&[]).unwrap();

    directory.add_ada_to_research();
    let app = eventually("ada to gain the queue", || research().ok());

    directory.slapd = None;
    let down = bob.submit_tagged(&[]).unwrap_err();
    assert_eq!(down.kind, ErrorKind::Refused);
    assert_mentions!(down, "cannot find the groups of bob", "ldap-groups");
    let router = &federation.roles.routers[0].http;
    let failed = r#"creel_plugin_faults_total{fault="source-down",kind="group-mapping"}"#;
    wait_until("a stale answer to be served", || {
        research().unwrap();
        metric(router, failed) > 1.0
    });
    federation.administer::<RefreshUserToGroupsMappings>(()).unwrap();
    assert_mentions!(research().unwrap_err(), "cannot find the groups of ada");
    ada.call::<ForceKillApplication>(Kill { app, diagnostics: None }).unwrap();
    federation.app_when(app, AppState::Killed);
}

#[test]
fn managers_check_acls_with_the_router_s_groups_and_rmadmin_shows_and_refreshes_them() {
    let directory = Directory::start();
    let mapping = format!("[plugins.group-mapping]\nuse = 'ldap-groups'\n{}", directory.grant());
    let federation = federation(&format!("plugins.group-cache.fresh = '1h'\n{QUEUES}{mapping}"));
    let app = federation.user("cy").submit_tagged(&["creel.subcluster=east"]).unwrap();
    let (ada, bob) = (federation.user("ada"), federation.user("bob"));
    let kill = |by: &User| by.call::<ForceKillApplication>(Kill { app, diagnostics: None });
    let shift = |by: &User| by.call::<MoveApplicationAcrossQueues>((app, "default".into()));
    assert_eq!(shift(&ada).unwrap_err().kind, ErrorKind::AccessDenied);
    assert_eq!(kill(&ada).unwrap_err().kind, ErrorKind::AccessDenied);
    let behind_the_router = User::at(&federation.roles.subclusters["east"].managers[0].rpc, "bob");
    assert_eq!(kill(&behind_the_router).unwrap_err().kind, ErrorKind::AccessDenied);
    shift(&bob).unwrap();
    kill(&bob).unwrap();
    federation.app_when(app, AppState::Killed);

    directory.add_ada_to_research();
    assert_eq!(ada.call::<GetGroupsForUser>("ada".into()).unwrap(), [""; 0]);
    let clients = federation.clients();
    clients.yarn(&["rmadmin", "-refreshUserToGroupsMappings"]).run().success();
    let printed = clients.yarn(&["rmadmin", "-getGroups", "ada", "bob"]).run().success();
    assert_mentions!(printed, "ada : research", "bob : oncall");
}
