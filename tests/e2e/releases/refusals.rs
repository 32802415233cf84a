use creel_plugin_host::Component;

use super::federation;
use crate::harness::{Run, assert_mentions, get};

#[test]
fn a_bad_release_is_refused_with_the_reason_and_changes_nothing() {
    let federation = federation("");
    let fair = Component::bundled("fair").unwrap().bytes().to_vec();
    let mut newer = fair.clone();
    for at in (0..fair.len()).filter(|at| fair[*at..].starts_with(b"@1.0.0")) {
        newer[at + 1] = b'2';
    }
    federation.sandbox.write("newer.wasm", newer);
    federation.sandbox.write("cut.wasm", &fair[..fair.len() / 2]);
    federation.sandbox.write("text.wasm", "hello");
    federation.sandbox.write("empty.wasm", b"\0asm\x0d\0\x01\0");

    for (words, reason) in [
        ("deploy text.wasm", "not a WebAssembly component"),
        ("deploy cut.wasm", "not a WebAssembly component"),
        ("deploy empty.wasm", "not a Creel plugin"),
        ("deploy newer.wasm", "@2.0.0"),
        ("deploy absent.wasm", "cannot read absent.wasm"),
        ("deploy federation", "is a folder"),
        ("deploy fare", "fifo, capacity, fair"),
        ("deploy required-tags", "refuses its settings"),
        ("deploy ldap-groups", "`ldap`, which is not granted"),
        ("deploy fair --config text.wasm", "cannot read text.wasm"),
        ("deploy fair --name a/b", "cannot name a plugin"),
        ("deploy fair --subcluster north", "this federation has east, west"),
        ("deploy fair --canary north", "this federation has east, west"),
        ("deploy fair --canary east --subcluster west", "a canary must be in"),
        ("deploy fair --canary east --max-denials 1", "--max-wait alone"),
        ("deploy fair --queue default", "whole path"),
        ("deploy fair --queue root.absent", "there is no queue"),
        ("deploy user-hash --subcluster east", "only scheduling"),
        ("promote routing", "no such routing release is a shadow"),
        ("rollback admission", "no such admission release"),
        ("remove admission", "name the link"),
        ("remove admission absent", "no such admission plugin is live"),
        ("remove routing", "is the default"),
        ("explain application_1_0001", "no plugin is known"),
    ] {
        assert_mentions!(federation.plugin(words).failure(), reason);
    }
    let huge = format!("settings.keys = ['{}']", "x".repeat(300_000));
    assert_mentions!(federation.deploy("required-tags", &huge, "").failure(), "256 KiB");

    let url = &federation.roles.routers[0].http;
    for words in ["deploy fair", "rollback routing", "promote routing", "remove routing", "history"]
    {
        let mut stranger = federation.sandbox.creel(&["plugin"]);
        let refusal = stranger.args(words.split(' ')).args(["--url", url]).run().failure();
        assert_mentions!(refusal, "needs the admin token");
    }
    assert_eq!(get(&format!("{url}/api/v1/plugins")).status, 401);
    assert_eq!(federation.history(), []);
}
