//! Each reason for a wait, and that the fix it suggests works.

use creel_model::{AppId, Ask, Resource};
use creel_scheduler::Decision;

use crate::lab::{
    Lab, app, assert_mentions, at, capacity_xml, gang, gb, labelled, managed, node_id,
};

/// Checks the explanation, applies `fix`, and sees the app get more.
#[track_caller]
fn mended_by(
    lab: &mut Lab,
    app: AppId,
    reason: &str,
    mentions: &[&str],
    fix: impl FnOnce(&mut Lab),
) {
    let (why, [before]) = (lab.why(app), lab.held([app]));
    assert_eq!(why.reason, reason, "{}", why.message);
    assert_mentions(&why.message, mentions);
    fix(lab);
    lab.settle();
    assert!(lab.held([app])[0] > before, "{} Then: {}", why.message, lab.why(app).message);
}

/// Writes the suggested value into the configuration.
#[track_caller]
fn mended_as_advised(lab: &mut Lab, app: AppId, reason: &str, mentions: &[&str]) {
    let why = lab.why(app);
    mended_by(lab, app, reason, mentions, |lab| {
        let line = format!("{} = {}", why.setting.unwrap(), why.suggested_value.unwrap());
        lab.refresh(line.strip_prefix("queues.").unwrap());
        lab.wait(120);
    });
}

#[test]
fn an_app_that_waits_for_nothing_has_no_explanation() {
    let mut lab = Lab::new("").nodes(1, 4);
    let id = lab.run(managed("u", "default", gb(1)), 1, gb(1));
    assert_eq!(lab.scheduler.why(id, lab.now), None);
    lab.try_asks(id, &[Ask::anywhere(gb(1), 1)]).unwrap();
    mended_by(&mut lab, id, "next-in-line", &["1GiB"], |_| ());
}

#[test]
fn no_nodes() {
    let mut lab = Lab::new("shared-labels = ['gpu']");
    let id = lab.submit(managed("u", "default", Resource::new(1408, 1)));
    mended_by(&mut lab, id, "no-nodes", &["has no nodes", "1408MiB"], |lab| {
        lab.add_node(Resource::new(8192, 8))
    });

    lab.scheduler.set_node_usable(&node_id(0), false, lab.now);
    lab.ask(id, &[Ask::anywhere(gb(1), 1)]);
    mended_by(&mut lab, id, "no-nodes", &["unhealthy"], |lab| lab.add_node(gb(2)));

    lab.ask(id, &[labelled("gpu", 1)]);
    mended_by(&mut lab, id, "no-nodes", &["no nodes labelled gpu"], |lab| {
        lab.try_node(gb(2), "/r", Some("gpu")).unwrap();
    });
}

#[test]
fn too_large_for_any_node() {
    let mut lab = Lab::new("").nodes(1, 2);
    lab.add_node(Resource::new(8192, 1));
    let id = lab.run(app("u", "default"), 1, Resource::new(4096, 4));
    mended_by(&mut lab, id, "too-large", &["could ever hold", "4GiB, 4 vcores"], |lab| {
        lab.add_node(Resource::new(4096, 4))
    });
}

#[test]
fn running_apps_of_the_queue_or_the_user() {
    for (limit, reason) in [
        ("root.a.max-running-apps = 1", "queue-running-apps"),
        ("root.a = {}\nmax-running-apps-per-user = 1", "user-running-apps"),
    ] {
        for lab in [Lab::capacity(limit), Lab::fair(limit)] {
            let mut lab = lab.nodes(1, 8);
            let [first, _, third] = [(); 3].map(|()| lab.submit(managed("ann", "a", gb(1))));
            mended_as_advised(&mut lab, third, reason, &["1 of 1", &format!("{first} of ann")]);
        }
    }
}

#[test]
fn am_limit_of_the_queue() {
    let settings = "root.a.am-share = 0.1\nallocation-step.memory = '512MiB'";
    for lab in [Lab::capacity(settings), Lab::fair(settings)] {
        let mut lab = lab.nodes(1, 30);
        let first = lab.submit(managed("u0", "a", Resource::new(1536, 1)));
        let second = lab.submit(managed("u1", "a", gb(2)));
        mended_as_advised(
            &mut lab,
            second,
            "queue-am-limit",
            &["3GiB", "2GiB", "1536MiB", &first.to_string()],
        );
    }
}

#[test]
fn a_master_over_the_am_limit_starts_once_no_other_runs() {
    let mut lab = Lab::capacity("root.a.am-share = 0.1").nodes(1, 10);
    let [first, second] = [(); 2].map(|()| lab.submit(managed("u", "a", gb(4))));
    mended_by(&mut lab, second, "queue-am-limit", &[], |lab| lab.finish(first));
}

#[test]
fn am_limit_of_the_user() {
    let mut lab = Lab::capacity("root.a = { am-share = 0.1, user-limit-factor = 1 }\nroot.b = {}")
        .nodes(1, 40);
    let [_, second] = [(); 2].map(|()| lab.submit(managed("ann", "a", gb(2))));
    mended_as_advised(&mut lab, second, "user-am-limit", &["ann's AM limit", "is 2GiB"]);
}

#[test]
fn user_limit_share_and_weight() {
    let mut lab = Lab::capacity("root.a.user-limit-factor = 1\nroot.b = {}").nodes(1, 20);
    let id = lab.run(app("ann", "a"), 99, gb(1));
    mended_as_advised(&mut lab, id, "user-limit", &["ann holds 11GiB", "limit of 10GiB"]);

    let mut lab = Lab::capacity("root.a.minimum-user-limit-percent = 25").nodes(1, 20);
    let idle = lab.submit(app("bob", "a"));
    lab.ask(idle, &[Ask { relax_locality: false, ..Ask::anywhere(gb(1), 1) }]);
    let id = lab.run(app("ann", "a"), 99, gb(1));
    mended_as_advised(&mut lab, id, "user-share", &["2 users", "user ann with 6GiB"]);

    let mut lab = Lab::capacity("root.a.user-weights.ann = 0.5").nodes(1, 20);
    let id = lab.run(app("ann", "a"), 99, gb(1));
    mended_as_advised(&mut lab, id, "user-weight", &["weight is 0.5"]);
}

#[test]
fn maximum_of_the_queue_or_an_ancestor() {
    for maximum in ["'40%'", "{ memory = '4GiB', vcores = 40 }"] {
        let settings =
            format!("root.p = {{ maximum = {maximum}, a = {{}}, b = {{}} }}\nroot.q = {{}}");
        for lab in [Lab::capacity(&settings), Lab::fair(&settings)] {
            let mut lab = lab.nodes(1, 10);
            lab.run(app("u", "root.p.a"), 3, gb(1));
            let id = lab.submit(managed("u", "root.p.b", gb(2)));
            mended_as_advised(
                &mut lab,
                id,
                "queue-maximum",
                &["Queue root.p uses", "4GiB", "queue root.p.a with"],
            );
        }
    }
}

#[test]
fn advice_is_spelt_as_a_hadoop_file_spells_it() {
    let file = |maximum: &str| {
        capacity_xml(&format!(
            "root.queues=a,b root.a.capacity=20 root.b.capacity=80 root.a.user-limit-factor=9 root.a.maximum-capacity={maximum}"
        ))
    };
    let mut lab = Lab::with(file("30")).nodes(1, 10);
    let id = lab.run(app("u", "a"), 9, gb(1));
    let value = lab.why(id).suggested_value.unwrap();
    let advice = "set yarn.scheduler.capacity.root.a.maximum-capacity to 40.";
    mended_by(&mut lab, id, "queue-maximum", &[advice], |lab| {
        lab.scheduler.set_queues(file(&value), lab.now).unwrap()
    });
}

#[test]
fn cluster_full() {
    let mut lab = Lab::capacity("").nodes(1, 4);
    lab.run(app("bob", "default"), 4, gb(1));
    let id = lab.submit(managed("ann", "default", gb(1)));
    mended_by(
        &mut lab,
        id,
        "cluster-full",
        &["4GiB of 4GiB", "user bob with 4GiB", "add nodes"],
        |lab| lab.add_node(gb(1)),
    );

    let queues = "root.a = {}\nroot.b = {}";
    let timed = format!("{queues}\nfair-share-timeout = '5s'");
    for lab in [
        Lab::capacity(queues),
        Lab::fair(&timed),
        Lab::fair(&format!("{queues}\npreemption = true")),
    ] {
        let mut lab = lab.nodes(1, 4);
        lab.run(app("bob", "b"), 4, gb(1));
        let id = lab.submit(managed("ann", "a", gb(1)));
        mended_as_advised(
            &mut lab,
            id,
            "cluster-full",
            &["queue root.b with", "root.a is below its"],
        );
    }
}

#[test]
fn held_for_another() {
    let mut lab = Lab::capacity("").nodes(1, 4);
    lab.run(app("u", "default"), 2, gb(1));
    let large = lab.run(app("bob", "default"), 1, gb(4));
    let id = lab.run(app("ann", "default"), 1, gb(1));
    mended_by(
        &mut lab,
        id,
        "held-for-another",
        &[&format!("{large} of bob"), "4GiB", "priority"],
        |lab| {
            lab.scheduler.set_priority(id, 1, lab.now).unwrap();
        },
    );
}

#[test]
fn blacklisted() {
    let mut lab = Lab::capacity("").nodes(1, 4);
    let id = lab.submit(app("u", "default"));
    lab.blacklist(id, &["host0"], &[]);
    lab.ask(id, &[Ask::anywhere(gb(1), 1)]);
    mended_by(&mut lab, id, "blacklisted", &["host0", "add a node"], |lab| lab.add_node(gb(1)));
}

#[test]
fn strict_locality_and_the_wait_for_it() {
    let mut lab = Lab::capacity("").nodes(1, 4);
    let id = lab.submit(app("u", "default"));
    lab.ask(id, &[at("faraway", 1), Ask { relax_locality: false, ..Ask::anywhere(gb(1), 1) }]);
    mended_by(&mut lab, id, "strict-locality", &["faraway", "relax"], |lab| {
        lab.ask(id, &[Ask::anywhere(gb(1), 1)]);
        mended_by(lab, id, "locality-wait", &["1000 ms", "faraway"], |lab| lab.wait(1));
    });
}

#[test]
fn gang_too_large_for_the_cluster_or_a_limit() {
    let mut lab = Lab::capacity("").nodes(2, 4);
    let id = lab.submit(gang(managed("u", "default", gb(1))));
    lab.ask(id, &[Ask::anywhere(gb(2), 4)]);
    mended_by(&mut lab, id, "gang-too-large", &["gang of 4", "only 3 would fit"], |lab| {
        lab.add_node(gb(2))
    });

    for (limit, reason) in
        [("maximum = '50%'", "queue-maximum"), ("user-limit-factor = 1", "user-limit")]
    {
        let mut lab = Lab::capacity(&format!("root.a.{limit}\nroot.b = {{}}")).nodes(1, 10);
        let id = lab.run(gang(app("u", "a")), 8, gb(1));
        mended_as_advised(&mut lab, id, reason, &["gang of 8"]);
    }
}

#[test]
fn gang_giving_way() {
    let mut lab = Lab::capacity("").nodes(1, 4);
    let apps = [(); 2].map(|()| lab.submit(gang(managed("u", "default", gb(1)))));
    apps.into_iter().for_each(|id| lab.try_asks(id, &[Ask::anywhere(gb(1), 3)]).unwrap());
    let mut decisions = Vec::new();
    lab.scheduler.schedule(lab.now, 100, &mut decisions);
    let [Decision::Preempt(master)] = decisions[..] else { panic!("{decisions:?}") };
    lab.release(master);
    lab.scheduler.start_attempt(apps[1].attempt(2), lab.now);
    mended_by(&mut lab, apps[1], "gang-giving-way", &[&apps[0].to_string()], |lab| {
        lab.finish(apps[0])
    });
}
