//! The HTTP capability and `http-groups`, against servers on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc::{self, Receiver};
use std::{fs, thread};

use creel_plugin_host::Plugin;
use creel_policy::FaultKind;

use crate::capabilities::probe;
use crate::{HOST, assert_source_down, bundled, groups};

struct Service {
    url: String,
    requests: Receiver<String>,
}

fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/api", listener.local_addr().unwrap());
    (listener, url)
}

fn read_request(stream: &TcpStream) -> String {
    let (mut reader, mut request) = (BufReader::new(stream), String::new());
    while reader.read_line(&mut request).unwrap() > 2 {}
    let length =
        request.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.take(length.unwrap_or(0)).read_to_string(&mut request).unwrap();
    request
}

/// Gives these answers in turn: a status, with any headers after it, and a body.
fn serve(answers: &[(&str, &str)]) -> Service {
    let answers = answers.iter().map(|(status, body)| format!("HTTP/1.1 {status}\r\n\r\n{body}"));
    let answers: Vec<String> = answers.collect();
    let ((listener, url), (seen, requests)) = (listen(), mpsc::channel());
    thread::spawn(move || {
        for answer in answers {
            let (mut stream, _) = listener.accept().unwrap();
            seen.send(read_request(&stream)).ok();
            stream.write_all(answer.as_bytes()).ok();
        }
    });
    Service { url, requests }
}

fn http_groups(url: &str, more: &str) -> Plugin {
    bundled("http-groups", &format!("capabilities.http.groups.url = {url:?}\n{more}")).unwrap()
}

#[test]
fn groups_come_from_the_service_which_gets_the_token() {
    let service = serve(&[("200 OK", r#"{"groups": ["eng", "ops"]}"#), ("404 Not Found", "")]);
    let token = tempfile::NamedTempFile::new().unwrap();
    fs::write(&token, "s3cret\r\n").unwrap();
    let grant = format!("capabilities.http.groups.bearer-token-file = {:?}", token.path());
    let plugin = http_groups(&service.url, &grant);
    assert_eq!(groups(&plugin, "alice").unwrap(), ["eng", "ops"]);
    let request = service.requests.recv().unwrap();
    assert!(request.starts_with("GET /api/users/alice/groups "), "{request}");
    assert!(request.contains("authorization: Bearer s3cret\r\n"), "{request}");
    assert_eq!(groups(&plugin, "stranger"), Ok(vec![]));
}

#[test]
fn a_user_name_stays_one_segment_or_one_value() {
    let service = serve(&[("200 OK", r#"["eng"]"#)]);
    let plugin =
        http_groups(&service.url, "settings = { path = '/{user}?of={user}', pointer = '' }");
    assert_eq!(groups(&plugin, "a/b?c&d#").unwrap(), ["eng"]);
    let request = service.requests.recv().unwrap();
    assert!(request.starts_with("GET /api/a%2Fb%3Fc&d%23?of=a%2Fb%3Fc%26d%23 "), "{request}");
    assert_source_down(groups(&plugin, ".."), "cannot be a segment");
}

#[test]
fn a_bad_answer_is_never_taken_for_no_groups() {
    let (elsewhere, other_url) = listen();
    let (redirect, huge) = (format!("302 Found\r\nlocation: {other_url}"), "x".repeat(2 << 20));
    let cases = [
        (("500 Oops", ""), "status 500"),
        ((&*redirect, ""), "status 302"),
        (("200 OK", "<html>"), "not JSON"),
        (("200 OK", r#"{"teams": []}"#), "no list of names"),
        (("200 OK", &*huge), "over 1 MiB"),
    ];
    let service = serve(&cases.map(|(answer, _)| answer));
    let plugin = http_groups(&service.url, "");
    for (_, reason) in cases {
        assert_source_down(groups(&plugin, "alice"), reason);
    }
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err(), "the redirect was followed");
}

#[test]
fn a_silent_service_is_given_up_on_without_blaming_the_plugin() {
    let (_silent, url) = listen();
    assert_source_down(groups(&http_groups(&url, ""), "alice"), "no answer came within the 5 s");
}

#[test]
fn a_plugin_that_retries_for_ever_is_stopped() {
    let (_silent, url) = listen();
    let fault = groups(&probe(&HOST, &url, Path::new("")), "insist granted").unwrap_err();
    assert_eq!(fault.kind, FaultKind::Timeout);
}

#[tokio::test]
async fn a_post_goes_only_to_a_granted_service_even_from_a_task() {
    let service = serve(&[("200 OK", "done")]);
    let plugin = probe(&HOST, &service.url, Path::new(""));
    assert_source_down(groups(&plugin, &format!("post {} {{}}", service.url)), "is not granted");
    assert_eq!(groups(&plugin, "post granted [1]").unwrap(), ["done"]);
    let request = service.requests.recv().unwrap();
    assert!(request.starts_with("POST /api ") && request.ends_with("\r\n\r\n[1]"), "{request}");
}
