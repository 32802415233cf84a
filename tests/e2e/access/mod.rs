//! Who may do what, against real daemons. `methods` and `routes` hold the table, a row for each.

mod acls;
mod methods;
mod routes;
mod spnego;
mod table;
mod tls;

use std::fs;

use creel_api::up_file::Role;
use creel_model::{AppId, Ask, Resource, Submission, YarnError};
use creel_protocol::calls::SubmitApplication;
use creel_protocol::{Identity, Method};

use crate::harness::{Federation, Sandbox, block_on};

/// One subcluster with one node, whose apps are private. `quinn` administers its queue.
const SETTINGS: &str = r#"
subclusters.east.nodes = 1
router.rest-submission = true
manager.rest-submission = true
access.private-apps = true
queues.root.administrators = "nobody"
queues.root.default.administrators = { users = ["quinn"], groups = ["ops"] }
"#;

/// What only those who may view an app get to see.
const CLASSIFIED: &str = "classified";

/// `more` holds dotted keys.
fn start(sandbox: Sandbox, more: &str) -> Federation {
    sandbox.write("creel.toml", format!("{SETTINGS}{more}"));
    Federation::start_in(sandbox, &["--config", "creel.toml"])
}

/// An app that fails at once, with [`CLASSIFIED`] in its log and its diagnostics.
fn failing(id: AppId) -> Submission {
    let mut app = Submission { max_attempts: Some(1), ..Submission::new(id) };
    app.master_asks.push(Ask::anywhere(Resource::new(128, 1), 1));
    app.master_launch.commands.push(format!("echo {CLASSIFIED} ><LOG_DIR>/stderr; exit 3"));
    app
}

struct Reply {
    status: u16,
    body: String,
}

#[track_caller]
fn send(method: &str, url: &str, headers: &[(&str, &str)], body: &str) -> Reply {
    let sending = async {
        let mut request = creel_api::http_client()?.request(method.parse()?, url);
        for (name, value) in [("content-type", "application/json")].iter().chain(headers) {
            request = request.header(*name, *value);
        }
        let reply = request.body(body.to_owned()).send().await?;
        anyhow::Ok(Reply { status: reply.status().as_u16(), body: reply.text().await? })
    };
    block_on(sending).expect(url)
}

fn log_of(role: &Role) -> String {
    fs::read_to_string(role.config.with_file_name("creel.log")).unwrap()
}

impl Federation {
    fn each_role(&self) -> [&Role; 3] {
        let east = &self.roles.subclusters["east"];
        [&self.roles.routers[0], &east.managers[0], &east.nodes[0]]
    }

    fn ask<M: Method>(&self, user: &str, request: M::Request) -> Result<M::Response, YarnError> {
        self.call_as::<M>(Identity::User(user.into()), request)
    }

    fn secret_in(&self, file: &str) -> String {
        fs::read_to_string(self.sandbox.path("federation").join(file)).unwrap().trim().into()
    }

    /// Submits a [`failing`] app as `ada`.
    fn failing_app(&self, edit: impl FnOnce(&mut Submission)) -> AppId {
        let mut app = failing(self.new_submission().id);
        edit(&mut app);
        let id = app.id;
        self.call::<SubmitApplication>(app).unwrap();
        id
    }
}
