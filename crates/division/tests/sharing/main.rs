//! Queues and loads in, parts and moves out.

mod examples;
mod moves;
mod properties;

use creel_division::Site;
use creel_model::{Load, QueueLoad, Resource};
use creel_queues::QueueConfig;

fn queues(toml: &str) -> QueueConfig {
    creel_queues::load_text(toml, None).unwrap().config
}

/// With a vcore for each gibibyte.
fn gib(amount: u64) -> Resource {
    Resource::new(amount * 1024, amount)
}

/// `demand` gives what some leaves use and want, in gibibytes. Their containers take one each.
fn site(config: &QueueConfig, size: u64, demand: &[(&str, u64, u64)]) -> Site {
    let describe = |queue: &creel_queues::Queue| {
        let mut load = QueueLoad {
            maximum: gib(size),
            largest_container: gib(size),
            leaf: queue.leaf,
            creates_queues: queue.auto_creation.is_some(),
            ..QueueLoad::default()
        };
        let below = format!("{}.", queue.path);
        for (_, used, wanted) in
            demand.iter().filter(|it| it.0 == queue.path || it.0.starts_with(&below))
        {
            load.used += &gib(*used);
            load.wanted += &gib(*wanted);
            load.apps += u32::from(*wanted > 0);
        }
        load.next_container = gib((load.wanted != load.used).into());
        (queue.path.clone(), load)
    };
    let queues = config.queues().map(describe).collect();
    let load = Load { capacity: gib(size), counts_vcores: true, queues };
    Site { load, barred: Default::default(), takes_new_apps: true }
}
