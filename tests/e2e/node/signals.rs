use creel_model::{ContainerId, ExitStatus, SignalCommand};

use super::Node;
use crate::harness::{is_alive, is_named, wait_until};

/// Its child has no handlers, and does not ignore SIGQUIT as a shell's background jobs do.
const LISTENER: &str = r#"
    trap 'echo dump' QUIT; trap 'exit 3' TERM
    env --default-signal bash -c 'echo $$; exec sleep 600' &
    while :; do wait; done
"#;

fn send(node: &Node, id: ContainerId, command: SignalCommand) {
    node.manager.state().orders.containers_to_signal.push((id, command));
}

#[test]
fn a_thread_dump_harms_nothing_and_a_shutdown_keeps_the_commands_exit_code() {
    let node = Node::start();
    let [(first, [child]), (second, [_])] = [(); 2].map(|()| node.launch_for_pids(LISTENER));
    wait_until("the child to run", || is_named(child, "sleep"));
    send(&node, first, SignalCommand::ThreadDump);
    wait_until("the dump", || node.log(first, "stdout").contains("dump"));
    send(&node, second, SignalCommand::Forceful);
    assert_eq!((node.end_of(second).exit, is_alive(child)), (ExitStatus(137), true));
    send(&node, first, SignalCommand::Graceful);
    assert_eq!(node.end_of(first).exit, ExitStatus(3));
}
