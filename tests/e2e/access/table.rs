//! Tries every RPC method and HTTP route that the daemons say they serve, as each kind of caller.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::net::TcpStream;

use creel_api::up_file::Role;
use creel_config::Config;
use creel_model::{AppId, AppState, AttemptId, ContainerId, ErrorKind};
use creel_protocol::calls::{GetApplicationAttempts, GetApplicationReport};
use creel_protocol::{Client, Identity, NATIVE_PROTOCOL};
use regex::Regex;

use super::{CLASSIFIED, Reply, log_of, methods, routes, send, start};
use crate::harness::{Federation, Sandbox, block_on, wait_until};

/// A sign for each of anonymous, another user, the owner, the queue's administrator and the
/// cluster's: `-` is denied, `+` is let in, and `*` is let in and shown the app's private text.
pub type Expected = &'static str;

pub const ANYONE: Expected = "+++++";
pub const USERS: Expected = "-++++";
pub const INSIDERS: Expected = "--+++";
pub const ADMINISTRATOR: Expected = "----+";
pub const NO_USER: Expected = "-----";

const NAMES: [&str; 5] = ["", "eve", "ada", "quinn", "sam"];
const OTHER: usize = 1;
const QUEUE_ADMINISTRATOR: usize = 3;
const CLUSTER_ADMINISTRATOR: usize = 4;

/// An app of `ada`'s that has ended, so that a change which is let in does nothing.
#[derive(Clone, Copy)]
pub struct Subject {
    pub app: AppId,
    pub attempt: AttemptId,
    pub container: ContainerId,
}

struct Trial<'a> {
    federation: &'a Federation,
    subject: Subject,
    secrets: [String; 3],
    /// The rows that some daemon serves.
    used: BTreeSet<String>,
    denials: usize,
    faults: Vec<String>,
}

#[test]
fn every_method_and_route_has_a_row_and_treats_each_caller_as_it_says() {
    let mut sandbox = Sandbox::new();
    sandbox.export("CREEL_LOG", "info,inventory=debug".into());
    let federation = start(sandbox, "access.administrators.users = ['sam']");
    let app = federation.app_when(federation.failing_app(|_| ()), AppState::Failed).id;
    wait_until_all_know_it_failed(&federation, app);
    let attempt = federation.call::<GetApplicationAttempts>(app).unwrap().remove(0);
    let subject =
        Subject { app, attempt: attempt.id, container: attempt.master_container.unwrap() };
    let secrets = ["admin.token", "secret", "node.secret"].map(|file| federation.secret_in(file));
    let (used, faults) = Default::default();
    let mut trial = Trial { federation: &federation, subject, secrets, used, denials: 0, faults };

    for (kind, role) in ["router", "manager", "node"].into_iter().zip(federation.each_role()) {
        let log = log_of(role);
        trial.denials = 0;
        served_methods(&log).iter().for_each(|name| trial.try_method(kind, role, name));
        served_routes(&log).iter().for_each(|route| trial.try_route(kind, role, route));
        assert!(trial.faults.is_empty(), "{}", trial.faults.join("\n"));
        let audited = || log_of(role).matches(" outcome=denied ").count();
        wait_until("an audit line for each denial", || audited() >= trial.denials);
        assert!(!trial.secrets.iter().any(|secret| log_of(role).contains(secret)));
        assert_eq!(send("GET", &format!("{}/conf", role.http), &[], "").status, 404);
    }
    let methods = methods::rows().into_iter().map(|row| row.name);
    let rows = methods.chain(routes::ROWS.iter().map(|(route, _)| route.to_string()));
    let idle: Vec<_> = rows.filter(|row| !trial.used.contains(row)).collect();
    assert!(idle.is_empty(), "no daemon serves {idle:?}");
}

/// The router shows an outcome first, then the manager, and the node hears last.
fn wait_until_all_know_it_failed(federation: &Federation, app: AppId) {
    let [_, manager, node] = federation.each_role();
    wait_until("the manager to show the outcome", || {
        let client = Client::new(&manager.rpc, Identity::User("ada".into()));
        let report = block_on(client.call::<GetApplicationReport>(app));
        report.is_ok_and(|report| report.state == AppState::Failed)
    });
    let past_owner = node.config.with_file_name("past-owners").join(app.to_string());
    wait_until("the node to be done with the app", || past_owner.exists());
}

/// Each as its protocol, a space and its name.
fn served_methods(log: &str) -> BTreeSet<String> {
    let line = Regex::new(r"(?m) serves ([\w.]+ \w+)$").unwrap();
    line.captures_iter(log).map(|found| found[1].into()).collect()
}

/// axum lists its routes in its `Debug` alone. If that changes, every row is found idle.
pub fn served_routes(log: &str) -> BTreeSet<(String, String)> {
    let [paths, handlers, verbs] = [
        r#"RouteId\((\d+)\): "([^"]+)""#,
        r"RouteId\((\d+)\): MethodRouter\(MethodRouter \{ (.*?) fallback",
        r"(\w+): (Route|BoxedHandler)",
    ]
    .map(|pattern| Regex::new(pattern).unwrap());
    let mut served = BTreeSet::new();
    for line in log.lines().filter_map(|line| Some(line.split_once("fallback_router")?.0)) {
        let handlers: Vec<_> = handlers.captures_iter(line).collect();
        for path in paths.captures_iter(line) {
            let handler = handlers.iter().find(|it| it[1] == path[1]).expect(&path[2]);
            let verbs = verbs.captures_iter(&handler[2]).map(|verb| verb[1].to_uppercase());
            served.extend(verbs.map(|verb| (verb, path[2].to_owned())));
        }
    }
    served
}

impl Trial<'_> {
    fn try_method(&mut self, kind: &str, role: &Role, name: &str) {
        let what = format!("{name} on a {kind}");
        if let Some(native) = name.strip_prefix(NATIVE_PROTOCOL) {
            for user in &NAMES[OTHER..] {
                let reply = call_native(&role.rpc, user, native.trim());
                self.judge(&what, user, '-', reply.contains("AccessControlException"), &reply);
            }
            return;
        }
        let Some(row) = methods::rows().into_iter().find(|row| row.name == name) else {
            return self.faults.push(format!("{what} has no row in tests/e2e/access/methods.rs"));
        };
        self.used.insert(row.name);
        let address = match name.contains("ResourceTracker") {
            true => Config::load(&role.config).unwrap().manager.tracker.to_string(),
            false => role.rpc.clone(),
        };
        for (user, sign) in NAMES.into_iter().zip(row.expected.chars()) {
            let reply = (row.call)(&address, user, self.subject);
            let fault = reply.as_ref().err().map(|error| error.kind);
            assert!(!matches!(fault, Some(ErrorKind::Unsupported)), "{what}: {reply:?}");
            let is_denied = fault == Some(ErrorKind::AccessDenied);
            self.judge(&what, user, sign, is_denied, &format!("{reply:?}"));
        }
    }

    fn try_route(&mut self, kind: &str, role: &Role, (method, path): &(String, String)) {
        let route = format!("{method} {path}");
        let what = format!("{route} on a {kind}");
        let covers = |row: &str| {
            row.strip_suffix('*').map_or(row == route, |folder| route.starts_with(folder))
        };
        let Some(&(row, expected)) = routes::ROWS.iter().find(|(row, _)| covers(row)) else {
            return self.faults.push(format!("{what} has no row in tests/e2e/access/routes.rs"));
        };
        self.used.insert(row.into());
        let (path, signs) = (self.fill_in(method, path), Vec::from_iter(expected.chars()));
        let url = format!("{}{path}", role.http);
        let bearer = format!("Bearer {}", self.secrets[0]);
        // A stated name makes no administrator, and a node knows nothing of queues.
        let mut callers = Vec::from_iter(NAMES.iter().enumerate().map(|(column, name)| {
            let is_plain = column == CLUSTER_ADMINISTRATOR
                || (column == QUEUE_ADMINISTRATOR && kind == "node");
            (("x-creel-user", *name), signs[if is_plain { OTHER } else { column }])
        }));
        if kind == "router" {
            callers.push((("authorization", &bearer), signs[CLUSTER_ADMINISTRATOR]));
        }
        for (header, sign) in &callers {
            let Reply { status, body } = send(method, &url, &[*header], "{}");
            assert!(![405, 500, 501].contains(&status), "{what}: {body}");
            let who = header.1.split(' ').next().unwrap();
            self.judge(&what, who, *sign, [401, 403].contains(&status), &body);
        }
        if method != "GET" {
            let from_afar = [callers.last().unwrap().0, ("origin", "http://127.0.0.1:1")];
            let Reply { status, body } = send(method, &url, &from_afar, "{}");
            self.judge(
                &what,
                "a foreign page",
                '-',
                status == 403 && body.contains("origin"),
                &body,
            );
            let line = format!(" action=\"{method} {path}\"");
            let audited = || log_of(role).matches(&line).count();
            wait_until("an audit line for each change", || audited() > callers.len());
        }
    }

    fn fill_in(&self, method: &str, path: &str) -> String {
        let Subject { app, attempt, container } = self.subject;
        let node = self.federation.each_role()[2];
        let values = [
            ("{app}", app.to_string()),
            ("{*rest}", format!("{app}/")),
            ("{attempt}", attempt.to_string()),
            ("{container}", container.to_string()),
            ("{file}", format!("stderr?node={}", node.http.trim_start_matches("http://"))),
            ("{node}", node.rpc.clone()),
            ("{name}", if method == "GET" { "east" } else { "nowhere" }.into()),
        ];
        let path = values.iter().fold(path.to_owned(), |path, (name, it)| path.replace(name, it));
        path.replace(['{', '*', '}'], "")
    }

    fn judge(&mut self, what: &str, who: &str, sign: char, is_denied: bool, reply: &str) {
        self.denials += usize::from(is_denied);
        let seen = match (is_denied, reply.contains(CLASSIFIED)) {
            (_, true) => '*',
            (true, _) => '-',
            _ => '+',
        };
        if seen != sign || self.secrets.iter().any(|secret| reply.contains(secret)) {
            let reply = &reply[..reply.floor_char_boundary(200)];
            self.faults.push(format!("{what}, as {who:?}: expected {sign}, saw {seen}: {reply}"));
        }
    }
}

/// Calls one of the daemons' own methods, which this test knows only by name. Gives the raw reply.
fn call_native(address: &str, user: &str, method: &str) -> String {
    let sized = |bytes: &[u8]| [&[bytes.len() as u8], bytes].concat();
    let field = |number: u8, bytes: &[u8]| [vec![number << 3 | 2], sized(bytes)].concat();
    let frame = |zigzag_id: u8, messages: &[&[u8]]| {
        let header = [&[0x08, 2, 0x10, 0, 0x18, zigzag_id][..], &field(4, &[0; 16])].concat();
        let parts: Vec<_> =
            [&&header[..]].into_iter().chain(messages).flat_map(|it| sized(it)).collect();
        [&(parts.len() as u32).to_be_bytes()[..], &parts].concat()
    };
    let protocol = NATIVE_PROTOCOL.as_bytes();
    let context = [field(2, &field(1, user.as_bytes())), field(3, protocol)].concat();
    let call = [field(1, method.as_bytes()), field(2, protocol), vec![0x18, 1]].concat();
    let mut stream = TcpStream::connect(address).unwrap();
    let opening = b"hrpc\x09\0\0".to_vec();
    stream
        .write_all(&[opening, frame(5, &[&context]), frame(0, &[&call, b"null"])].concat())
        .unwrap();
    let mut length = [0; 4];
    stream.read_exact(&mut length).unwrap();
    let mut reply = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut reply).unwrap();
    String::from_utf8_lossy(&reply).into()
}
