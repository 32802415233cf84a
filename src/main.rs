//! The one `creel` binary: arguments, wiring and printing.

mod commands;
mod hadoop_site;
mod output;
mod role;
mod target;

use std::io::ErrorKind;
use std::process::ExitCode;

use clap::Parser;

/// A third of a busy manager's time went to the system's allocator.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    // The allocator shuns huge pages, which would cost half as much memory again. It also forbids
    // them for the process, but the scheduler asks for some, and containers must not inherit that.
    let _ = nix::sys::prctl::set_thp_disable(false);
    match Cli::parse().command.run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if reader_left(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

/// As in `creel apps | head`.
fn reader_left(error: &anyhow::Error) -> bool {
    error.downcast_ref::<std::io::Error>().is_some_and(|io| io.kind() == ErrorKind::BrokenPipe)
}
