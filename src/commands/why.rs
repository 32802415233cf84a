//! `creel why`.

use std::io::{Write, stdout};

use anyhow::Result;
use creel_api::views::Why;

use super::one_app::OneApp;
use crate::output::{inert, print_json};

pub async fn run(OneApp { app, json, target }: OneApp) -> Result<()> {
    let why = target.api()?.why(app).await?;
    if json {
        return print_json(&why);
    }
    let Why { id, subcluster, queue, state, explanation, .. } = why;
    let text =
        format!("{id} is {state} in {queue}, on subcluster {subcluster}.\n{}", explanation.message);
    Ok(writeln!(stdout(), "{}", inert(&text))?)
}
