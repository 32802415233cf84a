//! Answers `getQueueInfo` from flat reports.

use creel_model::{AppReport, QueueReport};
use creel_protocol::{QueueInfo, QueueQuery};

/// By path, with or without `root.`, or by a short name that only one queue has.
pub fn find_queue<'a>(queues: &'a [QueueReport], name: &str) -> Option<&'a QueueReport> {
    let by_path =
        |queue: &&QueueReport| queue.path == name || queue.path.strip_prefix("root.") == Some(name);
    let mut namesakes = queues.iter().filter(|queue| queue.path.rsplit('.').next() == Some(name));
    queues.iter().find(by_path).or_else(|| namesakes.next().filter(|_| namesakes.next().is_none()))
}

/// `apps` are listed under the queue that was asked for, if it holds them.
pub fn queue_info(
    queues: &[QueueReport],
    mut apps: Vec<AppReport>,
    query: &QueueQuery,
) -> Option<QueueInfo> {
    let queue = find_queue(queues, &query.name)?;
    let depth = match (query.children, query.recursive) {
        (false, _) => 0,
        (true, false) => 1,
        (true, true) => usize::MAX,
    };
    let below = format!("{}.", queue.path);
    apps.retain(|app| {
        query.apps
            && !app.state.is_final()
            && (app.queue == queue.path || app.queue.starts_with(&below))
    });
    Some(QueueInfo { apps, ..subtree(queues, queue, depth) })
}

fn subtree(queues: &[QueueReport], queue: &QueueReport, depth: usize) -> QueueInfo {
    let is_child = |other: &&QueueReport| {
        other.path.rsplit_once('.').is_some_and(|(parent, _)| parent == queue.path)
    };
    let children = match depth {
        0 => Vec::new(),
        _ if queue.leaf => Vec::new(),
        _ => {
            queues.iter().filter(is_child).map(|child| subtree(queues, child, depth - 1)).collect()
        }
    };
    QueueInfo { report: queue.clone(), children, apps: Vec::new() }
}
