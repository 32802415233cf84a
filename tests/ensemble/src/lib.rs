//! Three real ZooKeeper servers on loopback, for tests and benchmarks.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use tempfile::TempDir;

const SERVERS: usize = 3;
const PATIENCE: Duration = Duration::from_mins(3);
/// Apart from the ports that `creel up` picks, and those of outgoing connections.
const PORTS: std::ops::Range<u16> = 10_000..15_000;
const QUICK_START: [&str; 2] = ["-Xmx128m", "-XX:TieredStopAtLevel=1"];

/// The servers end when it is dropped.
pub struct Ensemble {
    servers: Vec<Server>,
    java_options: &'static [&'static str],
    folder: TempDir,
}

struct Server {
    client_port: u16,
    tls_port: u16,
    process: Option<Child>,
}

impl Ensemble {
    pub fn start() -> Self {
        Self::launch(&QUICK_START, false)
    }

    /// Also serves TLS, to clients that show a certificate. See [`Self::file`].
    pub fn with_tls() -> Self {
        Self::launch(&QUICK_START, true)
    }

    pub fn for_benchmark() -> Self {
        Self::launch(&["-Xmx512m"], false)
    }

    fn launch(java_options: &'static [&'static str], tls: bool) -> Self {
        let folder = TempDir::with_prefix("zookeeper-").unwrap();
        let ports = free_ports::<{ 4 * SERVERS }>();
        let ports = ports.as_chunks::<4>().0;
        let peers = ports
            .iter()
            .zip(1..)
            .map(|([.., peer, election], id)| format!("server.{id}=127.0.0.1:{peer}:{election}\n"));
        let peers: String = peers.collect();
        if tls {
            make_certificates(folder.path());
        }
        let mut ensemble = Self { servers: Vec::new(), java_options, folder };
        for (index, &[client_port, tls_port, ..]) in ports.iter().enumerate() {
            let data = ensemble.file(&index.to_string());
            fs::create_dir(&data).unwrap();
            fs::write(data.join("myid"), (index + 1).to_string()).unwrap();
            let tls = if tls { tls_settings(tls_port) } else { String::new() };
            fs::write(data.join("zoo.cfg"), settings(&data, client_port) + &peers + &tls).unwrap();
            ensemble.servers.push(Server { client_port, tls_port, process: None });
        }
        ensemble.revive();
        ensemble
    }

    /// `host:port` for each server.
    pub fn hosts(&self) -> Vec<String> {
        self.servers.iter().map(|server| format!("127.0.0.1:{}", server.client_port)).collect()
    }

    pub fn tls_hosts(&self) -> Vec<String> {
        self.servers.iter().map(|server| format!("127.0.0.1:{}", server.tls_port)).collect()
    }

    /// A path in the ensemble's folder. With TLS, it has `ca.pem`, `host.pem` and `host.key`.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// `kill -9`, for the server whose loss disturbs every client.
    pub fn kill_leader(&mut self) {
        let leads = |server: &Server| server.status().contains("Mode: leader");
        self.wait_until("a leader", |servers| servers.iter().any(leads));
        self.servers.iter_mut().filter(|server| leads(server)).for_each(Server::kill);
    }

    /// Leaves one server.
    pub fn lose_quorum(&mut self) {
        let alive = self.servers.iter_mut().filter(|server| server.process.is_some());
        alive.skip(1).for_each(Server::kill);
    }

    /// Starts the servers that are down, and waits until all serve.
    pub fn revive(&mut self) {
        let jars = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../.tools/zookeeper");
        assert!(jars.exists(), "{} is missing; run tests/install-tools", jars.display());
        for (index, server) in self.servers.iter_mut().enumerate() {
            let log = self.folder.path().join(format!("{index}.log"));
            let log = File::options().create(true).append(true).open(log).unwrap();
            let mut java = Command::new("java");
            java.current_dir(self.folder.path()).args(self.java_options);
            java.args([
                "-XX:+UseSerialGC",
                "-XX:-UsePerfData",
                "-Dzookeeper.jmx.log4j.disable=true",
            ]);
            java.arg("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
                .arg("-cp")
                .arg(jars.join("*"));
            java.arg("org.apache.zookeeper.server.quorum.QuorumPeerMain");
            java.arg(format!("./{index}/zoo.cfg")).stdout(log.try_clone().unwrap()).stderr(log);
            server.process.get_or_insert_with(|| java.spawn().expect("java runs"));
        }
        self.wait_until("every server to serve", |servers| {
            servers.iter().all(|server| server.status().contains("Mode: "))
        });
    }

    fn wait_until(&mut self, what: &str, holds: impl Fn(&[Server]) -> bool) {
        let began = Instant::now();
        while !holds(&self.servers) {
            let mut processes =
                self.servers.iter_mut().filter_map(|server| server.process.as_mut());
            if processes.any(|java| java.try_wait().unwrap().is_some())
                || began.elapsed() > PATIENCE
            {
                let log = |index| fs::read_to_string(self.file(&format!("{index}.log"))).unwrap();
                panic!(
                    "gave up waiting for {what}:\n{}",
                    (0..SERVERS).map(log).collect::<String>()
                );
            }
            sleep(Duration::from_millis(100));
        }
    }
}

impl Server {
    /// Empty if it does not answer.
    fn status(&self) -> String {
        let mut status = String::new();
        let mut ask = || {
            let mut stream = TcpStream::connect((Ipv4Addr::LOCALHOST, self.client_port))?;
            stream.set_read_timeout(Some(Duration::from_secs(5)))?;
            stream.write_all(b"srvr")?;
            stream.read_to_string(&mut status)
        };
        let _ = self.process.is_some().then(&mut ask);
        status
    }

    fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = (process.kill(), process.wait());
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

fn free_ports<const N: usize>() -> [u16; N] {
    let bind = || TcpListener::bind((Ipv4Addr::LOCALHOST, rand::random_range(PORTS))).ok();
    let held: [_; N] = std::array::from_fn(|_| std::iter::repeat_with(bind).flatten().next());
    held.map(|listener| listener.unwrap().local_addr().unwrap().port())
}

fn settings(data: &Path, client_port: u16) -> String {
    format!(
        "dataDir={}\nclientPortAddress=127.0.0.1\nclientPort={client_port}\ntickTime=200\n\
         initLimit=150\nsyncLimit=50\nmaxSessionTimeout=120000\nmaxClientCnxns=0\n\
         preAllocSize=1024\nadmin.enableServer=false\nenforceQuota=true\n",
        data.display()
    )
}

fn tls_settings(port: u16) -> String {
    format!(
        "secureClientPortAddress=127.0.0.1\nsecureClientPort={port}\n\
         serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory\n\
         ssl.keyStore.location=server.pem\nssl.trustStore.location=ca.pem\n"
    )
}

/// Servers and clients share one certificate, for 127.0.0.1.
fn make_certificates(folder: &Path) {
    let make = |options: &str| {
        let new = "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256";
        let mut openssl = Command::new("openssl");
        openssl.current_dir(folder).args(new.split(' ')).args(options.split_whitespace());
        let output = openssl.output().expect("openssl runs");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    };
    make("-subj /CN=ca -keyout ca.key -out ca.pem");
    make(
        "-subj /CN=host -keyout host.key -out host.pem -CA ca.pem -CAkey ca.key
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    );
    let both = ["host.key", "host.pem"].map(|name| fs::read(folder.join(name)).unwrap());
    fs::write(folder.join("server.pem"), both.concat()).unwrap();
}
