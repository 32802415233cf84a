//! Containers that are borrowed from other subclusters, and lent to them.

use creel_daemon::Page;

use crate::lifecycle::LoanCensus;

pub(super) fn describe(
    page: &mut Page,
    LoanCensus { borrowed, lent, guests, tallies }: &LoanCensus,
) {
    page.gauges(
        "creel_borrowed_containers",
        "Containers that this subcluster's apps hold in another.",
        ["lender"],
        borrowed.iter().map(|(lender, count)| ([lender], *count as f64)),
    );
    let fates = tallies.iter().flat_map(|(lender, tally)| {
        [("granted", tally.granted), ("surplus", tally.surplus), ("lost", tally.lost)]
            .map(|(event, count)| ([lender.as_str(), event], count as f64))
    });
    page.counters(
        "creel_borrowed_containers_total",
        "Borrowed containers that were granted, given back unseen, or lost with their lender.",
        ["lender", "event"],
        fates,
    );
    page.gauge("creel_guest_apps", "Other subclusters' apps that borrow here.", *guests as f64);
    page.gauges(
        "creel_lent_containers",
        "Containers that another subcluster's apps hold in this one.",
        ["home"],
        lent.iter().map(|(home, (count, _))| ([home], *count as f64)),
    );
    page.gauges(
        "creel_lent_memory_bytes",
        "The memory of those containers.",
        ["home"],
        lent.iter().map(|(home, (_, used))| ([home], used.memory_bytes())),
    );
}
