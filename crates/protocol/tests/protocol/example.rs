//! Random domain values, within the ranges that Java's types hold.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::time::Duration;

use creel_model::*;
use creel_protocol::*;
use rand::RngExt;
use rand::rngs::StdRng;

const LIMITS: [Option<Duration>; 3] = [None, Some(Duration::ZERO), Some(Duration::from_hours(1))];

pub trait Example {
    fn example(rng: &mut StdRng) -> Self;
}

fn any<T: Example>(rng: &mut StdRng) -> T {
    T::example(rng)
}

fn pick<T: Clone>(rng: &mut StdRng, choices: &[T]) -> T {
    choices[rng.random_range(0..choices.len())].clone()
}

fn few<T: Example, C: FromIterator<T>>(rng: &mut StdRng) -> C {
    (0..rng.random_range(0..3)).map(|_| any(rng)).collect()
}

macro_rules! examples {
    (|$rng:ident| $($(for<$($generic:ident $(: $bound:ident)?),+>)? [$type:ty] => $make:expr;)+) => {$(
        impl$(<$($generic: Example $(+ $bound)?),+>)? Example for $type {
            fn example($rng: &mut StdRng) -> Self {
                $make
            }
        }
    )+};
}

/// Every field is listed, so a new one cannot be left off the wire unnoticed.
macro_rules! records {
    (|$rng:ident| $($type:ident { $($field:ident $(: $make:expr)?),+ })+) => {
        examples!(|$rng| $([$type] => $type { $($field: records!(@ $rng $($make)?)),+ };)+);
    };
    (@ $rng:ident) => { any($rng) };
    (@ $rng:ident $make:expr) => { $make };
}

impl Example for () {
    fn example(_: &mut StdRng) {}
}

examples! { |rng|
    [bool] => rng.random();
    [i32] => pick(rng, &[0, 1, -1, 77, i32::MIN, i32::MAX]);
    [i64] => pick(rng, &[0, 1, -1, 77, i64::MIN, i64::MAX]);
    [u16] => pick(rng, &[0, 8041, u16::MAX]);
    [u32] => rng.random_range(0..=i32::MAX as u32);
    [u64] => rng.random_range(0..=i64::MAX as u64);
    [usize] => rng.random_range(0..1000);
    [f32] => rng.random();
    [f64] => rng.random();
    [String] => format!("é{}", rng.random::<u16>());
    [Arc<str>] => any::<String>(rng).into();
    [Blob] => rng.random::<[u8; 9]>().to_vec().into();
    [Time] => Time(rng.random_range(1..1 << 47));
    [Duration] => Duration::from_secs(rng.random_range(1..1 << 40));
    [RangeInclusive<Time>] => any(rng)..=any(rng);
    [ExitStatus] => ExitStatus(any(rng));
    [Resource] => Resource::new(any(rng), any::<u32>(rng).into()).with(&any::<String>(rng), pick(rng, &[0, 3]));
    [Location] => Location::named(pick(rng, &["*", "/rack", "host"]).into());
    [AppState] => pick(rng, AppState::ALL);
    [AttemptState] => pick(rng, AttemptState::ALL);
    [ContainerState] => pick(rng, ContainerState::ALL);
    [FinalStatus] => pick(rng, FinalStatus::ALL);
    [NodeState] => pick(rng, NodeState::ALL);
    [QueueState] => pick(rng, QueueState::ALL);
    [ResourceKind] => pick(rng, ResourceKind::ALL);
    [Visibility] => pick(rng, Visibility::ALL);
    [NodeAction] => pick(rng, &[NodeAction::Normal, NodeAction::Resync, NodeAction::Shutdown]);
    [Decommission] => {
        let timeout = pick(rng, &[LIMITS[0], LIMITS[1], LIMITS[2], Some(Duration::MAX)]);
        pick(rng, &[Decommission::AtOnce, Decommission::Graceful(timeout)])
    };
    [SignalCommand] => pick(rng, &[SignalCommand::ThreadDump, SignalCommand::Graceful, SignalCommand::Forceful]);
    [UpdateKind] => pick(rng, &[UpdateKind::Increase, UpdateKind::Decrease, UpdateKind::Promote, UpdateKind::Demote]);
    [ErrorKind] => {
        use ErrorKind::*;
        pick(rng, &[
            Unavailable, Refused, AccessDenied, InvalidToken, AppNotFound, AttemptNotFound, ContainerNotFound,
            MasterNotRegistered, InvalidMasterRequest, InvalidResourceRequest, Unsupported,
        ])
    };
    [Submission] => {
        let unmanaged = any(rng);
        let anywhere = Ask { priority: 0, count: 1, location: Location::Any, ..any(rng) };
        let on_rack = Ask { location: Location::Rack("/rack".into()), ..anywhere.clone() };
        Submission {
            id: any(rng), name: any(rng), app_type: any(rng), queue: any(rng), priority: any(rng),
            tags: any(rng), master_launch: any(rng), max_attempts: any(rng), label: any(rng),
            failure_validity: any(rng), keep_containers: any(rng), lifetime: any(rng), unmanaged,
            passed_on: any::<Option<Blob>>(rng).map(|blob| Box::new(PassedOn {
                token_settings: Some(blob), log_aggregation: any(rng), scheduling_properties: any(rng),
            })),
            keep_tokens: any(rng),
            master_asks: if unmanaged { vec![] } else { vec![on_rack, anywhere] },
        }
    };
    for<T> [Option<T>] => rng.random::<bool>().then(|| any(rng));
    for<A, B> [(A, B)] => (any(rng), any(rng));
    for<T> [Vec<T>] => few(rng);
    for<T: Ord> [BTreeSet<T>] => few(rng);
    for<K: Ord, V> [BTreeMap<K, V>] => few(rng);
}

records! { |rng|
    AppId { cluster_timestamp, sequence }
    AttemptId { app, number }
    ContainerId { attempt, id: rng.random() }
    NodeId { host, port }
    YarnError { kind, message }
    Token { identifier, password, kind, service }
    MasterKey { id, bytes }
    NodeToken { node, token }
    NodeTokenId { attempt, node, user }
    ContainerTokenId {
        container, node, user, size, expires, manager_identifier, priority, request_id, created, version,
        label, is_master, fenced, borrowed
    }

    Ask { priority, request_id, location, size, count, relax_locality, label }
    Container { id, node, node_http, size, priority, request_id, version, token }
    UpdateRequest { container, version, kind, size }
    UpdatedContainer { kind, container }
    UpdateError { request, reason, current_version }
    ContainerStatus { id, state, exit, diagnostics }
    ResourceUrl { scheme, user_info, host, port, path }
    LocalResource { url, size, timestamp, kind, visibility, pattern }
    LaunchContext { resources, credentials, service_data, environment, commands, view_acl, modify_acl }
    StartContainer { token, launch }
    Started { services, succeeded, failed }
    Outcomes { succeeded, failed }
    Statuses { found, failed }

    NewApp { id, maximum_allocation }
    Kill { app, diagnostics }
    AppFilter { states, app_types, users, queues, tags, name, submitted, finished, limit, own }
    Preemptions { masters, tasks, size }
    MasterPlace { container, node, node_http, size, granted }
    QueueTotals {
        apps_submitted, apps_launched, apps_completed, apps_failed, apps_killed, containers_allocated,
        containers_released, containers_preempted, memory_mb_preempted, vcores_preempted
    }
    AppUsage {
        containers, used, reserved_containers, reserved, memory_mb_seconds, vcore_seconds,
        preempted_memory_mb_seconds, preempted_vcore_seconds, measured_memory_mb_seconds,
        measured_cpu_millis, peak_memory_mb, peak_millicores, largest_container, granted_containers,
        pending, preemptions
    }
    AppReport {
        id, name, app_type, user, queue, priority, tags, state, final_status, diagnostics, progress,
        submitted, launched, finished, expires, attempt, unmanaged, master_host, master_port,
        tracking_url, tracking_link, label, master_label, usage, master_token, client_token, master_place
    }
    AttemptReport {
        id, state, master_container, master_host, master_port, tracking_url, tracking_link,
        diagnostics, started, finished, master_place
    }
    ContainerReport { id, node, node_http, size, priority, state, exit, diagnostics, log_url, created, finished }
    NodeReport {
        id, http, rack, label, state, capacity, used, containers, health_report, health_checked,
        version, stock, utilisation, machine_utilisation, decommission_timeout: pick(rng, &LIMITS)
    }
    NewSize { capacity, fit_within: pick(rng, &LIMITS) }
    Relabelling { labels, known_nodes_only }
    Utilisation { memory_mb: any::<u32>(rng).into(), millicores: rng.random_range(0..4_000_000) }
    Consumption { memory_mb_millis, cpu_millis, peak }
    NodeUsage { containers, machine, consumed }
    ClusterMetrics { active, unhealthy, decommissioning, decommissioned, lost, rebooted, shutdown }
    QueueQuery { name, apps, children, recursive }
    QueueInfo { report, totals, apps, children: Vec::from_iter(any::<Option<_>>(rng)) }
    QueueReport {
        path, leaf, state, guaranteed_share, maximum_share, weight, guaranteed, maximum,
        maximum_allocation, used, reserved, pending, containers, reserved_containers,
        pending_containers, running_apps, pending_apps, active_users, labels, default_label, preemptable
    }

    MasterRegistration { host, rpc_port: pick(rng, &[-1, 0, 4040]), tracking_url }
    MasterWelcome {
        maximum_allocation, queue, counts_vcores, resource_names, view_acl, modify_acl,
        inherited_containers, node_tokens, client_key
    }
    Allocate { response_id, progress, asks, releases, updates, blacklist_additions, blacklist_removals, tracking_url }
    Allocation {
        response_id, granted, completed, node_tokens, headroom, cluster_nodes, updated_nodes,
        app_priority, preempting, updated, update_errors, master_token
    }
    MasterExit { final_status, diagnostics, tracking_url }

    RecoveredContainer { status, size, priority, request_id, created, version }
    NodeRegistration { node, http_port, capacity, version, stock, label, rack, containers, apps }
    NodeWelcome {
        action, diagnostics, container_key, node_key, previous_container_key, previous_node_key,
        manager_identifier, version
    }
    NodeHealth { healthy, report, checked }
    Heartbeat { node, response_id, containers, health, usage, container_key_id, node_key_id, keep_alive }
    HeartbeatReply {
        response_id, action, diagnostics, container_key, node_key, containers_to_stop,
        containers_to_forget, containers_to_signal, containers_to_update, moved, lease, loans, ended_apps, next_heartbeat
    }
}
