use std::path::Path;

use super::{CHECKOUT, plugin};
use crate::harness::{Run, Sandbox, assert_mentions, heavy_turn};

#[test]
fn the_python_example_is_well_typed_and_passes_its_cases() {
    let (sandbox, _turn) = (Sandbox::new(), heavy_turn());
    let checkout = Path::new(CHECKOUT);
    let tool = |name| sandbox.command(checkout.join(".tools/bin").join(name));
    let example = checkout.join("plugins/examples/python");
    sandbox.command("cp").arg("-R").arg(example.join(".")).arg(".").run().success();
    let componentize = |args: &[&str]| {
        let mut command = tool("componentize-py");
        command.arg("-d").arg(checkout.join("wit/v1"));
        command
            .args(["-d", "wit", "-w", "example:office-hours/office-hours"])
            .args(args)
            .run()
            .success();
    };

    componentize(&["bindings", "bindings"]);
    let strict = ["--strict", "--follow-imports=silent", "office_hours.py"];
    tool("mypy").env("MYPYPATH", "bindings").args(strict).run().success();

    componentize(&["componentize", "--stub-wasi", "office_hours", "-o", "office_hours.wasm"]);
    let tested = plugin(&sandbox, &["test", ".", "--component", "office_hours.wasm"]);
    assert_mentions!(tested.success(), "3 of 3 cases passed");
}
