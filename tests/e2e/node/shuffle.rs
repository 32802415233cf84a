//! The built-in `mapreduce_shuffle`, with the test as a reducer.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use creel_model::{Blob, LaunchContext};
use creel_protocol::calls::StartContainers;
use creel_protocol::{JobKey, StartContainer, shuffle_header};
use nix::sys::signal::Signal;

use super::{APP, Node, command};
use crate::harness::{
    QUICK_JVM, assert_mentions, block_on, hadoop_jars, on_its_own_network, peak_mib, wait_until,
};

const NATIVE: &str = "mapreduce_shuffle";
const JOB: &str = "job_1_0001";
const MAPS: [&str; 2] = ["attempt_1_0001_m_000000_0", "attempt_1_0001_m_000001_0"];

fn job_token(secret: &str) -> Blob {
    let id = [&[JOB.len() as u8], JOB.as_bytes()].concat();
    let fields = [&id, secret.as_bytes(), b"mapreduce.job", JOB.as_bytes()];
    fields.map(|field| [&[field.len() as u8], field].concat()).concat().into()
}

struct Reducer {
    port: u16,
    key: JobKey,
}

impl Reducer {
    /// Runs a container of the job that names `service`, and learns the port as a master does.
    fn of(node: &Node, service: &str) -> Self {
        let service_data = [(service.into(), job_token("secret"))].into();
        let (grant, launch) = (node.grant(APP), LaunchContext { service_data, ..command("true") });
        let start = StartContainer { token: node.sign(&grant), launch };
        let started = node.call::<StartContainers>(APP, vec![start]).unwrap();
        assert_eq!(started.failed, []);
        node.end_of(grant.container);
        let port = u32::from_be_bytes((*started.services[service]).try_into().unwrap());
        Self { port: port as u16, key: JobKey::decode(&job_token("secret")).unwrap() }
    }

    fn fetch(&self, reduce: u32, maps: &[&str]) -> (u16, Vec<u8>) {
        let target = format!("/mapOutput?job={JOB}&reduce={reduce}&map={}", maps.join(","));
        let signature = self.key.sign(&format!("{}{target}", self.port));
        block_on(async {
            let client = creel_api::http_client().unwrap();
            let request = client.get(format!("http://127.0.0.1:{}{target}", self.port));
            let request = request.header("name", "mapreduce").header("version", "1.0.0");
            let reply = request.header("UrlHash", &signature).send().await.unwrap();
            if reply.status().is_success() {
                assert_eq!(reply.headers()["ReplyHash"], self.key.sign(&signature));
            }
            (reply.status().as_u16(), reply.bytes().await.unwrap().into())
        })
    }
}

/// Leaves a map's output as a task does, with one part for each reducer.
fn write_output(node: &Node, map: &str, parts: &[&[u8]]) -> PathBuf {
    let folder = node.data.join(format!("apps/{APP}/output/{map}"));
    fs::create_dir_all(&folder).unwrap();
    let (mut index, mut start) = (Vec::new(), 0);
    for length in parts.iter().map(|part| part.len() as u64) {
        index.extend([start, length * 3, length].map(u64::to_be_bytes).concat());
        start += length;
    }
    let mut checksum = flate2::Crc::new();
    checksum.update(&index);
    index.extend(u64::from(checksum.sum()).to_be_bytes());
    fs::write(folder.join("file.out.index"), index).unwrap();
    fs::write(folder.join("file.out"), parts.concat()).unwrap();
    folder
}

#[test]
fn replies_are_those_of_hadoops_own_handler_run_as_a_side_process() {
    on_its_own_network(|| {
        let stock = format!(
            "[node.services.stock]\nclass = 'org.apache.hadoop.mapred.ShuffleHandler'\n\
             class-path = ['{}']\njava-options = {:?}",
            hadoop_jars(),
            QUICK_JVM.split(' ').collect::<Vec<_>>(),
        );
        let node = Node::with("data", &stock);
        let (ours, theirs) = (Reducer::of(&node, NATIVE), Reducer::of(&node, "stock"));
        let long: Vec<_> = (0..300_000_u32).map(|number| (number % 251) as u8).collect();
        write_output(&node, MAPS[0], &[b"first", &long, &long[..128]]);
        write_output(&node, MAPS[1], &[&long[..127], b"second", b"third"]);
        for reduce in 0..3 {
            let (status, body) = ours.fetch(reduce, &MAPS);
            assert_eq!(status, 200);
            assert!((status, body) == theirs.fetch(reduce, &MAPS), "reducer {reduce}");
        }
    });
}

#[test]
fn a_job_is_served_by_its_key_until_it_ends_and_across_a_restart() {
    let mut node = Node::start();
    let reducer = Reducer::of(&node, NATIVE);
    write_output(&node, MAPS[0], &[b"zero", b"one"]);
    let expected = (200, [&shuffle_header(MAPS[0], 3, 9, 1)[..], b"one"].concat());
    assert_eq!(reducer.fetch(1, &MAPS[..1]), expected);

    let stranger = Reducer { key: JobKey::decode(&job_token("guess")).unwrap(), ..reducer };
    assert_eq!(stranger.fetch(1, &MAPS[..1]).0, 401);

    node.forget(APP.attempt(1).container(0, 1));
    node.daemon.end(Signal::SIGTERM).success();
    assert!(!node.manager.state().has_unregistered, "it gave up the job's output");
    node.restart_daemon();
    assert_eq!(reducer.fetch(1, &MAPS[..1]), expected);

    node.manager.state().orders.ended_apps.push(APP);
    let key_file = node.data.join(format!("services/{NATIVE}/apps/{APP}"));
    wait_until("the job's key to go", || !key_file.exists());
    assert_eq!(reducer.fetch(1, &MAPS[..1]).0, 401);
}

#[test]
fn only_sound_files_of_the_job_itself_are_served() {
    let node = Node::start();
    let reducer = Reducer::of(&node, NATIVE);
    let failure = |reduce, map| {
        let (status, body) = reducer.fetch(reduce, &[map]);
        format!("{status} {}", String::from_utf8(body).unwrap())
    };
    let folder = write_output(&node, "sound", &[b"data"]);
    assert_mentions!(failure(1, "sound"), "500", "no valid entry 1");
    assert_mentions!(failure(0, "absent"), "500", "output/absent");
    assert_mentions!(failure(0, "../output/sound"), "400", "`map`");

    fs::write(write_output(&node, "short", &[b"data"]).join("file.out"), "da").unwrap();
    assert_mentions!(failure(0, "short"), "500", "no valid entry 0");

    let linked = write_output(&node, "linked_file", &[b"data"]).join("file.out");
    fs::remove_file(&linked).unwrap();
    symlink(node.sandbox.write("elsewhere", "not the job's"), linked).unwrap();
    symlink(&folder, folder.with_file_name("linked_folder")).unwrap();
    assert_mentions!(failure(0, "linked_file"), "500 cannot open");
    assert_mentions!(failure(0, "linked_folder"), "500 cannot open");

    let service_data = [(NATIVE.into(), Blob::from("junk"))].into();
    let launch = LaunchContext { service_data, ..command("true") };
    let refusal = node.try_start(APP, node.sign(&node.grant(APP)), launch).unwrap_err();
    assert_mentions!(refusal, "not a job token");
}

#[test]
fn a_large_output_is_streamed() {
    let node = Node::start();
    let reducer = Reducer::of(&node, NATIVE);
    write_output(&node, MAPS[0], &[&vec![7; 96 << 20]]);
    let peak_before = peak_mib(node.daemon.pid());
    assert!(reducer.fetch(0, &MAPS[..1]).1.len() > 96 << 20);
    assert!(peak_mib(node.daemon.pid()) < peak_before + 32);
}
