//! What holds for any queues, loads and rules.

use creel_division::{Site, Waiter, choose_moves, divide};
use creel_model::{Parts, Resource};
use creel_queues::QueueConfig;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{gib, queues, site};

const LEAVES: [&str; 4] = ["root.a", "root.b", "root.c.x", "root.c.y"];
const PATHS: [&str; 5] = ["root.a", "root.b", "root.c", "root.c.x", "root.c.y"];
const RESOURCES: [&str; 2] = [Resource::MEMORY, Resource::VCORES];

fn any_queues() -> impl Strategy<Value = QueueConfig> {
    (any::<bool>(), vec((1..10_u64, 20..150_u64), PATHS.len())).prop_map(|(is_fair, terms)| {
        let table = |(path, (weight, maximum)): (&&str, (u64, u64))| {
            let share = match is_fair {
                true => {
                    format!("weight = {weight}\nminimum = {{ memory = '{weight}GiB', vcores = 1 }}")
                }
                false => format!("capacity = '{weight}w'"),
            };
            format!("[queues.{path}]\n{share}\nmaximum = '{}%'\n", maximum.min(100))
        };
        let tables: String = PATHS.iter().zip(terms).map(table).collect();
        let scheduler = if is_fair { "fair" } else { "capacity" };
        queues(&format!("[queues]\nscheduler = '{scheduler}'\n{tables}"))
    })
}

/// Each leaf uses up to a quarter of a site, or nothing in a federation that is just starting.
fn federation(has_rules: bool, has_use: bool) -> impl Strategy<Value = (QueueConfig, Vec<Site>)> {
    let demand = prop_oneof![Just((0, 0)), (0..=25_u64, 0..300_u64)];
    let barred = proptest::sample::subsequence(PATHS.to_vec(), 0..=2 * usize::from(has_rules));
    let sites = vec((50..400_u64, vec(demand, LEAVES.len()), barred), 1..6);
    (any_queues(), sites).prop_map(move |(config, sites)| {
        let sites = sites.into_iter().map(|(size, demand, barred)| {
            let demand = LEAVES.into_iter().zip(demand).map(|(leaf, (percent, pending))| {
                let used = size * percent / 100 * u64::from(has_use);
                (leaf, used, used + pending)
            });
            let barred = barred.into_iter().map(String::from).collect();
            Site { barred, ..site(&config, size, &demand.collect::<Vec<_>>()) }
        });
        let sites = sites.collect();
        (config, sites)
    })
}

fn is_barred(site: &Site, path: &str) -> bool {
    site.barred.iter().any(|barred| path.starts_with(barred))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    /// Rounding down may cost one unit in each site.
    #[test]
    fn guarantees_and_maxima_add_up((config, sites) in federation(false, false)) {
        let parts = divide(&config, &sites);
        for (path, name) in PATHS.into_iter().flat_map(|path| RESOURCES.map(|name| (path, name))) {
            let global = &parts[0][path].global;
            let here = || parts.iter().map(|parts| &parts[path].here);
            let maximum: u64 = here().map(|it| it.maximum.get(name)).sum();
            let guaranteed: u64 = here().map(|it| it.guaranteed.get(name)).sum();
            let whole_guarantee = global.guaranteed.get(name).min(global.maximum.get(name));
            for (sum, whole) in [(maximum, global.maximum.get(name)), (guaranteed, whole_guarantee)] {
                prop_assert!(sum <= whole && whole - sum <= sites.len() as u64, "{path} {name}: {sum} of {whole}");
            }
        }
    }

    #[test]
    fn no_site_is_promised_more_than_it_has((config, sites) in federation(true, true)) {
        for (site, parts) in sites.iter().zip(divide(&config, &sites)) {
            for siblings in [&LEAVES[..], &PATHS[..3]] {
                let mut promised = Resource::default();
                siblings.iter().for_each(|path| promised += &parts[*path].here.guaranteed);
                prop_assert!(promised.fits_in(&site.load.capacity), "{parts:#?}");
            }
            for (path, part) in &parts {
                let parent = path.rsplit_once('.').map_or("root", |(parent, _)| parent);
                prop_assert!(part.here.guaranteed.fits_in(&part.here.maximum));
                prop_assert!(part.here.maximum.fits_in(&parts[parent].here.maximum));
                prop_assert!(part.weight_factor.is_normal());
            }
        }
    }

    #[test]
    fn no_queue_can_grow_past_its_global_maximum((config, sites) in federation(true, true)) {
        let parts = divide(&config, &sites);
        for path in PATHS {
            let used = |site: &Site| site.load.queues[path].used.memory_mb;
            let reach = |(site, parts): (&Site, &Parts)| used(site).max(parts[path].here.maximum.memory_mb);
            let maximum = parts[0][path].global.maximum.memory_mb;
            let parent = path.rsplit_once('.').unwrap().0;
            // Otherwise it is its parent's maximum that holds it.
            if maximum < parts[0][parent].global.maximum.memory_mb {
                let bound = maximum.max(sites.iter().map(used).sum());
                prop_assert!(sites.iter().zip(&parts).map(reach).sum::<u64>() <= bound, "{path}");
            }
        }
    }

    #[test]
    fn parts_obey_the_rules((config, sites) in federation(true, true)) {
        for (site, parts) in sites.iter().zip(divide(&config, &sites)) {
            for path in PATHS.into_iter().filter(|path| is_barred(site, path)) {
                prop_assert_eq!(&parts[path].here.guaranteed, &gib(0));
                if site.load.queues[path].used == gib(0) {
                    prop_assert_eq!(&parts[path].here.maximum, &gib(0));
                }
            }
        }
    }

    #[test]
    fn apps_move_only_to_where_their_queue_may_run_and_does_not_wait(
        (config, sites) in federation(true, true),
        is_global: bool,
    ) {
        let master = gib(1);
        let places = (0..sites.len()).flat_map(|site| LEAVES.map(|queue| (site, queue)));
        let waiters: Vec<_> = places.map(|(site, queue)| Waiter { site, queue, master: &master }).collect();
        for chosen in choose_moves(&sites, is_global.then_some(&config), &waiters, |it| it.waiter % 3 > 0) {
            let (waiter, target) = (&waiters[chosen.waiter], &sites[chosen.to]);
            let queue = &target.load.queues[waiter.queue];
            prop_assert!(chosen.waiter % 3 > 0 && chosen.to != waiter.site);
            prop_assert!(!is_barred(target, waiter.queue) && queue.wanted == queue.used);
        }
    }
}
