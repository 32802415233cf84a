//! `creel logs`.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write, stdout};
use std::time::Duration;

use anyhow::{Result, ensure};
use creel_api::Api;
use creel_api::views::{ContainerLogs, Logs};
use creel_model::{AppId, ContainerId};

use super::one_app::OneApp;
use crate::output::{inert, print_json};

const POLL: Duration = Duration::from_millis(500);
/// Containers outlive their app by a heartbeat and a stop, and may write as they go.
const ROUNDS_AFTER_THE_END: usize = 4;

#[derive(clap::Args)]
#[command(mut_arg("json", |arg| arg.help("List the files as JSON, in place of printing them")))]
pub struct Args {
    /// Go on printing what is written, until the application ends
    #[arg(short, long, conflicts_with = "json")]
    follow: bool,
    #[command(flatten)]
    one: OneApp,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let OneApp { app, json, target } = self.one;
        let api = target.api()?;
        let mut logs = api.logs(app).await?;
        if json {
            return print_json(&logs);
        }
        let mut printer = Printer::default();
        // One that has ended, or been forgotten, will write no more.
        if self.follow && api.app(app).await.is_ok_and(|app| !app.state.is_final()) {
            printer.follow(&api, app).await?;
            logs = api.logs(app).await?;
        }
        let printed = printer.print_new(&api, &logs).await;
        printer.end_line()?;
        printed?;
        if printer.offsets.is_empty() {
            eprintln!("{app} has no logs: it has written none, or their retention has passed");
        }
        Ok(())
    }
}

/// Prints each byte once, under a heading whenever the file changes.
#[derive(Default)]
struct Printer {
    offsets: HashMap<(ContainerId, String), u64>,
    current: Option<(ContainerId, String)>,
    is_mid_line: bool,
}

impl Printer {
    /// Rides out routers and nodes that are away, and says so once for each cause.
    async fn follow(&mut self, api: &Api, app: AppId) -> Result<()> {
        let (mut told, mut rounds_left) = (BTreeSet::new(), ROUNDS_AFTER_THE_END);
        while rounds_left > 0 {
            let round = async {
                let is_over =
                    rounds_left < ROUNDS_AFTER_THE_END || api.app(app).await?.state.is_final();
                rounds_left -= usize::from(is_over);
                self.print_new(api, &api.logs(app).await?).await
            };
            match round.await {
                Err(closed) if closed.is::<io::Error>() => return Err(closed),
                Err(problem) if told.insert(problem.to_string()) => {
                    eprintln!("creel: {}", inert(&problem.to_string()));
                }
                _ => {}
            }
            tokio::time::sleep(POLL).await;
        }
        Ok(())
    }

    /// One that cannot be read does not keep the rest from being printed.
    async fn print_new(&mut self, api: &Api, logs: &Logs) -> Result<()> {
        let unreachable = logs.unreachable.iter().map(|(node, cause)| format!("{node} ({cause})"));
        let mut missing: Vec<_> = unreachable.collect();
        for of in &logs.containers {
            for file in &of.files {
                let offset = self.offsets.get(&(of.container, file.name.clone())).copied();
                if file.bytes == offset.unwrap_or(0) {
                    continue;
                }
                // A log that has shrunk was rotated, and starts again.
                let offset = offset.filter(|offset| *offset < file.bytes).unwrap_or(0);
                match self.print_file(api, of, &file.name, offset).await {
                    Err(closed) if closed.is::<io::Error>() => return Err(closed),
                    Err(cause) => missing.push(format!("{} ({cause})", of.node)),
                    Ok(()) => {}
                }
            }
        }
        ensure!(
            missing.is_empty(),
            "some logs are missing, since these did not answer: {}",
            missing.join(", ")
        );
        Ok(())
    }

    async fn print_file(
        &mut self,
        api: &Api,
        of: &ContainerLogs,
        name: &str,
        mut offset: u64,
    ) -> Result<()> {
        let (mut body, key) = (api.log_file(of, name, offset).await?, (of.container, name.into()));
        self.offsets.insert(key.clone(), offset);
        while let Some(chunk) = body.chunk().await? {
            if self.current.as_ref() != Some(&key) {
                self.end_line()?;
                writeln!(stdout(), "==> {} {} <==", of.container, inert(name))?;
                self.current = Some(key.clone());
            }
            stdout().write_all(&chunk)?;
            self.is_mid_line = chunk.last().map_or(self.is_mid_line, |last| *last != b'\n');
            offset += chunk.len() as u64;
            self.offsets.insert(key.clone(), offset);
        }
        Ok(stdout().flush()?)
    }

    fn end_line(&mut self) -> io::Result<()> {
        stdout().write_all(if std::mem::take(&mut self.is_mid_line) { b"\n" } else { b"" })
    }
}
