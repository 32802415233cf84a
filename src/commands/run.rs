//! `creel run`

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use creel_batch::{Job, MAX_TASKS};
use creel_model::{Mebibytes, Resource};

use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// How many containers run the command. Each has its index, from 0, in CREEL_TASK
    #[arg(short = 'n', long, value_name = "N", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_TASKS)))]
    tasks: u32,
    /// The queue's path or short name
    #[arg(long, default_value = "default")]
    queue: String,
    /// Memory for each container
    #[arg(long, value_name = "SIZE", default_value = "1GiB")]
    memory: Mebibytes,
    /// Virtual cores for each container
    #[arg(long, value_name = "N", default_value_t = 1)]
    vcores: u32,
    /// Another resource for each container, such as yarn.io/gpu=1. Repeatable
    #[arg(long, value_name = "NAME=N", value_parser = named_amount)]
    resource: Vec<(String, u64)>,
    /// Run on nodes with this label
    #[arg(long)]
    label: Option<String>,
    /// Where the job starts
    #[arg(long, value_name = "NAME")]
    subcluster: Option<String>,
    /// Start all the containers together, or none
    #[arg(long)]
    gang: bool,
    /// The application's name [default: the program's]
    #[arg(long)]
    name: Option<String>,
    /// The application's priority in its queue; higher goes first
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    priority: Option<i32>,
    /// A tag for the application. Repeatable
    #[arg(long)]
    tag: Vec<String>,
    /// A file or folder to put in each container's work folder. Nodes read it from this path.
    /// Repeatable
    #[arg(long, value_name = "PATH")]
    file: Vec<PathBuf>,
    /// Print the application's id, and do not wait
    #[arg(long)]
    detach: bool,
    #[command(flatten)]
    target: Target,
    /// The program and its arguments. For shell syntax, run `sh -c '...'`
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn named_amount(text: &str) -> Result<(String, u64), &'static str> {
    let parts = text.split_once('=').map(|(name, amount)| (name.trim(), amount.trim().parse()));
    match parts {
        Some((name, Ok(amount))) if !name.is_empty() => Ok((name.into(), amount)),
        _ => Err("write a name and a whole number, such as yarn.io/gpu=1"),
    }
}

pub async fn run(args: Args) -> Result<()> {
    let size = Resource::new(args.memory.0, args.vcores.into());
    let job = Job {
        command: args.command,
        tasks: args.tasks,
        size: args.resource.iter().fold(size, |size, (name, amount)| size.with(name, *amount)),
        name: args.name,
        queue: args.queue,
        priority: args.priority,
        tags: args.tag.into_iter().collect(),
        label: args.label,
        subcluster: args.subcluster,
        gang: args.gang,
        files: args.file,
    };
    let api = args.target.api()?;
    if args.detach {
        let id = creel_batch::submit(&api, &job).await?.id;
        return Ok(writeln!(std::io::stdout(), "{id}")?);
    }
    // Caught before the submission, so that an early Ctrl-C leaves no job behind.
    let stop = creel_daemon::stop_on_signal()?;
    let submitted = creel_batch::submit(&api, &job).await?;
    submitted.follow(&mut tokio::io::stdout(), &mut tokio::io::stderr(), &stop).await
}
