"""When each alert must fire, and when it must stay quiet.

Values are a minute apart, in promtool's notation: `0x5 1+2x3` is six zeros, then 1, 3, 5 and 7.
"""

from dataclasses import dataclass, field

Labels = dict[str, str]


@dataclass(frozen=True)
class Scene:
    story: str
    minutes: int
    series: dict[str, str]
    # What the one alert says at the end. `None` if no alert may fire at any time.
    summary: str | None = None
    labels: Labels = field(default_factory=dict)


EAST = {"subcluster": "east"}
ETL = EAST | {"queue": "root.etl"}
ROUTER = {"role": "router", "instance": "r1:8088"}
MANAGER = EAST | {"role": "manager", "instance": "m1:8088"}
STANDBY = MANAGER | {"instance": "m2:8088"}
JOB = {"job": "creel"}
GIB = 1 << 30


def of(daemon: Labels, metric: str, **more: str) -> str:
    pairs = ", ".join(f'{name}="{value}"' for name, value in (JOB | daemon | more).items())
    return f"{metric}{{{pairs}}}"


def of_east(metric: str, **more: str) -> str:
    """As a router reports it."""
    return of(ROUTER | EAST, metric, **more)


def spare(used: int, free_elsewhere: int) -> dict[str, str]:
    return {
        of_east("creel_subcluster_used_memory_bytes"): f"{used * GIB}x40",
        of_east("creel_subcluster_spare_memory_bytes"): f"{free_elsewhere * GIB}x40",
    }


def etl(reason: str, launched: str) -> dict[str, str]:
    return {
        of(MANAGER, "creel_queue_pending_apps", queue="root.etl", reason=reason): "3x20",
        of(MANAGER, "creel_queue_apps_launched_total", queue="root.etl"): launched,
    }


def commits(within_100ms: int) -> dict[str, str]:
    """100 a minute, of which the rest take between 1 and 2.5 s."""
    buckets = {"0.1": within_100ms, "1": within_100ms, "2.5": 100, "+Inf": 100}
    metric = "creel_store_duration_seconds_bucket"
    return {
        of(MANAGER, metric, operation="commit", le=le): f"0+{n}x20" for le, n in buckets.items()
    }


def submissions(made: str, refused: str) -> dict[str, str]:
    return {
        of(ROUTER, "creel_rpc_duration_seconds_count", method="submitApplication"): made,
        of(ROUTER, "creel_rpc_errors_total", method="submitApplication"): refused,
    }


def nodes(**counts: int) -> dict[str, str]:
    return {of(MANAGER, "creel_nodes", state=state): f"{n}x10" for state, n in counts.items()}


ROUTER_UP, MANAGER_UP, STANDBY_UP = (of(it, "up") for it in (ROUTER, MANAGER, STANDBY))
OTHER_ROUTER = ROUTER | {"instance": "r2:8088"}
ELECTED, OTHER_ELECTED = (of(it, "creel_router_reconciler") for it in (ROUTER, OTHER_ROUTER))
LEADS, STANDBY_LEADS = (of(it, "creel_manager_active") for it in (MANAGER, STANDBY))
TERM, STANDBY_TERM = (of(it, "creel_manager_term") for it in (MANAGER, STANDBY))
LISTED = of_east("creel_subcluster_managers")
LOST, STALLED = (of_east("creel_subcluster_state", state=it) for it in ("LOST", "STALLED"))
UNREACHABLE = of_east("creel_subcluster_state", state="UNREACHABLE")
EPOCH = of_east("creel_subcluster_lease_epoch")
LEASED = of(MANAGER, "creel_lease_held")
MOVES = of_east("creel_failover_moves_total")
DIVISION_AGE = 'creel_subcluster_division_age_seconds{subcluster="east"}'
HELD = of(ROUTER, "creel_failover_held")
PENDING = of_east("creel_subcluster_pending_apps")
SCHEDULING, FINISHING, RUNNING = (
    of(MANAGER, "creel_app_stage_age_seconds", stage=it)
    for it in ("scheduling", "finishing", "running")
)
RUN_TIME = of(MANAGER, "creel_queue_running_app_age_seconds", queue="root.etl")
BREAKER = of(MANAGER, "creel_breaker_open", limit="active-apps")
EVENT_AGE = of(MANAGER, "creel_event_backlog_age_seconds", queue="cluster")
KILL_AGE = of(ROUTER, "creel_event_backlog_age_seconds", queue="kills")
EVENTS = of(MANAGER, "creel_event_backlog", queue="cluster")
STORE_BYTES = of(ROUTER, "creel_store_bytes")
STORE_ERRORS = of(ROUTER, "creel_store_errors_total", operation="commit")
ROLLBACKS = of(ROUTER, "creel_plugin_rollbacks_total", kind="routing")
FAULT = {"kind": "admission", "fault": "timeout"}
FAULTS = of(ROUTER, "creel_plugin_faults_total", **FAULT)

NO_ROUTER = "No router answers, so no app can be submitted or launched."
NO_LEADER = "No manager leads east."

# fmt: off
SCENES = {
    "CreelRouterDown": [
        Scene("it dies", 5, {ROUTER_UP: "1 0x5"}, "Router r1:8088 does not answer.", JOB | ROUTER),
        Scene("it restarts", 5, {ROUTER_UP: "1 0 1x4"}),
        Scene("another job's router dies", 5, {of(ROUTER, "up", job="network"): "0x5"}),
    ],
    "CreelNoRouter": [
        Scene("the only one dies", 5, {ROUTER_UP: "1 0x5"}, NO_ROUTER),
        Scene("none was ever discovered", 5, {}, NO_ROUTER),
        Scene("one of two dies", 5, {ROUTER_UP: "0x5", of(OTHER_ROUTER, "up"): "1x5"}),
    ],
    "CreelNoReconciler": [
        Scene("the store is away", 5, {ELECTED: "1 0x5", OTHER_ELECTED: "0x5"},
              "No router is elected, so nothing would fail over."),
        Scene("another takes over", 5, {ELECTED: "1 0x5", OTHER_ELECTED: "0 0 1x4"}),
    ],
    "CreelManagerDown": [
        Scene("a standby dies", 5, {MANAGER_UP: "1x5", STANDBY_UP: "1 0x5"},
              "Manager m2:8088 of east does not answer.", JOB | STANDBY),
        Scene("it restarts", 5, {MANAGER_UP: "1 0 1x4"}),
    ],
    "CreelManagerMissing": [
        Scene("a standby never started", 15, {LISTED: "2x15", MANAGER_UP: "1x15"},
              "No router has ever reached 1 of the managers listed for east.", EAST),
        Scene("neither did", 15, {LISTED: "2x15"},
              "No router has ever reached 2 of the managers listed for east.", EAST),
        Scene("one is known, and down", 15, {LISTED: "2x15", MANAGER_UP: "1x15", STANDBY_UP: "0x15"}),
    ],
    "CreelNoLeader": [
        Scene("both stand by", 5, {LEADS: "1 0x5", STANDBY_LEADS: "0x5"}, NO_LEADER, EAST),
        Scene("the only one dies", 5, {LEADS: "1 stale", MANAGER_UP: "1 0x5"}, NO_LEADER, EAST),
        Scene("a standby takes over", 5, {LEADS: "1 stale", STANDBY_LEADS: "0 0 1x4"}),
        Scene("only Prometheus cannot reach it", 5,
              {MANAGER_UP: "0x5", of_east("creel_subcluster_up"): "1x5"}),
    ],
    "CreelLeaderFlapping": [
        Scene("two take turns", 5, {TERM: "7 stale 9 stale", STANDBY_TERM: "_ 8 stale 10x3"},
              "The lead of east was taken 3 times in 15 minutes.", EAST),
        Scene("a rolling upgrade", 20, {TERM: "7 stale 9x18", STANDBY_TERM: "_ 8 stale"}),
    ],
    "CreelSubclusterLost": [
        Scene("its lease is revoked", 2, {LOST: "0 1 1"},
              "Subcluster east is lost: its lease is revoked.", EAST),
        Scene("one router cannot reach it", 5, {LOST: "0x5", UNREACHABLE: "1x5"}),
    ],
    "CreelSubclusterFlapping": [
        Scene("it returns twice", 40, {EPOCH: "4x5 5x20 6x20"},
              "Subcluster east was lost and came back 2 times in an hour.", EAST),
        Scene("the second time is hours later", 150, {EPOCH: "4x5 5x120 6x30"}),
    ],
    "CreelSubclusterStalled": [
        Scene("its store hangs", 5, {STALLED: "0 1x5"},
              "The manager of east answers, but its scheduler or store has stopped.", EAST),
        Scene("it pauses", 5, {STALLED: "0 1 0x4"}),
    ],
    "CreelNoLease": [
        Scene("it cannot reach a router", 5, {LEASED: "1 0x5"},
              "The manager of east holds no lease, so it launches nothing.", EAST),
        Scene("it has just started", 5, {LEASED: "0 1x5"}),
    ],
    "CreelFailoverUnderWay": [
        Scene("apps move", 10, {MOVES: "0+8x10"},
              "Apps are moving away from east: about 40 in 5 minutes.", EAST),
        Scene("some moved long ago, and the router restarts", 10, {MOVES: "40x5 0x5"}),
    ],
    "CreelFailoverHeld": [
        Scene("it is forgotten", 250, {HELD: "1x250"}, "Failover has been held for 4 hours."),
        Scene("maintenance takes an hour", 250, {HELD: "1x60 0x190"}),
    ],
    "CreelGlobalQueuesStale": [
        Scene("its queue file differs", 10, {DIVISION_AGE: "0+60x10"},
              "Subcluster east is not getting its parts of the global queues.", EAST),
        Scene("a refresh takes two minutes", 10, {DIVISION_AGE: "1 60 120 1x7"}),
    ],
    "CreelTooLittleSpareCapacity": [
        Scene("the others are nearly full", 40, spare(used=100, free_elsewhere=40),
              "If east were lost, the others would be 60GiB short of memory for its apps.", EAST),
        Scene("it would just fit", 40, spare(used=100, free_elsewhere=100)),
    ],
    "CreelPendingAppsGrowing": [
        Scene("they pile up", 30, {PENDING: "0+4x30"},
              "Pending apps are piling up in east: 60 more than 15 minutes ago.", EAST),
        Scene("a burst clears", 30, {PENDING: "0x10 500-100x5 0x15"}),
        Scene("a long line keeps its length", 30, {PENDING: "800x30"}),
    ],
    "CreelQueueBlocked": [
        Scene("nothing launches", 20, etl("queue-am-limit", launched="9x20"),
              "Queue root.etl in east launches no app, while 3 wait.", ETL),
        Scene("its line moves", 20, etl("queue-am-limit", launched="9+1x20")),
        Scene("its apps have their containers", 20, etl("starting", launched="9x20")),
    ],
    "CreelAppWaitsLong": [
        Scene("others keep overtaking it", 5, {SCHEDULING: "7200x5"},
              "An app in east has waited 2h 0m 0s for its ApplicationMaster.", EAST),
        Scene("a line takes minutes", 5, {SCHEDULING: "600x5"}),
    ],
    "CreelAppsStuck": [
        Scene("a master never exits", 8, {FINISHING: "0+60x8"},
              "An app in east has been finishing for 8m 0s.", EAST | {"stage": "finishing"}),
        Scene("apps run long and exit soon", 20, {RUNNING: "0+60x20", FINISHING: "20x20"}),
    ],
    "CreelSlowApps": [
        Scene("one runs for over a day", 5, {RUN_TIME: "90000x5"},
              "An app of queue root.etl in east has run for 1d 1h 0m 0s.", ETL),
        Scene("one runs all night", 5, {RUN_TIME: "40000+60x5"}),
    ],
    "CreelBreakerOpen": [
        Scene("it closes only for moments", 12, {BREAKER: "0 1 1 1 0 1 1 1 0 1 1 1 0"},
              "Subcluster east refuses new apps, at limits.active-apps.",
              EAST | {"limit": "active-apps"}),
        Scene("it opens for a moment", 12, {BREAKER: "0x5 1 0x6"}),
    ],
    "CreelSubmissionsRefused": [
        Scene("a routing policy allows no subcluster", 15, submissions("0+3x15", "0+3x15"),
              "Routers refuse nearly every submission."),
        Scene("one in three names a wrong queue", 15, submissions("0+3x15", "0+1x15")),
        Scene("someone tries twice at night", 15, submissions("0 2x15", "0 2x15")),
    ],
    "CreelEventBacklog": [
        Scene("the scheduler falls behind", 5, {EVENT_AGE: "0 30x5"},
              "Events wait 30s in the cluster queue of manager m1:8088.",
              MANAGER | {"queue": "cluster"}),
        Scene("it catches up", 5, {EVENT_AGE: "0 30 0x4"}),
        Scene("a kill waits for a lost subcluster", 5, {KILL_AGE: "600x5"}),
    ],
    "CreelEventBacklogDeep": [
        Scene("it stays deep", 10, {EVENTS: "20000x10"},
              "20000 events wait in the cluster queue of manager m1:8088.",
              MANAGER | {"queue": "cluster"}),
        Scene("every node registers after a restart", 10, {EVENTS: "10000 6000 40x8"}),
    ],
    "CreelStoreLarge": [
        Scene("it outgrows the limit", 20, {STORE_BYTES: f"{3 * GIB}x20"},
              "The store of router r1:8088 holds 3GiB.", ROUTER),
        Scene("it is half of that", 20, {STORE_BYTES: f"{GIB}x20"}),
    ],
    "CreelStoreSlow": [
        Scene("one commit in ten is slow", 20, commits(within_100ms=90),
              "The slowest 1% of the commits of manager m1:8088 take 2.35s or more.", MANAGER),
        Scene("all are quick", 20, commits(within_100ms=100)),
    ],
    "CreelStoreFailing": [
        Scene("its disk is full", 10, {STORE_ERRORS: "0+5x10"},
              "Calls from router r1:8088 to its store keep failing.", ROUTER),
        Scene("ZooKeeper elects a leader", 10, {STORE_ERRORS: "0 0 30x8"}),
    ],
    "CreelPluginRolledBack": [
        Scene("a release breaks", 10, {ROLLBACKS: "0x5 1x5"},
              "Creel rolled back a release of its routing plugin.", {"kind": "routing"}),
        Scene("one broke long ago", 10, {ROLLBACKS: "1x10"}),
    ],
    "CreelPluginFaulting": [
        Scene("it keeps timing out", 15, {FAULTS: "0+2x15"},
              "Calls to the admission plugin keep failing with timeout.", FAULT),
        Scene("it times out once", 15, {FAULTS: "0 1x14"}),
    ],
    "CreelNodesLost": [
        Scene("a rack goes", 10, nodes(RUNNING=360, LOST=40, DECOMMISSIONED=600),
              "10% of the nodes of east are lost.", EAST),
        Scene("a few of thousands go", 10, nodes(RUNNING=4000, LOST=12)),
    ],
    "CreelNodesUnhealthy": [
        Scene("disks fill", 10, nodes(RUNNING=3, UNHEALTHY=1),
              "25% of the nodes of east are unhealthy.", EAST),
        Scene("a few of thousands are ill", 10, nodes(RUNNING=4000, UNHEALTHY=12)),
    ],
}
# fmt: on
