use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use creel_model::{AppState, Token};
use creel_protocol::Credentials;
use creel_protocol::calls::{GetDelegationToken, SubmitApplication};
use walkdir::WalkDir;

use crate::harness::{Federation, Run, Sandbox, get, wait_until};

/// Each form in which a secret is kept or might be printed.
struct Secrets(Vec<Vec<u8>>);

impl Secrets {
    fn are_in(&self, bytes: &[u8]) -> bool {
        let escape = |secret: &Vec<u8>| {
            secret.iter().map(|byte| format!("\\x{byte:02x}")).collect::<String>()
        };
        let any: Vec<_> = self.0.iter().map(escape).collect();
        regex::bytes::Regex::new(&format!("(?-u){}", any.join("|"))).unwrap().is_match(bytes)
    }

    /// Gives the names of the files that hold one.
    fn assert_private_in(&self, folder: &Path) -> Vec<String> {
        let is_closed =
            |path: &Path| fs::metadata(path).is_ok_and(|it| it.permissions().mode() & 0o077 == 0);
        let files =
            WalkDir::new(folder).into_iter().flatten().filter(|it| it.file_type().is_file());
        let holders = files.filter(|it| fs::read(it.path()).is_ok_and(|bytes| self.are_in(&bytes)));
        let check = |file: walkdir::DirEntry| {
            let (path, name) = (file.path(), file.file_name().to_string_lossy());
            assert!(is_closed(path) && !name.ends_with("log"), "{} shows a secret", path.display());
            name.into_owned()
        };
        holders.map(check).collect()
    }
}

#[test]
fn secrets_are_in_no_log_and_no_page_and_only_in_private_files() {
    let mut sandbox = Sandbox::new();
    sandbox.export("CREEL_LOG", "info,creel=trace".into());
    sandbox.write("creel.toml", "subclusters.east.nodes = 1");
    let mut federation = Federation::start_in(sandbox, &["--config", "creel.toml"]);
    let token = federation.call::<GetDelegationToken>("yarn".into()).unwrap();
    let Token { password, .. } = token.clone();
    let (mut credentials, mut app) = (Credentials::default(), federation.new_submission());
    credentials.add_token("own", token);
    app.master_launch.credentials = credentials.encode();
    let started = federation.sandbox.path("started");
    app.master_launch.commands = vec![format!("touch {}; sleep 600", started.display())];
    federation.call::<SubmitApplication>(app.clone()).unwrap();
    wait_until("the master to start", || started.exists());
    federation.app_when(app.id, AppState::Accepted);

    let dir = federation.sandbox.path("federation");
    let written = ["secret", "node.secret", "admin.token"]
        .map(|name| fs::read_to_string(dir.join(name)).unwrap());
    let stored = [&password, &app.master_launch.credentials]
        .map(|it| serde_json::to_string(it).unwrap().replace('"', ""));
    let texts = written.iter().chain(&stored).map(|text| text.trim().into());
    let secrets =
        Secrets(texts.chain([password.to_vec(), format!("{:?}", &*password).into()]).collect());

    let (router, east) = (&federation.roles.routers[0].http, &federation.roles.subclusters["east"]);
    let (manager, node) = (&east.managers[0].http, &east.nodes[0].http);
    for url in [
        format!("{router}/api/v1/apps/{}", app.id),
        format!("{router}/ws/v1/cluster/apps/{}", app.id),
        format!("{manager}/ws/v1/cluster/apps"),
        format!("{node}/ws/v1/node/containers"),
    ] {
        let page = get(&format!("{url}?user.name=ada"));
        assert!(
            page.status == 200 && !secrets.are_in(page.body.as_bytes()),
            "{url}: {}",
            page.body
        );
    }
    let holders = secrets.assert_private_in(&dir);
    for name in ["secret", "node.secret", "admin.token", "store.redb", "container_tokens"] {
        assert!(holders.iter().any(|holder| holder == name), "{name} is not among {holders:?}");
    }

    federation.stop();
    federation.creel(&["store", "backup", "backup.json"]).run().success();
    assert_eq!(secrets.assert_private_in(&federation.sandbox.path("backup.json")), ["backup.json"]);
}
