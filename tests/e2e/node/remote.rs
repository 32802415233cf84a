//! Resources on web servers and S3, and who may have them.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};

use creel_model::ResourceKind::{Archive, File};
use creel_model::{ContainerState, ExitStatus, LocalResource, Visibility};

use super::localise::{resource, using, zip};
use super::{Node, OTHER_APP};
use crate::harness::{ObjectServer, assert_mentions, metric, resource_at};

fn public(url: &str) -> LocalResource {
    LocalResource { visibility: Visibility::Public, ..resource_at(url, ObjectServer::MODIFIED) }
}

fn node_with(server: &ObjectServer, timeout: &str) -> Node {
    let settings = format!("[file-systems]\nhadoop-conf = 'conf'\ntimeout = '{timeout}'");
    let node = Node::with("data", &settings);
    server.write_conf(&node.sandbox.path("conf"));
    node
}

/// How a container of another app ends.
fn end_for_other_app(node: &Node, wanted: &LocalResource) -> (ExitStatus, String) {
    let grant = node.grant(OTHER_APP);
    node.try_start(OTHER_APP, node.sign(&grant), using(&[("x", wanted)], "test -e x")).unwrap();
    let status = node.end_of(grant.container);
    (status.exit, status.diagnostics)
}

#[test]
fn fifty_containers_that_share_a_public_jar_cause_one_download() {
    let (server, node) = (ObjectServer::start(), Node::start());
    server.put("/web/a b%.jar", vec![7; 3 << 20]);
    // As Hadoop's client describes a file on a web server.
    let jar = LocalResource {
        timestamp: 0,
        ..public(&format!("http://{}/web/a b%.jar", server.address))
    };
    let launch = using(&[("x", &jar)], "stat -Lc '%s %a' x");
    for id in [(); 50].map(|()| node.launch(launch.clone())) {
        assert_eq!((node.end_of(id).exit.0, &*node.log(id, "stdout")), (0, "3145728 555\n"));
    }
    assert_eq!(end_for_other_app(&node, &jar).0, ExitStatus::SUCCESS);
    assert_eq!(server.held().downloads, 1);
    assert_eq!(metric(&node.http, "creel_node_cache_hits_total"), 50.0);
}

#[test]
fn files_folders_and_archives_come_from_s3() {
    let server = ObjectServer::start();
    let node = node_with(&server, "1m");
    for (key, text) in [("a", "file\n"), ("d/", ""), ("d/empty", ""), ("d/e/f", "nested\n")] {
        server.put(&format!("/data/{key}"), text);
    }
    server.put("/data/z.zip", zip(&["zipped"]));
    let [file, folder, zipped] =
        ["a", "d", "z.zip"].map(|key| public(&format!("s3a://data/{key}")));
    let wanted = [("a", &file), ("d", &folder), ("z", &LocalResource { kind: Archive, ..zipped })];
    let output = node.output_of(using(&wanted, "cat a d/empty d/e/f z/zipped; ls d"));
    assert_eq!(output, "file\nnested\nzipped\ne\nempty\n");
}

#[test]
fn a_remote_resource_that_cannot_be_had_is_explained() {
    let server = ObjectServer::start();
    let node = node_with(&server, "1m");
    let web = format!("http://{}/web", server.address);
    for root in ["s3a://data", &web] {
        server.put(&format!("/{}/a", root.rsplit('/').next().unwrap()), "four");
        let file = public(&format!("{root}/a"));
        let failure = |wanted| end_for_other_app(&node, &wanted);
        for (wanted, cause) in [
            (public(&format!("{root}/b")), "does not exist"),
            (LocalResource { timestamp: 5, ..file.clone() }, "timestamp is 1700000000000, not 5"),
            (LocalResource { size: Some(5), ..file.clone() }, "size is 4, not 5"),
        ] {
            let (exit, why) = failure(wanted);
            assert_eq!(exit, ExitStatus::UNKNOWN);
            assert_mentions!(why, root, cause);
        }
        server.held().is_overloaded = true;
        assert_eq!(failure(file).0, ExitStatus::FILES_UNREACHABLE, "{root}");
        server.held().is_overloaded = false;
    }
    assert_mentions!(end_for_other_app(&node, &public("s3a://stale/a")).1, "403");
    assert_mentions!(end_for_other_app(&node, &public("s3a://keyless/a")).1, "fs.s3a.access.key");
}

#[test]
fn a_stalled_file_system_holds_up_no_other() {
    let (server, stalled) = (ObjectServer::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let node = node_with(&server, "1h");
    let launch = |number| {
        let wanted = public(&format!("http://{}/{number}", stalled.local_addr().unwrap()));
        node.launch(using(&[("x", &wanted)], "true"))
    };
    let waiting: Vec<_> = (0..30).map(launch).collect();
    server.put("/data/a", "s3 ");
    let local = resource(File, &node.sandbox.write("b", "local"));
    let others = using(&[("a", &public("s3a://data/a")), ("b", &local)], "cat a b");
    assert_eq!(node.output_of(others), "s3 local");
    assert!(
        waiting.iter().all(|id| node.manager.status(*id).unwrap().state == ContainerState::Running)
    );
    node.stop(waiting[0]);
    assert_eq!(node.end_of(waiting[0]).exit, ExitStatus::KILLED_BY_MASTER);
}

#[test]
fn a_stalled_file_system_times_out() {
    let stalled = TcpListener::bind("127.0.0.1:0").unwrap();
    let node = Node::with("data", "[file-systems]\ntimeout = '200ms'");
    let root = format!("http://{}", stalled.local_addr().unwrap());
    let (exit, why) = end_for_other_app(&node, &public(&format!("{root}/a")));
    assert_eq!(exit, ExitStatus::FILES_UNREACHABLE);
    assert_mentions!(why, format!("{root} is unreachable"), "200ms");
}

#[test]
fn a_public_resource_must_be_open_to_all_even_once_it_is_cached() {
    let node = Node::start();
    let chmod = |name: &str, mode| {
        fs::set_permissions(node.sandbox.path(name), Permissions::from_mode(mode)).unwrap()
    };
    let marked = |name| LocalResource {
        visibility: Visibility::Public,
        ..resource(File, &node.sandbox.path(name))
    };
    for name in ["open", "shut/open", "folder/shut", "links/open"] {
        node.sandbox.write(name, "");
        chmod(name, 0o644);
    }
    symlink("../shut/open", node.sandbox.path("links/out")).unwrap();
    for (name, mode) in
        [("", 0o711), ("shut", 0o700), ("folder", 0o755), ("folder/shut", 0o640), ("links", 0o755)]
    {
        chmod(name, mode);
    }
    for name in ["shut/open", "folder", "links", "links/out"] {
        assert_mentions!(node.failure_of(using(&[("x", &marked(name))], "true")), "marked PUBLIC");
    }
    node.output_of(using(&[("x", &marked("open"))], "true"));
    chmod("open", 0o600);
    assert_mentions!(end_for_other_app(&node, &marked("open")).1, "marked PUBLIC");
}
