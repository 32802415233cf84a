//! A real MIT KDC on loopback, and federations that trust it.

use std::fs;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use creel_config::NodeSettings;
use creel_kerberos::Login;
use creel_protocol::{Identity, Kerberos};

use super::{Federation, Job, Run, Sandbox, eventually};

pub const REALM: &str = "CREEL.TEST";
/// Every `java` reads its options, so that no test has to pass them.
const JAVA_OPTIONS: &str = "JDK_JAVA_OPTIONS";

/// It knows `yarn/localhost` and `HTTP/localhost` from the start, and others once they are named.
pub struct Kdc {
    _server: Job,
    home: Sandbox,
}

impl Kdc {
    pub fn start() -> Self {
        let mut home = Sandbox::new();
        home.export("KRB5_CONFIG", home.path("krb5.conf"));
        home.export("KRB5_KDC_PROFILE", home.write("empty.conf", ""));
        configure(&home);
        home.command("/usr/sbin/kdb5_util").args(["create", "-s", "-P", "master"]).run().success();
        // Another test may take the port first.
        let server = eventually("the KDC to find a port", || serve(&home));
        let kdc = Self { _server: server, home };
        kdc.keytab("yarn", &["yarn/localhost", "HTTP/localhost"]);
        kdc
    }

    pub fn log(&self) -> PathBuf {
        self.home.path("kdc.log")
    }

    #[track_caller]
    pub fn administer(&self, words: &[&str]) -> String {
        self.home.command("/usr/sbin/kadmin.local").args(words).run().success()
    }

    /// Adds new keys for these principals to the keytab `name`. Their earlier keys stop working.
    pub fn keytab(&self, name: &str, principals: &[&str]) -> PathBuf {
        let (file, known) = (self.keytab_path(name), self.administer(&["listprincs"]));
        for principal in principals {
            if !known
                .lines()
                .any(|line| [line, line.split('@').next().unwrap()].contains(principal))
            {
                self.administer(&["addprinc", "-randkey", principal]);
            }
            self.administer(&["ktadd", "-k", file.to_str().unwrap(), principal]);
        }
        file
    }

    /// That of `yarn/localhost` and `HTTP/localhost`.
    pub fn service_keytab(&self) -> PathBuf {
        self.keytab_path("yarn")
    }

    fn keytab_path(&self, name: &str) -> PathBuf {
        self.home.path(format!("{name}.keytab"))
    }

    /// Runs `kinit` unless it has before, and gives the value for `KRB5CCNAME`.
    pub fn kinit(&self, principal: &str) -> PathBuf {
        let name = principal.replace('/', "-");
        let cache = self.home.path(format!("{name}.tickets"));
        if !cache.exists() {
            let keytab = self.keytab(&name, &[principal]);
            self.client("kinit", &cache).arg("-kt").arg(keytab).arg(principal).run().success();
        }
        cache
    }

    /// For calls from this process to `yarn/localhost`. The ticket is fetched beforehand, since
    /// this process's environment does not say where the KDC is.
    pub fn identity(&self, principal: &str, acting_for: Option<&str>) -> Identity {
        let (cache, server) = (self.kinit(principal), format!("yarn/localhost@{REALM}"));
        self.client("kvno", &cache).arg(&server).run().success();
        let login = Login::from_ticket_file(&cache).unwrap();
        Identity::Kerberos(Kerberos { login, server, acting_for: acting_for.map(String::from) })
    }

    fn client(&self, program: &str, cache: &std::path::Path) -> Command {
        let mut command = self.home.command(program);
        command.env("KRB5CCNAME", cache);
        command
    }

    /// Its commands, Java's too, know this KDC and have no ticket.
    pub fn sandbox(&self) -> Sandbox {
        let (mut sandbox, conf) = (Sandbox::new(), self.home.path("krb5.conf"));
        sandbox
            .export(JAVA_OPTIONS, format!("-Djava.security.krb5.conf={}", conf.display()).into());
        sandbox.export("KRB5_CONFIG", conf);
        sandbox.export("KRB5CCNAME", sandbox.path("no.tickets"));
        sandbox.export("KRB5RCACHEDIR", sandbox.path(""));
        sandbox
    }

    /// A `creel.toml` with which every role runs as `yarn/localhost`.
    pub fn settings(&self) -> String {
        let mut inherited = NodeSettings::default().inherited_environment;
        inherited.push(JAVA_OPTIONS.into());
        format!(
            "node.inherited-environment = {inherited:?}
            [security]
            authentication = 'kerberos'
            principal = 'yarn/_HOST@{REALM}'
            keytab-file = {:?}",
            self.service_keytab()
        )
    }
}

impl Federation {
    /// As [`Self::with_config`], under Kerberos. A command has a ticket only if it is given one:
    /// `.env("KRB5CCNAME", kdc.kinit("ada"))`.
    pub fn secure(kdc: &Kdc, config: &str) -> Self {
        let sandbox = kdc.sandbox();
        sandbox.write("kerberos.toml", kdc.settings());
        sandbox.write("creel.toml", format!("include = 'kerberos.toml'\n{config}"));
        Self::start_in(sandbox, &["--config", "creel.toml"])
    }
}

/// One file serves both the KDC and its clients. It has them ask DNS nothing.
fn configure(home: &Sandbox) {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let folder = home.path("").display().to_string();
    let lines = [
        "[libdefaults]",
        &format!("default_realm = {REALM}"),
        "dns_lookup_kdc = false\ndns_lookup_realm = false\ndns_uri_lookup = false",
        "dns_canonicalize_hostname = false\nrdns = false\nqualify_shortname = \"\"",
        "udp_preference_limit = 1",
        &format!("[realms]\n{REALM} = {{"),
        &format!("kdc = {address}\nkdc_listen = {address}\nkdc_tcp_listen = {address}"),
        &format!("database_name = {folder}principals\nkey_stash_file = {folder}stash"),
        "}",
        &format!("[logging]\nkdc = FILE:{folder}kdc.log"),
    ];
    home.write("krb5.conf", lines.join("\n") + "\n");
}

fn serve(home: &Sandbox) -> Option<Job> {
    configure(home);
    let mut server = home.command("/usr/sbin/krb5kdc").arg("-n").start();
    let log = || fs::read_to_string(home.path("kdc.log")).unwrap_or_default();
    let is_serving =
        eventually("the KDC to start", || match log().contains("commencing operation") {
            true => Some(true),
            false => server.has_ended().then_some(false),
        });
    is_serving.then_some(server)
}
