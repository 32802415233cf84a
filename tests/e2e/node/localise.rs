use std::fs;
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use creel_model::ResourceKind::{self, Archive, File, Pattern};
use creel_model::{LaunchContext, LocalResource, ResourceUrl, Visibility};
use flate2::write::GzEncoder;
use tar::EntryType;
use zip::write::SimpleFileOptions;

use super::{APP, Node, command};
use crate::harness::{Run, assert_mentions, metric, resource_of, wait_until};

pub(super) fn resource(kind: ResourceKind, path: &Path) -> LocalResource {
    let pattern = (kind == Pattern).then(|| "(?:classes/|lib/).*".into());
    LocalResource { kind, pattern, ..resource_of(path) }
}

pub(super) fn using(resources: &[(&str, &LocalResource)], line: &str) -> LaunchContext {
    let resources =
        resources.iter().map(|(name, resource)| (name.to_string(), (*resource).clone()));
    LaunchContext { resources: resources.collect(), ..command(line) }
}

/// Each file holds its own name.
pub(super) fn zip(names: &[&str]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for name in names {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        writeln!(zip, "{name}").unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Entries are a type, a name, and a link's target. Names are written unchecked.
fn tar(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (kind, name, target) in entries {
        let text = if kind.is_file() { format!("{name}\n") } else { String::new() };
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(*kind);
        header.set_mode(0o444);
        header.set_size(text.len() as u64);
        header.set_cksum();
        tar.append(&header, text.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn fetches(node: &Node) -> f64 {
    metric(&node.http, "creel_node_cache_fetches_total")
}

fn cache_entries(node: &Node) -> usize {
    fs::read_dir(node.data.join("cache")).unwrap().count()
}

#[test]
fn files_and_folders_are_linked_under_their_keys() {
    let node = Node::start();
    let tool = resource(File, &node.sandbox.write("x.sh", "echo tool"));
    node.sandbox.write("conf/inner/a.txt", "nested\n");
    let folder = resource(File, &node.sandbox.path("conf"));
    let unpacked = resource(Archive, &node.sandbox.write("notes.txt", "just copied\n"));
    let resources = [("bin/y.sh", &tool), ("etc", &folder), ("notes", &unpacked)];
    let line = "bin/y.sh; cat etc/inner/a.txt notes; stat -Lc %a notes";
    assert_eq!(node.output_of(using(&resources, line)), "tool\nnested\njust copied\n500\n");
}

#[test]
fn archives_are_unpacked_by_their_suffix() {
    let node = Node::start();
    let zipped = zip(&["d/f"]);
    let tarred = tar(&[(EntryType::Directory, "d", ""), (EntryType::Regular, "d/f", "")]);
    let gzipped = gzip(&tarred);
    for (name, bytes) in [
        ("a.zip", &zipped),
        ("a.JAR", &zipped),
        ("a.tar", &tarred),
        ("a.tar.gz", &gzipped),
        ("a.tgz", &gzipped),
    ] {
        let archive = resource(Archive, &node.sandbox.write(name, bytes));
        assert_eq!(node.output_of(using(&[("x", &archive)], "cat x/d/f")), "d/f\n", "{name}");
    }
}

#[test]
fn a_pattern_gives_the_matching_entries_and_the_jar() {
    let node = Node::start();
    let jar = node.sandbox.write("job.jar", zip(&["lib/a.jar", "Main.class", "x/lib/b.jar"]));
    let launch = using(&[("j", &resource(Pattern, &jar))], "find j/ -type f | sort");
    assert_eq!(node.output_of(launch), "j/job.jar\nj/lib/a.jar\n");
}

#[test]
fn a_packed_environment_keeps_its_link_to_a_system_program() {
    let node = Node::start();
    let packed = node.sandbox.write("env.tar", tar(&[(EntryType::Symlink, "sh", "/bin/sh")]));
    let launch = using(&[("env", &resource(Archive, &packed))], "readlink env/sh");
    assert_eq!(node.output_of(launch), "/bin/sh\n");
}

#[test]
fn nothing_is_written_outside_its_folder() {
    use EntryType::{Directory, Link, Regular, Symlink};
    let node = Node::start();
    let kept = node.sandbox.write("outside/kept", "");
    let outside = node.sandbox.path("outside");
    let (folder, file) = (outside.to_str().unwrap(), outside.join("new").display().to_string());
    let modes = || [&outside, &kept].map(|path| path.metadata().unwrap().permissions());
    let modes_before = modes();
    let climb = "../../../../outside/new";
    for (name, kind, bytes) in [
        ("climb.zip", Archive, zip(&[climb])),
        ("climb.jar", Pattern, zip(&[&format!("lib/../{climb}")])),
        ("climb.tar", Archive, tar(&[(Regular, climb, "")])),
        ("absolute.tar", Archive, tar(&[(Regular, &file, "")])),
        ("through.tar", Archive, tar(&[(Symlink, "l", folder), (Regular, "l/new", "")])),
        ("over.tar", Archive, tar(&[(Symlink, "l", folder), (Directory, "l/", "")])),
        ("hard.tar", Archive, tar(&[(Link, "l", kept.to_str().unwrap())])),
    ] {
        let archive = resource(kind, &node.sandbox.write(name, bytes));
        assert_mentions!(node.failure_of(using(&[("x", &archive)], "true")), name);
    }
    let plain = resource(File, &outside);
    for key in [climb, &file, ".", "container_tokens"] {
        assert_mentions!(node.failure_of(using(&[(key, &plain)], "true")), key, "name");
    }
    assert_mentions!(node.failure_of(using(&[("a", &plain), ("a/b", &plain)], "true")), "\"a\"");
    assert_eq!((fs::read_dir(&outside).unwrap().count(), modes()), (1, modes_before));
}

#[test]
fn a_path_with_no_scheme_is_a_local_file() {
    let node = Node::start();
    let mut plain = resource(File, &node.sandbox.write("file", "found"));
    plain.url.scheme.clear();
    assert_mentions!(node.failure_of(using(&[("x", &plain)], "cat x >&2; false")), "found");
}

#[test]
fn a_resource_that_cannot_be_had_is_explained() {
    let node = Node::start();
    let failure = |resource| node.failure_of(using(&[("x", &resource)], "true"));
    let file = resource(File, &node.sandbox.write("file", ""));
    let missing = resource(File, &node.sandbox.path("missing.jar"));
    assert_mentions!(failure(missing), "missing.jar", "does not exist", "check the path");
    assert_mentions!(failure(LocalResource { timestamp: 1, ..file.clone() }), "has changed");
    let url = ResourceUrl { scheme: "ftp".into(), ..file.url.clone() };
    assert_mentions!(failure(LocalResource { url, ..file }), "file: URLs, not ftp:");
    assert_mentions!(
        failure(resource(Archive, &node.sandbox.write("a.zip", "?"))),
        "cannot unpack"
    );
    node.sandbox.command("mkfifo").arg("pipe").run().success();
    assert_mentions!(failure(resource(File, &node.sandbox.path("pipe"))), "neither a file nor");
    assert_mentions!(failure(resource(File, &node.sandbox.path(""))), "own data folder");
}

fn mebibyte_file(node: &Node, name: &str) -> PathBuf {
    node.sandbox.write(name, vec![0; 1 << 20])
}

#[test]
fn many_containers_cause_one_fetch_which_outlasts_the_daemon() {
    let mut node = Node::start();
    let shared = resource(File, &mebibyte_file(&node, "shared.jar"));
    let launch = using(&[("a", &shared), ("b", &shared)], "cmp a b");
    for id in [(); 30].map(|()| node.launch(launch.clone())) {
        assert_eq!(node.end_of(id).exit.0, 0);
    }
    assert_eq!(fetches(&node), 1.0);
    node.restart_daemon();
    node.output_of(launch);
    assert_eq!(fetches(&node), 0.0);
}

#[test]
fn a_full_cache_drops_the_least_recently_used_that_no_container_holds() {
    let mut node = Node::with("data", "cache-size = '4MiB'");
    let [held, a, b, c] = ["held", "a", "b", "c"].map(|n| resource(File, &mebibyte_file(&node, n)));
    node.launch(using(&[("x", &held)], "echo up; sleep 600"));
    let first = APP.attempt(1).container(0, 1);
    wait_until("the holder to run", || node.log(first, "stdout") == "up\n");
    node.restart_daemon();
    let fetches_after = |resource| {
        node.output_of(using(&[("x", resource)], "test -s x"));
        fetches(&node)
    };
    let counts = [&a, &b, &a, &c, &a, &held, &b].map(fetches_after);
    assert_eq!(counts, [1.0, 2.0, 2.0, 3.0, 3.0, 3.0, 4.0]);
    assert_eq!(cache_entries(&node), 3);
}

#[test]
fn an_apps_own_files_leave_the_cache_when_it_ends() {
    let node = Node::start();
    let shared = resource(File, &node.sandbox.write("shared", ""));
    let own = LocalResource { visibility: Visibility::Application, ..shared.clone() };
    let staged = resource(File, &node.sandbox.write(&format!("staging/{APP}/libs"), ""));
    node.output_of(using(&[("a", &shared), ("b", &own), ("c", &staged)], "true"));
    assert_eq!(cache_entries(&node), 3);
    node.manager.state().orders.ended_apps.push(APP);
    wait_until("the app's entries to go", || cache_entries(&node) == 1);
}
