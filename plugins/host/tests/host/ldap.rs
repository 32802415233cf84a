//! The LDAP capability and `ldap-groups`, against OpenLDAP on loopback.

use std::collections::HashSet;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use creel_plugin_host::Plugin;
use ldap3::{LdapConn, Mod};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tempfile::TempDir;

use crate::guests::workspace;
use crate::{assert_source_down, bundled, groups};

const BASE: &str = "dc=example";
const ADMIN: &str = "cn=admin,dc=example";

const SLAPD_CONF: &str = "\
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
pidfile FOLDER/pid
database ldif
directory FOLDER
suffix dc=example
rootdn cn=admin,dc=example
rootpw s3cret
access to * by users read by anonymous auth
";

/// Each entry's name below the base, and its attributes.
const ENTRIES: [(&str, &str); 7] = [
    ("", "objectClass=domain dc=example"),
    (
        "uid=alice,",
        "objectClass=account objectClass=posixAccount uid=alice cn=A uidNumber=1 gidNumber=20 homeDirectory=/",
    ),
    ("uid=bob,", "objectClass=account uid=bob"),
    ("cn=staff,", "objectClass=posixGroup cn=staff gidNumber=20"),
    ("cn=eng,", "objectClass=posixGroup cn=eng gidNumber=30 memberUid=alice"),
    ("cn=oncall,", "objectClass=groupOfNames cn=oncall member=uid=alice,dc=example"),
    ("cn=sales,", "objectClass=groupOfUniqueNames cn=sales uniqueMember=uid=bob,dc=example"),
];

struct Directory {
    slapd: Child,
    url: String,
    folder: TempDir,
}

impl Directory {
    fn start() -> Self {
        let directory = (0..5).find_map(|_| Self::try_a_port()).expect("slapd does not start");
        let mut admin = directory.admin();
        for (name, attributes) in ENTRIES {
            let pairs = || attributes.split(' ').map(|pair| pair.split_once('=').unwrap());
            let values =
                |wanted| pairs().filter(|pair| pair.0 == wanted).map(|pair| pair.1).collect();
            let names: HashSet<&str> = pairs().map(|pair| pair.0).collect();
            let attributes = names.into_iter().map(|name| (name, values(name))).collect();
            admin.add(&format!("{name}{BASE}"), attributes).unwrap().success().unwrap();
        }
        directory
    }

    /// `None` if another process took the port first.
    fn try_a_port() -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let conf = folder.path().join("slapd.conf");
        fs::write(&conf, SLAPD_CONF.replace("FOLDER", folder.path().to_str().unwrap())).unwrap();
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let url = format!("ldap://{address}");
        let mut slapd = Command::new(workspace().join("../.tools/bin/slapd"));
        let slapd =
            slapd.args(["-d", "0", "-h", &url, "-f"]).arg(conf).stdin(Stdio::null()).spawn();
        let slapd = slapd.expect("slapd is missing; run tests/install-tools");
        let (mut directory, began) = (Self { slapd, url, folder }, Instant::now());
        // It writes its pid once the port is its own, and listens a moment later.
        while !directory.folder.path().join("pid").exists()
            || LdapConn::new(&directory.url).is_err()
        {
            assert!(began.elapsed() < Duration::from_secs(60), "slapd does not listen");
            if directory.slapd.try_wait().unwrap().is_some() {
                return None;
            }
            thread::sleep(Duration::from_millis(10));
        }
        Some(directory)
    }

    fn admin(&self) -> LdapConn {
        let mut connection = LdapConn::new(&self.url).unwrap();
        connection.simple_bind(ADMIN, "s3cret").unwrap().success().unwrap();
        connection
    }

    fn set_password(&self, password: &str) {
        fs::write(self.folder.path().join("password"), password).unwrap();
    }

    fn plugin(&self, more: &str) -> Plugin {
        self.set_password("s3cret\n");
        let (url, password) = (&self.url, self.folder.path().join("password"));
        let config = format!(
            "[capabilities.ldap]\nurl = {url:?}\nbase = {BASE:?}\nbind-dn = {ADMIN:?}\n\
             password-file = {password:?}\n{more}"
        );
        bundled("ldap-groups", &config).unwrap()
    }

    fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.slapd.id() as i32), signal).unwrap();
    }
}

impl Drop for Directory {
    fn drop(&mut self) {
        self.slapd.kill().ok();
        self.slapd.wait().ok();
    }
}

#[test]
fn each_style_of_group_is_found_and_a_new_member_shows_at_once() {
    let directory = Directory::start();
    let plugin = directory.plugin("");
    assert_eq!(groups(&plugin, "alice").unwrap(), ["staff", "eng", "oncall"]);
    assert_eq!(groups(&plugin, "bob").unwrap(), ["sales"]);

    let joins = vec![Mod::Add("memberUid", ["bob"].into())];
    directory.admin().modify("cn=eng,dc=example", joins).unwrap().success().unwrap();
    assert_eq!(groups(&plugin, "bob").unwrap(), ["eng", "sales"]);
}

#[test]
fn a_user_name_cannot_change_the_search() {
    let directory = Directory::start();
    let plugin = directory.plugin("");
    for stranger in ["carol", "*", "ali*", "x)(uid=alice", r"\61lice", "{1}"] {
        assert_eq!(groups(&plugin, stranger), Ok(vec![]), "{stranger}");
    }
}

#[test]
fn a_failure_is_never_taken_for_no_groups() {
    let directory = Directory::start();
    for (config, reason) in [
        ("[settings]\nuser-filter = '(objectClass=account)'", "2 entries match"),
        ("[settings]\nuser-filter = '(uid={0}'", "cannot search"),
        ("[settings]\nname-attribute = 'mail'", "change name-attribute"),
        ("start-tls = true", "cannot connect"),
    ] {
        assert_source_down(groups(&directory.plugin(config), "alice"), reason);
    }
    let plugin = directory.plugin("");
    for (password, reason) in [("wrong", "invalidCredentials"), ("\n", "is empty")] {
        directory.set_password(password);
        assert_source_down(groups(&plugin, "alice"), reason);
    }
    directory.set_password("s3cret");
    directory.signal(Signal::SIGSTOP);
    assert_source_down(groups(&plugin, "alice"), "no answer came within");
    directory.signal(Signal::SIGCONT);
    assert_eq!(groups(&plugin, "bob").unwrap(), ["sales"]);
}
