//! What must hold for any input to the parsers that Creel wrote.
//!
//! The tests here try seeded changes to each target's examples. `tests/fuzz` runs the same targets
//! under libFuzzer.

mod messages;
mod texts;
mod tokens;

use creel_protocol::fuzzing;

pub struct Target {
    pub name: &'static str,
    /// Panics if the input shows a fault.
    pub check: fn(&[u8]),
    /// Well-formed inputs to start from.
    pub examples: fn() -> Vec<Vec<u8>>,
}

pub const TARGETS: [Target; 6] = [
    Target { name: "frames", check: fuzzing::frames, examples: fuzzing::frame_examples },
    Target { name: "sasl", check: fuzzing::sasl, examples: fuzzing::sasl_examples },
    Target { name: "messages", check: messages::check, examples: messages::examples },
    Target { name: "tokens", check: tokens::check, examples: tokens::examples },
    Target { name: "resources", check: texts::resources, examples: texts::resource_examples },
    Target { name: "names", check: texts::names, examples: texts::name_examples },
];

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::{RngSeed, TestRunner};

    use super::*;

    #[test]
    fn every_target_holds_for_its_examples_and_for_changes_to_them() {
        for Target { name, check, examples } in TARGETS {
            let examples = examples();
            examples.iter().for_each(|example| check(example));
            let edit = (any::<Index>(), 0..3usize, prop::collection::vec(any::<u8>(), 0..3));
            let inputs = (prop::sample::select(examples), prop::collection::vec(edit, 1..4));
            let config = ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() };
            let outcome = TestRunner::new(config).run(&inputs, |(mut input, edits)| {
                for (place, cut, new) in edits {
                    let start = place.index(input.len() + 1);
                    input.splice(start..input.len().min(start + cut), new);
                }
                check(&input);
                Ok(())
            });
            outcome.unwrap_or_else(|failure| panic!("{name}: {failure}"));
        }
    }

    #[test]
    fn the_script_runs_every_target() {
        let names = TARGETS.map(|target| target.name).join(" ");
        assert!(include_str!("../../fuzz/run").contains(&format!("=({names})")));
    }
}
