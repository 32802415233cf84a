//! TLS on every role's HTTP port.

use std::fs;

use creel_api::views::Node;
use creel_model::AppState;
use creel_protocol::calls::GetApplicationReport;

use super::{CLASSIFIED, log_of, send, start};
use crate::harness::{Run, Sandbox, assert_mentions, wait_until};

const TLS: &str =
    "tls = { certificate-file = 'web.pem', key-file = 'web.key', ca-file = 'ca.pem' }\n";

/// Makes the authority `NAME.pem`, and with it `web.pem` and `web.key` for this machine.
fn certify(sandbox: &Sandbox, name: &str) {
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    let signed = format!(
        "-CA {name}.pem -CAkey {name}.key -addext basicConstraints=CA:FALSE \
         -addext subjectAltName=IP:127.0.0.1,DNS:localhost"
    );
    for (file, more) in [(name, ""), ("web", &signed)] {
        let line = format!("{new} -subj /CN={file} -keyout {file}.key -out {file}.pem {more}");
        sandbox.command("openssl").args(line.split_whitespace()).run().success();
    }
}

#[test]
fn every_role_and_link_uses_tls_and_a_new_certificate_needs_no_restart() {
    let sandbox = Sandbox::new();
    certify(&sandbox, "ca");
    let federation = start(sandbox, TLS);
    let (sandbox, roles) = (&federation.sandbox, federation.each_role());
    let curl = |authority: &str, url: String| {
        sandbox.command("curl").args(["-sSf", "--cacert", authority, &url]).run()
    };
    let app = federation.app_when(federation.failing_app(|_| ()), AppState::Failed).id;
    assert_mentions!(federation.creel(&["logs", &app.to_string()]).run().success(), CLASSIFIED);

    let report = federation.call::<GetApplicationReport>(app).unwrap();
    let nodes: Vec<Node> = federation.json(&["nodes"]);
    assert_eq!(report.tracking_link, Some(format!("{}/proxy/{app}/", roles[0].http)));
    assert_eq!(nodes[0].http, roles[2].http);
    for role in &roles[..2] {
        let url = format!("{}/ws/v1/cluster/apps/{app}?user.name=ada", role.http);
        let described = curl("ca.pem", url).success();
        assert!(
            described.contains(&roles[2].http) && !described.contains("http://"),
            "{described}"
        );
    }
    for (role, path) in roles.into_iter().zip(["/", "/ws/v1/cluster", "/ws/v1/node"]) {
        let plain = format!("http://{}", role.http.strip_prefix("https://").unwrap());
        assert_mentions!(send("GET", &format!("{plain}{path}"), &[], "").body, "needs TLS");
        assert_mentions!(send("GET", &format!("{plain}/metrics"), &[], "").body, "creel_");
        assert_eq!(curl("ca.pem", format!("{}/healthz", role.http)).success(), "ok\n");
    }

    fs::write(sandbox.path("web.key"), "half written").unwrap();
    wait_until("a complaint", || log_of(roles[0]).contains("keeping the last certificate"));
    curl("ca.pem", format!("{}/healthz", roles[0].http)).success();
    certify(sandbox, "next");
    for role in roles {
        let is_renewed = || curl("next.pem", format!("{}/healthz", role.http)).code == Some(0);
        wait_until("the new certificate", is_renewed);
    }
    assert_mentions!(federation.creel(&["apps"]).run().failure(), "certificate", "--ca-file");
    let trusting = ["apps", "--url", &roles[0].http, "--ca-file", "next.pem"];
    assert_mentions!(federation.creel(&trusting).run().success(), app);
}
