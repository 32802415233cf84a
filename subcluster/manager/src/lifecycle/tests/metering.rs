use super::*;

impl Rig {
    /// The node says that a container has used this many MiB, and a tenth as many millicores,
    /// for `seconds`.
    pub(super) fn measure(&mut self, id: ContainerId, memory_mb: u64, seconds: u64) {
        let peak = Utilisation { memory_mb, millicores: memory_mb / 10 };
        let (memory_mb_millis, cpu_millis) =
            (memory_mb * seconds * 1000, peak.millicores * seconds);
        let consumed = vec![(id, Consumption { memory_mb_millis, cpu_millis, peak })];
        self.manager.meter(&node(), NodeUsage { containers: peak, machine: peak, consumed });
        self.manager.publisher.app_changed(id.app());
        self.settle();
    }

    fn measured(&self) -> [u64; 5] {
        let usage = &self.report().usage;
        [
            usage.measured_memory_mb_seconds,
            usage.measured_cpu_millis,
            usage.peak_memory_mb,
            usage.peak_millicores,
            usage.granted_containers,
        ]
    }
}

#[test]
fn measurements_count_once_through_repeats_and_restarts_and_outlive_the_app() {
    let mut rig = Rig::new("");
    let (attempt, master) = rig.running_app(|_| ());
    rig.measure(master, 500, 2);
    assert_eq!(rig.measured(), [1000, 100, 500, 50, 1]);
    assert_eq!(rig.node_report().utilisation.memory_mb, 500);

    let task = rig.running_task(attempt);
    for seconds in [1, 3, 3] {
        rig.measure(task, 200, seconds);
    }
    // An end is saved only if the app has not been for a while.
    rig.now.0 += 30_000;
    rig.exit(task, ExitStatus::SUCCESS);
    let expected = [1600, 160, 200, 20, 2];
    assert_eq!((rig.measured(), &rig.report().usage.largest_container), (expected, &GIB));

    rig.restart();
    rig.register_node(Resource::new(8192, 8));
    rig.measure(task, 200, 3);
    rig.measure(master, 500, 2);
    assert_eq!(rig.measured(), expected);

    rig.exit(master, ExitStatus::ABORTED);
    rig.manager.kill_app(app(1), String::new(), rig.now);
    rig.settle();
    rig.restart();
    assert_eq!(rig.measured()[..4], expected[..4]);
}
