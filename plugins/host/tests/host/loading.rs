//! What is refused at load, and in what words.

use creel_plugin_host::{Component, Kind, LoadError, MAX_COMPONENT_BYTES, Plugin};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sha2::{Digest, Sha256};

use crate::{bundled, load};

const MINIMAL: &str = include_str!("../minimal.wat");

fn from_bytes(bytes: Vec<u8>) -> Result<Plugin, LoadError> {
    load(&Component::new(bytes)?, "")
}

fn minimal_with(old: &str, new: &str) -> Result<Plugin, LoadError> {
    from_bytes(wat::parse_str(MINIMAL.replace(old, new)).unwrap())
}

fn importing(name: &str) -> Result<Plugin, LoadError> {
    minimal_with(";; imports", &format!("(import {name:?} (instance))"))
}

#[track_caller]
fn assert_refused<T>(result: Result<T, LoadError>, reason: &str) {
    let message = result.err().expect("it was accepted").to_string();
    assert!(message.contains(reason), "{message}");
}

#[test]
fn the_kind_and_digest_come_from_the_bytes() {
    let bytes = wat::parse_str(MINIMAL).unwrap();
    let component = Component::new(bytes.clone()).unwrap();
    assert_eq!(component.kind(), Kind::GroupMapping);
    assert_eq!(component.digest(), hex::encode(Sha256::digest(bytes)));
    assert_refused(load(&component, "").unwrap().routing(), "one for routing is needed");
}

#[test]
fn a_file_that_is_not_a_component_is_refused() {
    let whole = Component::bundled("fifo").unwrap();
    for bytes in [&b""[..], b"fn main() {}", b"\x7fELF\x02\x01\x01\x00", &whole.bytes()[..9000]] {
        assert_refused(from_bytes(bytes.into()), "not a WebAssembly component");
    }
    assert_refused(from_bytes(vec![0; MAX_COMPONENT_BYTES + 1]), "64 MiB");
    assert_refused(Component::bundled("fiffo"), "there are fifo, capacity");
}

#[test]
fn the_wrong_world_or_version_is_refused() {
    assert_refused(from_bytes(wat::parse_str("(module)").unwrap()), "not a Creel plugin");
    assert_refused(
        minimal_with("creel:plugin/group", "acme:other/group"),
        "acme:other/group-mapping",
    );
    assert_refused(
        minimal_with("@1.0.0", "@2.0.0"),
        "@2.0.0, and this Creel serves creel:plugin@1.0.0",
    );
    assert_refused(importing("creel:plugin/log@1.1.0"), "built for creel:plugin/log@1.1.0");
    assert_refused(minimal_with("\"now\" u64", "\"now\" s64"), "does not match");
    assert_refused(minimal_with("/group-mapping", "/routing"), "rank");
    assert_refused(minimal_with("creel:plugin/settings", "acme:other/settings"), "settings@1.0.0");
}

#[test]
fn nothing_is_ambient() {
    assert_refused(importing("wasi:clocks/wall-clock@0.2.0"), "imports wasi:clocks/wall-clock");
    for capability in ["log", "metrics", "files", "http", "system-groups", "ldap"] {
        let refusal = importing(&format!("creel:plugin/{capability}@1.0.0"));
        assert_refused(refusal, &format!("`{capability}`, which is not granted"));
    }
}

#[test]
fn a_scheduling_plugin_cannot_wait_even_with_a_grant() {
    let text = MINIMAL
        .replace(";; imports", r#"(import "creel:plugin/files@1.0.0" (instance))"#)
        .replace("/group-mapping", "/scheduling");
    let component = Component::new(wat::parse_str(text).unwrap()).unwrap();
    assert_refused(load(&component, "capabilities.files.a = 'a'"), "no scheduling plugin can have");
}

#[test]
fn limits_hold_before_the_first_call() {
    assert_refused(minimal_with(r#""memory") 1)"#, r#""memory") 4096)"#), "128 MiB");
    assert_refused(minimal_with(";; start", "(table 9000000 funcref)"), "128 MiB");
    let spinning = minimal_with(";; start", "(func $spin (loop br 0)) (start $spin)");
    assert_refused(spinning, "did not answer");
}

#[test]
fn a_wrong_setting_is_named() {
    for (plugin, settings, reason) in [
        ("fifo", "speed = 1", "unknown setting `speed`"),
        ("size-limits", "", "missing field `queues`"),
        ("size-limits", "queus = {}", "unknown setting `queus`"),
        ("size-limits", "queues.a.memory = '1GiB'", "unknown setting `queues.a.memory`"),
        ("size-limits", "queues.a.master-memory = 4096", "`queues.a.master-memory`: invalid type"),
        ("size-limits", "queues.a.master-memory = '4096'", "not a memory size"),
        ("size-limits", "queues.a.lifetime = 'long'", "`queues.a.lifetime`"),
        ("weighted", "weights.east = -1", "`weights.east`: a weight cannot be negative"),
    ] {
        assert_refused(bundled(plugin, &format!("[settings]\n{settings}")), reason);
    }
}

#[test]
fn a_wrong_grant_is_named() {
    let many: Vec<String> = (0..33).map(|number| number.to_string()).collect();
    for (grant, reason) in [
        ("http.acl.url = 'acl.example.com:80'", "capabilities.http.acl: "),
        ("http.acl.url = 'http://me:secret@127.0.0.1'", "use bearer-token-file"),
        ("ldap = { url = 'http://127.0.0.1', base = 'dc=a' }", "capabilities.ldap: "),
        ("ldap = { url = 'ldap://127.0.0.1', base = 'dc=a', bind-dn = 'cn=a' }", "password-file"),
        (&format!("metrics = {many:?}"), "at most 32 names"),
    ] {
        assert_refused(bundled("least-loaded", &format!("[capabilities]\n{grant}")), reason);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_file_is_refused_or_is_still_a_plugin(place: prop::sample::Index, byte: u8) {
        let mut bytes = wat::parse_str(MINIMAL).unwrap();
        *place.get_mut(&mut bytes) = byte;
        if let Ok(plugin) = from_bytes(bytes) {
            prop_assert!(plugin.group_mapping().is_ok());
        }
    }
}
