//! A service that is a child of the daemon. It reads a line for each app's start and end, answers
//! each, and exits when its input ends.

use std::convert::Infallible;
use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use creel_config::ServiceSettings;
use prometheus::{Gauge, IntCounter};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use super::roster::{News, Roster};
use super::{Condition, java};
use crate::folders::Folders;

/// To say that it is ready, which may take the reading of a large database.
const START_PATIENCE: Duration = Duration::from_mins(5);
const ANSWER_PATIENCE: Duration = Duration::from_secs(30);
/// For the exit status of one that has closed its output.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A longer line is read as several.
const LONGEST_LINE: u64 = 16 << 10;

pub(super) fn command(
    name: &str,
    settings: &ServiceSettings,
    home: &Path,
    folders: &Folders,
) -> Result<Command> {
    let unwritable = || format!("cannot write to {}", home.display());
    let state = home.join("state");
    fs::create_dir_all(&state).with_context(unwritable)?;
    let mut command = match &settings.class {
        Some(class) => java::command(class, settings, home).with_context(unwritable)?,
        None => {
            let (program, arguments) = settings.command.split_first().context("no command")?;
            let mut command = Command::new(program);
            command.args(arguments);
            command
        }
    };
    command.current_dir(state).env("CREEL_SERVICE", name);
    command.env("CREEL_APP_FOLDERS", std::env::join_paths(folders.app_roots()).unwrap_or_default());
    // In a group of its own, it is spared the Ctrl-C that is meant for the daemon.
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
    Ok(command)
}

pub(super) struct SideProcess {
    pub name: String,
    pub command: Command,
    pub roster: Arc<Roster>,
    pub report: watch::Sender<Condition>,
    pub up: Gauge,
    pub failures: IntCounter,
}

enum Answer {
    Done(String),
    Failed(String),
}

impl SideProcess {
    pub async fn keep_running(mut self) {
        let mut pause = FIRST_PAUSE;
        loop {
            let started = Instant::now();
            let cause = format!("{:#}", self.run_once().await);
            warn!(service = self.name, cause, "an auxiliary service is down; starting it again");
            self.up.set(0.0);
            self.failures.inc();
            self.report.send_replace(Err(cause)).ok();
            self.roster.tell_again();
            if started.elapsed() > LONGEST_PAUSE {
                pause = FIRST_PAUSE;
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    async fn run_once(&mut self) -> anyhow::Error {
        let mut child = match self.command.spawn() {
            Ok(child) => child,
            Err(error) => {
                let program = self.command.as_std().get_program().display();
                return anyhow::Error::new(error).context(format!("cannot run {program}"));
            }
        };
        let Err(error) = self.converse(&mut child).await;
        let status = timeout(EXIT_PATIENCE, child.wait()).await;
        if let Ok(Ok(status)) = status {
            return anyhow::anyhow!("{error:#} ({status})");
        }
        if let Some(group) = child.id().map(|pid| nix::unistd::Pid::from_raw(pid.cast_signed())) {
            nix::sys::signal::killpg(group, nix::sys::signal::SIGKILL).ok();
        }
        child.wait().await.ok();
        error
    }

    async fn converse(&self, child: &mut Child) -> Result<Infallible> {
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut input, output), errors) = pipes.context("it has no pipes")?;
        let (sender, mut answers) = mpsc::channel(1);
        tokio::spawn(listen(self.name.clone(), output, Some(sender)));
        tokio::spawn(listen(self.name.clone(), errors, None));

        let greeting = timeout(START_PATIENCE, answers.recv()).await;
        let metadata = match greeting.ok().context("it never became ready")?.context("it ended")? {
            Answer::Done(text) => STANDARD.decode(text).context("its metadata is not base64")?,
            Answer::Failed(cause) => bail!("it could not start: {cause}"),
        };
        info!(service = self.name, "an auxiliary service is ready");
        self.up.set(1.0);
        self.report.send_replace(Ok(metadata.into())).ok();
        loop {
            let (app, news) = tokio::select! {
                next = self.roster.next_news() => next,
                answer = answers.recv() => {
                    answer.context("it ended")?;
                    bail!("it gave an answer that was not asked for");
                }
            };
            let line = match &news {
                News::Ended => format!("end {app}\n"),
                News::Started(it) => {
                    format!(
                        "start {app} {} {}\n",
                        STANDARD.encode(&it.user),
                        STANDARD.encode(&*it.data)
                    )
                }
            };
            let exchange = async {
                input.write_all(line.as_bytes()).await.ok()?;
                answers.recv().await
            };
            let answer = timeout(ANSWER_PATIENCE, exchange).await;
            if let Answer::Failed(cause) = answer.ok().context("it hung")?.context("it ended")? {
                warn!(service = self.name, %app, cause, "an auxiliary service failed for one app");
            }
            self.roster.told(app, news).await;
        }
    }
}

/// Whatever is not an answer goes to the node's log.
async fn listen(
    service: String,
    pipe: impl AsyncRead + Unpin,
    answers: Option<mpsc::Sender<Answer>>,
) {
    let (mut pipe, mut bytes) = (BufReader::new(pipe), Vec::new());
    while let Ok(1..) = (&mut pipe).take(LONGEST_LINE).read_until(b'\n', &mut bytes).await {
        let text = String::from_utf8_lossy(&bytes);
        let line = text.trim_end();
        match (&answers, line.split_once(' ').unwrap_or((line, ""))) {
            (Some(answers), ("ok", rest)) => drop(answers.send(Answer::Done(rest.into())).await),
            (Some(answers), ("error", rest)) => {
                drop(answers.send(Answer::Failed(rest.into())).await)
            }
            _ => info!(service, line, "an auxiliary service said"),
        }
        bytes.clear();
    }
}
