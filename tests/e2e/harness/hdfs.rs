//! A real HDFS on loopback. Its JVM also does the file operations here, as the superuser.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver, TryRecvError};

use nix::sys::signal::Signal;

use super::{
    Kdc, QUICK_JVM, REALM, Sandbox, compile, eventually, is_frozen, signal, site_xml, tool,
};

const HA_PROXY: &str = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider";

/// Paths are absolute, with no scheme. `/tmp` and `/user` are open to all.
pub struct Hdfs {
    name: String,
    /// One for each NameNode.
    ports: Vec<String>,
    /// What its clients must know of Kerberos.
    security: Vec<(String, String)>,
    jvm: Child,
    answers: Receiver<String>,
    sandbox: Sandbox,
}

#[derive(Debug, PartialEq)]
pub struct Status {
    pub owner: String,
    pub mode: u16,
    pub modified_ms: u64,
}

impl Hdfs {
    pub fn start() -> Self {
        Self::format("plain", 1, Sandbox::new(), Vec::new())
    }

    /// An HA nameservice, whose first NameNode is active.
    pub fn start_ha(name: &str) -> Self {
        Self::format(name, 2, Sandbox::new(), Vec::new())
    }

    /// With Kerberos, at any level of protection. `yarn` and `livy` may act for anyone.
    pub fn start_secure(name: &str, name_nodes: usize, kdc: &Kdc) -> Self {
        let [own, web] = ["hdfs", "HTTP"].map(|service| format!("{service}/localhost@{REALM}"));
        let keytab = kdc.keytab("hdfs", &[&own]).display().to_string();
        let web_keytab = kdc.service_keytab().display().to_string();
        let for_all = [
            ("hadoop.security.authentication", "kerberos"),
            ("hadoop.rpc.protection", "privacy,integrity,authentication"),
            ("dfs.data.transfer.protection", "integrity"),
            ("dfs.namenode.kerberos.principal", &own),
        ];
        let for_servers = [
            ("dfs.datanode.kerberos.principal", &*own),
            ("dfs.namenode.keytab.file", &keytab),
            ("dfs.datanode.keytab.file", &keytab),
            ("dfs.web.authentication.kerberos.principal", &web),
            ("dfs.web.authentication.kerberos.keytab", &web_keytab),
            ("dfs.block.access.token.enable", "true"),
            ("ignore.secure.ports.for.testing", "true"),
            ("hadoop.proxyuser.yarn.hosts", "*"),
            ("hadoop.proxyuser.yarn.users", "*"),
            ("hadoop.proxyuser.livy.hosts", "*"),
            ("hadoop.proxyuser.livy.users", "*"),
        ];
        let owned = |list: &[(&str, &str)]| -> Vec<_> {
            list.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
        };
        let sandbox = kdc.sandbox();
        for file in ["conf/core-site.xml", "conf/hdfs-site.xml"] {
            sandbox.write(file, site_xml(&[owned(&for_all), owned(&for_servers)].concat()));
        }
        Self::format(name, name_nodes, sandbox, owned(&for_all))
    }

    fn format(
        name: &str,
        name_nodes: usize,
        sandbox: Sandbox,
        security: Vec<(String, String)>,
    ) -> Self {
        let ports = vec!["0".into(); name_nodes];
        let (jvm, answers) = launch(&sandbox, name, &ports);
        let mut hdfs = Self { name: name.into(), ports, security, jvm, answers, sandbox };
        hdfs.ports = hdfs.ask(&["ports"]);
        for folder in ["/tmp", "/user"] {
            hdfs.ask(&["mkdir", folder]);
            hdfs.chmod(folder, 0o1777);
        }
        hdfs
    }

    /// `hdfs://127.0.0.1:PORT/path`, or `hdfs://NAME/path` for a nameservice.
    pub fn url(&self, path: &str) -> String {
        match &self.ports[..] {
            [port] => format!("hdfs://127.0.0.1:{port}{path}"),
            _ => format!("hdfs://{}{path}", self.name),
        }
    }

    /// Writes `core-site.xml` and `hdfs-site.xml`. This is the default file system, and `others`
    /// can be reached too.
    pub fn write_conf(&self, folder: &Path, others: &[&Self]) {
        let services = others.iter().chain([&self]).filter(|hdfs| hdfs.ports.len() > 1);
        let mut properties = vec![("dfs.replication".into(), "1".into())];
        let names: Vec<_> = services.clone().map(|hdfs| hdfs.name.as_str()).collect();
        properties
            .extend((!names.is_empty()).then(|| ("dfs.nameservices".into(), names.join(","))));
        for Self { name, ports, .. } in services {
            properties.push((format!("dfs.ha.namenodes.{name}"), "nn0,nn1".into()));
            properties
                .push((format!("dfs.client.failover.proxy.provider.{name}"), HA_PROXY.into()));
            properties.extend(ports.iter().enumerate().map(|(index, port)| {
                (format!("dfs.namenode.rpc-address.{name}.nn{index}"), format!("127.0.0.1:{port}"))
            }));
        }
        properties
            .extend(self.security.iter().filter(|(name, _)| name.starts_with("dfs.")).cloned());
        fs::create_dir_all(folder).unwrap();
        fs::write(folder.join("hdfs-site.xml"), site_xml(&properties)).unwrap();
        let core = [vec![("fs.defaultFS".into(), self.url(""))], self.security.clone()].concat();
        fs::write(folder.join("core-site.xml"), site_xml(&core)).unwrap();
    }

    /// Makes the other NameNode of a nameservice active.
    pub fn fail_over(&self) {
        self.ask(&["fail-over"]);
    }

    /// Connections are accepted and never answered, until [`Self::resume`].
    pub fn pause(&self) {
        signal(self.jvm.id(), Signal::SIGSTOP);
        super::wait_until("HDFS to pause", || is_frozen(self.jvm.id()));
    }

    pub fn resume(&self) {
        signal(self.jvm.id(), Signal::SIGCONT);
    }

    pub fn kill(&mut self) {
        self.jvm.kill().and_then(|()| self.jvm.wait()).unwrap();
    }

    /// After [`Self::kill`], with the same files and addresses.
    pub fn restart(&mut self) {
        (self.jvm, self.answers) = launch(&self.sandbox, &self.name, &self.ports);
        assert_eq!(self.ask(&["ports"]), self.ports);
    }

    /// Makes or replaces a file, and any folders above it.
    #[track_caller]
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        self.put(&self.sandbox.write("outgoing", contents), path);
    }

    /// Copies a local file or folder in.
    #[track_caller]
    pub fn put(&self, local: &Path, path: &str) {
        self.ask(&["put", path, local.to_str().unwrap()]);
    }

    #[track_caller]
    pub fn cat(&self, path: &str) -> Vec<u8> {
        let copy = self.sandbox.path("incoming");
        self.ask(&["get", path, copy.to_str().unwrap()]);
        fs::read(copy).unwrap()
    }

    #[track_caller]
    pub fn stat(&self, path: &str) -> Option<Status> {
        let [owner, mode, modified_ms] = self.ask(&["stat", path]).try_into().ok()?;
        Some(Status {
            owner,
            mode: mode.parse().unwrap(),
            modified_ms: modified_ms.parse().unwrap(),
        })
    }

    #[track_caller]
    pub fn exists(&self, path: &str) -> bool {
        self.stat(path).is_some()
    }

    #[track_caller]
    pub fn chmod(&self, path: &str, mode: u16) {
        self.ask(&["chmod", path, &mode.to_string()]);
    }

    #[track_caller]
    pub fn chown(&self, path: &str, owner: &str) {
        self.ask(&["chown", path, owner]);
    }

    #[track_caller]
    fn ask(&self, words: &[&str]) -> Vec<String> {
        writeln!(self.jvm.stdin.as_ref().unwrap(), "{}", words.join("\t"))
            .expect("HDFS has exited");
        let answer = eventually(&format!("HDFS to answer {words:?}"), || {
            let answer = self.answers.try_recv();
            assert_ne!(answer, Err(TryRecvError::Disconnected), "HDFS has exited");
            answer.ok()
        });
        let mut parts = answer.split('\t');
        assert_eq!(parts.next(), Some("ok"), "{words:?}: {answer}");
        parts.map(String::from).collect()
    }
}

impl Drop for Hdfs {
    fn drop(&mut self) {
        self.kill();
    }
}

fn launch(sandbox: &Sandbox, name: &str, ports: &[String]) -> (Child, Receiver<String>) {
    let jars = format!("{}/*:{}/*", tool("hadoop").display(), tool("stock-manager").display());
    let class_path = format!("conf:{}:{jars}", compile("MiniHdfs", &jars).display());
    let mut java = sandbox.command("java");
    java.args(QUICK_JVM.split(' '))
        .args(["-Xmx512m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]);
    java.args(["-cp", &class_path, "MiniHdfs"])
        .arg(sandbox.path("hdfs"))
        .args([name, &ports.join(",")]);
    java.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut jvm = java.stderr(File::create(sandbox.path("hdfs.log")).unwrap()).spawn().unwrap();
    let (sender, answers) = mpsc::channel();
    let lines = BufReader::new(jvm.stdout.take().unwrap()).lines();
    std::thread::spawn(move || lines.map_while(Result::ok).try_for_each(|line| sender.send(line)));
    (jvm, answers)
}
