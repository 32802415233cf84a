//! The plugin author's loop, in folders outside the checkout.

mod python;
mod scheduling;

use std::fs;
use std::path::{Path, PathBuf};

use creel_plugin_host::{Component, Kind};

use crate::harness::{Output, Run, Sandbox, assert_mentions};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// `creel plugin`, for a user who has Rust. All projects share the guests' target folder, so
/// that the SDK's dependencies are built once.
fn plugin(sandbox: &Sandbox, args: &[&str]) -> Output {
    let mut creel = sandbox.creel(&["plugin"]);
    creel
        .envs(std::env::vars_os())
        .env("CARGO_TARGET_DIR", Path::new(CHECKOUT).join("plugins/target"));
    creel.args(args).run()
}

/// Makes and builds a project, and gives the path that `build` printed.
pub fn new_component(sandbox: &Sandbox, dir: &str, kind: Kind) -> PathBuf {
    plugin(sandbox, &["new", dir, "--kind", kind.as_str()]).success();
    plugin(sandbox, &["build", dir]).success().trim_end().into()
}

fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = fs::read_to_string(sandbox.path(file)).unwrap();
    assert_mentions!(text, old);
    sandbox.write(file, text.replace(old, new));
}

#[test]
fn a_new_project_of_each_kind_builds_and_passes_its_cases() {
    let sandbox = Sandbox::new();
    for kind in Kind::ALL {
        let dir = format!("my plugins/new {kind}");
        let bytes = fs::read(new_component(&sandbox, &dir, kind)).unwrap();
        let component = Component::new(bytes.clone()).unwrap();
        assert!(component.kind() == kind && component.bytes() == bytes);
        assert_mentions!(plugin(&sandbox, &["test", &dir]).success(), "ok  ", "cases passed");
    }
}

#[test]
fn the_guide_works_as_written() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, &["new", "team-tag", "--kind", "admission"]).success();
    let blocks = include_str!("../../../docs/writing-plugins.md").split("```");
    let sources =
        blocks.filter_map(|block| block.strip_prefix("rust").or(block.strip_prefix("toml")));
    for (file, source) in ["src/lib.rs", "plugin.toml", "cases.toml"].into_iter().zip(sources) {
        sandbox.write(&format!("team-tag/{file}"), source);
    }
    assert_mentions!(plugin(&sandbox, &["test", "team-tag"]).success(), "2 of 2 cases passed");
}

#[test]
fn each_slip_of_an_author_is_explained() {
    let sandbox = Sandbox::new();
    let test = || plugin(&sandbox, &["test", "slips"]);
    assert_mentions!(test().failure(), "has no Cargo.toml", "creel plugin new");
    let new = || plugin(&sandbox, &["new", "slips", "--kind", "admission"]);
    new().success();

    edit(&sandbox, "slips/src/lib.rs", "Some(10)", "Some(11)");
    assert_mentions!(new().failure(), "is not empty");
    let wrong = test();
    assert_mentions!(wrong.stdout, "FAILED  someone on call", "priority = 11");
    assert_mentions!(wrong.failure(), "1 of 3 cases failed");

    edit(&sandbox, "slips/plugin.toml", "urgent-groups", "urgent-group");
    assert_mentions!(test().failure(), "plugin.toml", "unknown setting `urgent-group`");

    edit(&sandbox, "slips/src/lib.rs", "Some(11)", "Some(eleven)");
    assert_mentions!(test().failure(), "cannot find value `eleven`", "cargo failed");
}

#[test]
fn a_missing_webassembly_target_is_named_with_its_cure() {
    let sandbox = Sandbox::new();
    plugin(&sandbox, &["new", "policy", "--kind", "routing"]).success();
    // The real compiler, with no libraries.
    let rustc = Path::new(env!("CARGO")).with_file_name("rustc");
    let script =
        sandbox.write("bin/rustc", format!("#!/bin/sh\nexec {rustc:?} --sysroot . \"$@\"\n"));
    sandbox.command("chmod").arg("+x").arg(script).run().success();
    let mut build = sandbox.creel(&["plugin", "build", "policy"]);
    let refusal = build.env("PATH", sandbox.path("bin")).run().failure();
    assert_mentions!(refusal, "rustup target add wasm32-unknown-unknown");
}
