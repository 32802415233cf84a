//! `creel plugin list`, `history` and `explain`.

use std::io::{Write, stdout};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::Result;
use creel_model::{AppId, Time};
use creel_releases::api::{Event, Place};
use creel_releases::{Stage, Standing, Step, Trace};

use crate::output::{inert, print_json, print_table};
use crate::target::Target;

const DIGEST_SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Reporting {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub target: Target,
}

#[derive(clap::Args)]
pub struct Explain {
    /// An application id, as `creel apps` or a refusal gives it
    app: AppId,
    #[command(flatten)]
    reporting: Reporting,
}

impl Reporting {
    pub async fn list(self) -> Result<()> {
        let places: Vec<Place> = self.target.api()?.get(&["plugins"]).await?;
        if self.json {
            return print_json(&places);
        }
        let rows = places.iter().flat_map(|at| at.plugins.iter().map(|plugin| row(at, plugin)));
        let header = ["WHERE", "KIND", "SCOPE", "PLUGIN", "RELEASE", "DIGEST", "STAGE", "RECORD"];
        print_table(header, rows)?;
        let notes: Vec<_> = places.iter().flat_map(notes).collect();
        if !notes.is_empty() {
            writeln!(stdout(), "\n{}", inert(&notes.join("\n")))?;
        }
        Ok(())
    }

    pub async fn history(self) -> Result<()> {
        let events: Vec<Event> = self.target.api()?.get(&["plugins", "history"]).await?;
        if self.json {
            return print_json(&events);
        }
        let header = [
            "WHEN", "WHO", "ACTION", "KIND", "SCOPE", "PLUGIN", "RELEASE", "DIGEST", "STAGE",
            "CAUSE",
        ];
        let rows = events.into_iter().map(|event| {
            [
                date(event.at),
                event.by.unwrap_or_else(|| "(automatic)".into()),
                format!("{:?}", event.action).to_lowercase(),
                event.kind.to_string(),
                event.scope.to_string(),
                event.name,
                event.release.to_string(),
                format!("{:.DIGEST_SHOWN$}", event.digest),
                event.stage.to_string(),
                event.cause.unwrap_or_default(),
            ]
        });
        print_table(header, rows)
    }
}

impl Explain {
    pub async fn run(self) -> Result<()> {
        let Reporting { json, target } = self.reporting;
        let trace: Trace =
            target.api()?.get(&["plugins", "explain", &self.app.to_string()]).await?;
        if json {
            return print_json(&trace);
        }
        for Step { at, kind, name, release, stage, told, answered } in trace.steps {
            let release = release.map(|number| format!("release {number}, ")).unwrap_or_default();
            let mut text = format!("{} {kind} plugin {name} ({release}{stage})\n", date(at));
            text += &match (told.get(), answered.get()) {
                ("null", _) => "  was asked nothing about it\n".into(),
                (told, "null") => format!("  was told {told}\n"),
                (told, answered) => format!("  was told {told}\n  answered {answered}\n"),
            };
            write!(stdout(), "{}", inert(&text))?;
        }
        Ok(())
    }
}

fn date(at: Time) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(at.0)).to_string()
}

fn row(at: &Place, plugin: &Standing) -> [String; 8] {
    let Standing { kind, name, release, is_default, digest, scope, stage, tally } = plugin;
    let origin = if *is_default { "default" } else { "creel.toml" };
    let counts = [("faults", tally.faults), ("denials", tally.denials)];
    let counts = counts.iter().filter(|(_, count)| *count > 0);
    let mut record: Vec<_> = counts.map(|(what, count)| format!("{what}: {count}")).collect();
    if *stage == Stage::Shadow {
        record.push(format!("differed: {} of {}", tally.differed, tally.compared));
    }
    [
        at.place.clone(),
        kind.to_string(),
        scope.to_string(),
        name.clone(),
        release.map_or_else(|| origin.into(), |number| number.to_string()),
        format!("{digest:.DIGEST_SHOWN$}"),
        if tally.benched { "benched".into() } else { stage.to_string() },
        record.join(", "),
    ]
}

fn notes(at: &Place) -> impl Iterator<Item = String> {
    let of_plugins = at.plugins.iter().flat_map(|Standing { name, tally, .. }| {
        let differences =
            tally.differences.iter().map(move |it| format!("{name} differed on {it}"));
        tally.last_fault.iter().map(|fault| format!("last fault: {fault}")).chain(differences)
    });
    at.problem.iter().cloned().chain(of_plugins).map(|note| format!("{}: {note}", at.place))
}
