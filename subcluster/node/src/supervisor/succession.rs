//! Upgrading a supervisor without ending its containers.
//!
//! One of an earlier version is retired: its folder is renamed, which makes room for a new one.
//! It gets no more launches, and is told to exit once it holds nothing.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io};

use tokio::sync::mpsc::{self, Receiver, Sender};

use super::link::{Link, MAX_UNREAD_REPORTS, MAX_UNSENT_ORDERS};
use super::wire::{Order, Report, VERSION};
use crate::folders::Folders;

pub(super) fn retired_folder(folders: &Folders) -> PathBuf {
    folders.supervisor().with_extension("retired")
}

/// The supervisor holds its folder open, so it does not notice.
pub(super) fn retire(folders: &Folders) -> io::Result<()> {
    let mode = fs::metadata(folders.supervisor())?.permissions();
    fs::rename(folders.supervisor(), retired_folder(folders))?;
    fs::create_dir(folders.supervisor())?;
    fs::set_permissions(folders.supervisor(), mode)
}

/// One link that stands for both. It closes if either is lost.
pub(super) fn join(current: Link, retired: Link) -> Link {
    let containers = [&current.containers[..], &retired.containers].concat();
    let (orders, unsent) = mpsc::channel(MAX_UNSENT_ORDERS);
    let (heard, reports) = mpsc::channel(MAX_UNREAD_REPORTS);
    tokio::spawn(relay(current, retired, unsent, heard));
    Link { containers, orders, reports, version: VERSION }
}

async fn relay(
    mut current: Link,
    mut retired: Link,
    mut orders: Receiver<Order>,
    reports: Sender<Report>,
) -> Option<()> {
    let mut held: BTreeSet<_> = retired.containers.iter().map(|status| status.id).collect();
    let mut is_needed = true;
    loop {
        if is_needed && held.is_empty() {
            retired.orders.send(Order::Exit).await.ok();
            is_needed = false;
        }
        tokio::select! {
            order = orders.recv() => {
                let order = order?;
                let concerns_retired = match &order {
                    Order::Stop(stop) => held.contains(&stop.verdict.id),
                    Order::Forget(id) => held.remove(id),
                    Order::Lease(_) | Order::Exit => is_needed,
                    Order::Signal(id, _) | Order::Resize(id, _) => {
                        retired.version > 1 && held.contains(id)
                    }
                    Order::Loan(id, _) => retired.version > 2 && held.contains(id),
                    Order::Launch(_) => false,
                };
                if concerns_retired {
                    retired.orders.send(order.clone()).await.ok()?;
                }
                current.orders.send(order).await.ok()?;
            }
            report = current.reports.recv() => reports.send(report?).await.ok()?,
            report = retired.reports.recv(), if is_needed => reports.send(report?).await.ok()?,
        }
    }
}
