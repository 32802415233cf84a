//! Messages that Creel itself would never write, built field by field.

use creel_model::{Ask, ErrorKind, Resource, Time, YarnError};
use creel_protocol::calls::*;
use creel_protocol::{Body, Method};
use prost::encoding::{bytes, int64};

fn number(tag: u32, value: i64) -> Vec<u8> {
    let mut field = Vec::new();
    int64::encode(tag, &value, &mut field);
    field
}

fn text(tag: u32, value: &str) -> Vec<u8> {
    nested(tag, &[value.into()])
}

fn nested(tag: u32, fields: &[Vec<u8>]) -> Vec<u8> {
    let mut field = Vec::new();
    bytes::encode(tag, &fields.concat(), &mut field);
    field
}

fn read<M: Method>(fields: &[Vec<u8>]) -> Result<M::Request, YarnError> {
    M::decode_request(Body(fields.concat().into()))
}

fn app_id() -> Vec<u8> {
    nested(1, &[number(1, 3), number(2, 17)])
}

fn ask(fields: &[Vec<u8>]) -> Result<Ask, YarnError> {
    let row = nested(1, &[text(2, "*"), fields.concat()]);
    read::<Allocate>(&[row]).map(|mut request| request.asks.remove(0))
}

fn size_with(name: &str, value: i64, unit: &str) -> Vec<u8> {
    nested(3, &[nested(3, &[text(1, name), number(2, value), text(3, unit)])])
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, YarnError>, kind: ErrorKind, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind, kind, "{error}");
    assert!(error.message.contains(words), "{error}");
}

#[test]
fn absent_fields_have_hadoops_defaults() {
    let ask = ask(&[]).unwrap();
    assert_eq!((ask.request_id, ask.relax_locality, ask.label), (-1, true, None));

    let size = nested(9, &[number(1, 896), number(2, 1)]);
    let app = read::<SubmitApplication>(&[nested(1, &[app_id(), size, number(13, -1)])]).unwrap();
    let master_asks = vec![Ask::anywhere(Resource::new(896, 1), 1)];
    assert_eq!(
        app,
        creel_model::Submission { master_asks, ..creel_model::Submission::new(app.id) }
    );
}

#[test]
fn units_are_honoured() {
    let amount = |name, value, unit| ask(&[size_with(name, value, unit)]).unwrap().size.get(name);
    assert_eq!(amount("memory-mb", 2, "Gi"), 2048);
    assert_eq!(amount("memory-mb", 1, "G"), 954);
    assert_eq!(amount("disk", 3, "k"), 3000);
    assert_eq!(amount("disk", 3, "Ki"), 3072);
    assert_eq!(amount("yarn.io/gpu", 1500, "m"), 2);
}

#[test]
fn impossible_asks_are_refused() {
    for (field, words) in [
        (number(4, -5), "count: -5 is negative"),
        (nested(3, &[number(1, -1024)]), "-1024 of memory-mb is negative"),
        (nested(3, &[number(2, -1)]), "-1 of vcores is negative"),
        (size_with("disk", i64::MAX, "Pi"), "too large"),
        (size_with("disk", 1, "furlong"), "unknown unit"),
        (nested(7, &[number(1, 2), number(2, 1)]), "opportunistic"),
    ] {
        assert_refused(ask(&[field]), ErrorKind::InvalidResourceRequest, words);
    }
    let sizeless = read::<SubmitApplication>(&[nested(1, &[app_id()])]);
    assert_refused(sizeless, ErrorKind::InvalidResourceRequest, "needs a size");
}

#[test]
fn impossible_ports_and_missing_ids_are_refused() {
    let node = nested(1, &[text(1, "n1"), number(2, 70_000)]);
    assert_refused(
        read::<UnRegisterNodeManager>(&[node]),
        ErrorKind::Refused,
        "port: 70000 is too large",
    );
    assert_refused(read::<GetApplicationReport>(&[]), ErrorKind::Refused, "sequence");
}

#[test]
fn features_that_creel_lacks_are_refused_by_name() {
    let submit =
        |field| read::<SubmitApplication>(&[nested(1, &[app_id(), number(7, 1), field])]).map(drop);
    for (result, feature) in [
        (submit(nested(15, &[])), "reservations"),
        (submit(nested(5, &[nested(7, &[number(1, 1)])])), "retry policies"),
        (read::<RegisterApplicationMaster>(&[nested(4, &[])]).map(drop), "placement constraints"),
        (read::<Allocate>(&[nested(10, &[])]).map(drop), "scheduling requests"),
    ] {
        assert_refused(result, ErrorKind::Refused, feature);
    }
}

#[test]
fn an_expiry_is_read_in_its_own_time_zone() {
    let expiry = |time| read::<UpdateApplicationTimeouts>(&[app_id(), nested(2, &[text(2, time)])]);
    assert_eq!(expiry("1970-01-01T05:30:01.500+0530").unwrap().1, Time(1500));
    assert_eq!(expiry("1970-01-01T00:00:00.000-0100").unwrap().1, Time(3_600_000));
    assert_refused(expiry("tomorrow"), ErrorKind::Refused, "is not a time");
}

#[test]
fn a_stock_managers_placeholders_read_as_nothing() {
    let attempt = nested(16, &[app_id(), number(2, -1)]);
    let usage = nested(14, &[number(1, -1), nested(3, &[number(1, -1), number(2, -1)])]);
    let report =
        nested(1, &[app_id(), number(8, 3), text(5, "N/A"), attempt, usage, number(27, -1)]);
    let report = GetApplicationReport::decode_response(Body(report.into())).unwrap();
    assert_eq!((report.attempt, report.launched, report.master_host), (None, None, None));
    assert_eq!(report.usage, Default::default());
}

fn fraction(tag: u32, value: f32) -> Vec<u8> {
    let mut field = Vec::new();
    prost::encoding::float::encode(tag, &value, &mut field);
    field
}

fn queue_tree(root: &[Vec<u8>]) -> creel_protocol::QueueInfo {
    GetQueueInfo::decode_response(Body(nested(1, root).into())).unwrap().unwrap()
}

#[test]
fn a_stock_managers_queues_get_paths_and_shares_of_the_whole_under_either_scheduler() {
    let running = number(5, 2);
    let of_whole = nested(12, &[text(1, ""), nested(2, &[fraction(2, 0.2), fraction(4, 0.7)])]);
    let drifted = nested(10, &[number(2, 3), number(9, 2048), number(10, -512)]);
    let nightly =
        nested(6, &[text(1, "nightly"), fraction(2, 0.5), of_whole, drifted, running.clone()]);
    let etl = nested(6, &[text(1, "etl"), nightly, running.clone()]);
    let capacity = queue_tree(&[text(1, "root"), etl, running.clone()]);
    let nightly = &capacity.children[0].children[0].report;
    assert_eq!((&*nightly.path, nightly.leaf), ("root.etl.nightly", true));
    assert_eq!((nightly.guaranteed_share, nightly.maximum_share), (0.2, 0.7));
    assert_eq!(
        (nightly.running_apps, nightly.used.memory_mb, nightly.pending.memory_mb),
        (3, 2048, 0)
    );

    let etl = nested(6, &[text(1, "root.etl"), fraction(2, 0.25), running.clone()]);
    let fair = queue_tree(&[text(1, "root"), fraction(2, f32::NAN), etl, running]);
    let etl = &fair.children[0].report;
    assert_eq!((&*etl.path, etl.guaranteed_share, etl.maximum_share), ("root.etl", 0.25, 1.0));
    assert_eq!((fair.report.leaf, fair.report.guaranteed_share), (false, 0.0));
}

#[test]
fn a_stock_manager_lists_an_excluded_host_with_no_port() {
    let node = nested(1, &[nested(1, &[text(1, "gone"), number(2, -1)]), number(7, 4)]);
    let nodes = GetClusterNodes::decode_response(Body(node.into())).unwrap();
    assert_eq!((nodes[0].id.to_string(), nodes[0].stock), ("gone:0".into(), true));
}
