//! The two ResourceManagers, as real processes.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::{TcpSocket, TcpStream};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use tokio::time::{sleep, timeout};

use crate::driver::PATIENCE;

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/.tools");
const LAUNCHER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/differential/StockManager.java");
const QUICK_JVM: [&str; 4] = [
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-Xmx512m",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
];

#[derive(Clone, Default)]
pub struct Addresses {
    pub clients: String,
    pub masters: String,
    pub nodes: String,
    pub web: String,
}

pub trait Manager {
    fn addresses(&self) -> &Addresses;

    /// Waits until the scheduler has acted on every call that has been answered.
    async fn catch_up(&mut self) -> Result<()>;

    /// Lets the scheduler look for containers to preempt.
    async fn preempt(&mut self) -> Result<()>;
}

/// One JVM, which runs one ResourceManager after another.
pub struct Hadoop {
    addresses: Addresses,
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    log: PathBuf,
    _jvm: Child,
    _classes: TempDir,
}

impl Hadoop {
    pub async fn launch() -> Result<Self> {
        let classes = TempDir::with_prefix("creel-")?;
        let class_path =
            format!("{}:{TOOLS}/hadoop/*:{TOOLS}/stock-manager/*", classes.path().display());
        let compiled = Command::new("javac")
            .args(["-Xlint:all", "-Werror", "-proc:none", "-cp", &class_path, "-d"])
            .arg(classes.path())
            .arg(LAUNCHER)
            .status();
        ensure!(
            compiled.await.is_ok_and(|status| status.success()),
            "javac failed; run tests/install-tools"
        );

        let log = classes.path().join("hadoop.log");
        let mut jvm = Command::new("java")
            .args(QUICK_JVM)
            .arg("--add-opens=java.base/java.util.concurrent=ALL-UNNAMED")
            .arg("--add-opens=java.base/java.lang=ALL-UNNAMED")
            .args(["-cp", &class_path, "StockManager"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(&log)?)
            .kill_on_drop(true)
            .spawn()?;
        let (input, output) = jvm.stdin.take().zip(jvm.stdout.take()).context("no pipes")?;
        let output = BufReader::new(output).lines();
        Ok(Self {
            addresses: Addresses::default(),
            input,
            output,
            log,
            _jvm: jvm,
            _classes: classes,
        })
    }

    pub async fn start(&mut self, folder: &Path) -> Result<()> {
        let ports = self.ask(&folder.to_string_lossy()).await?;
        let mut addresses = ports.split(' ').map(|port| format!("127.0.0.1:{port}"));
        let [clients, masters, nodes, _admin, web] =
            [(); 5].map(|()| addresses.next().unwrap_or_default());
        self.addresses = Addresses { clients, masters, nodes, web };
        Ok(())
    }

    /// How many waiting users this manager overlooked, and was made to count.
    pub async fn corrections(&mut self) -> Result<usize> {
        Ok(self.ask("corrections").await?.parse()?)
    }

    async fn ask(&mut self, line: &str) -> Result<String> {
        self.input.write_all(format!("{line}\n").as_bytes()).await?;
        let answer = timeout(PATIENCE, self.output.next_line()).await??;
        answer.with_context(|| {
            format!("Hadoop ended:\n{}", fs::read_to_string(&self.log).unwrap_or_default())
        })
    }
}

impl Manager for Hadoop {
    fn addresses(&self) -> &Addresses {
        &self.addresses
    }

    async fn catch_up(&mut self) -> Result<()> {
        self.ask("catch up").await.map(drop)
    }

    async fn preempt(&mut self) -> Result<()> {
        self.ask("preempt").await.map(drop)
    }
}

pub struct Creel {
    addresses: Addresses,
    _process: Child,
}

impl Creel {
    pub async fn start(folder: &Path) -> Result<Self> {
        let ports = [reserve_port()?, reserve_port()?, reserve_port()?];
        let [rpc, tracker, http] = ports.each_ref().map(|it| it.local_addr().unwrap().to_string());
        let (config, log) = (folder.join("creel.toml"), folder.join("creel.log"));
        let manager = format!(
            "[manager]\nrpc = {rpc:?}\ntracker = {tracker:?}\nhttp = {http:?}\nrest-submission = true\nstock-nodes = true"
        );
        fs::write(&config, format!("include = \"yarn-site.xml\"\n{manager}"))?;
        let mut process = Command::new(env!("CARGO_BIN_EXE_creel"))
            .args(["manager", "--config"])
            .arg(config)
            .stderr(File::create(&log)?)
            .kill_on_drop(true)
            .spawn()?;
        while TcpStream::connect(&http).await.is_err() {
            if process.try_wait()?.is_some() {
                bail!("Creel ended:\n{}", fs::read_to_string(&log)?);
            }
            sleep(Duration::from_millis(10)).await;
        }
        let addresses = Addresses { clients: rpc.clone(), masters: rpc, nodes: tracker, web: http };
        Ok(Self { addresses, _process: process })
    }
}

/// While it is held, the port is given to nobody else, but a daemon that names it can listen there.
fn reserve_port() -> Result<TcpSocket> {
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind("127.0.0.1:0".parse()?)?;
    Ok(socket)
}

impl Manager for Creel {
    fn addresses(&self) -> &Addresses {
        &self.addresses
    }

    /// Creel schedules between one call and the next.
    async fn catch_up(&mut self) -> Result<()> {
        Ok(())
    }

    /// Creel keeps its own timers.
    async fn preempt(&mut self) -> Result<()> {
        Ok(())
    }
}
