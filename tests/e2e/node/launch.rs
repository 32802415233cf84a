use creel_model::LaunchContext;

use super::{APP, Node, USER, command};
use crate::harness::assert_mentions;

fn with_environment(line: &str, variables: &[(&str, &str)]) -> LaunchContext {
    let environment = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    LaunchContext { environment: environment.collect(), ..command(line) }
}

#[test]
fn the_environment_is_expanded_as_in_yarn() {
    let node = Node::start();
    let variables =
        [("A", "{{Z}}<CPS>$PWD/lib"), ("Z", "<LOG_DIR>"), ("USER", "root"), ("PATH", "/x:$PATH")];
    let id = node.end_of(node.launch(with_environment("env", &variables))).id;
    let (data, printed) = (node.data.display(), node.log(id, "stdout"));
    for line in [
        format!("A={data}/logs/{APP}/{id}:{data}/apps/{APP}/{id}/lib"),
        format!("PATH=/x:{}", std::env::var("PATH").unwrap()),
        format!("USER={USER}"),
        format!("CONTAINER_ID={id}"),
        format!("NM_PORT={}", node.id.port),
        format!("LOCAL_DIRS={data}/apps/{APP}"),
        format!("HADOOP_TOKEN_FILE_LOCATION={data}/apps/{APP}/{id}/container_tokens"),
    ] {
        assert!(printed.lines().any(|printed| printed == line), "no {line} in:\n{printed}");
    }
    assert!(!printed.contains("CREEL_TEST_SANDBOX"), "the node's own variables leak:\n{printed}");
}

#[test]
fn a_command_passes_through_two_rounds_of_shell() {
    let as_spark_quotes_it = r#"printf %s 'a \"b\" \$HOME '\''c'\'' \\x' 1> <LOG_DIR>/stdout"#;
    assert_eq!(Node::start().output_of(command(as_spark_quotes_it)), r#"a "b" $HOME 'c' \x"#);
}

#[test]
fn a_container_finds_java_creel_and_its_files_and_has_no_signal_blocked() {
    let line = "test -x {{JAVA_HOME}}/bin/java -a -d tmp && head -c4 container_tokens && \
                $CREEL_BIN --version && grep SigBlk /proc/self/status";
    let printed = Node::start().output_of(command(line));
    assert_mentions!(printed, "HDTScreel ", "SigBlk:\t0000000000000000");
}

#[test]
fn a_data_folder_may_have_any_name() {
    let node = Node::with(&format!("my data, $5 \"é\"/{}", "long".repeat(50)), "");
    let line = "cd $LOCAL_DIRS && ls -d $PWD/tmp | wc -l > <LOG_DIR>/stdout";
    assert_eq!(node.output_of(command(line)), "1\n");
}

#[test]
fn failures_name_their_cause() {
    let node = Node::start();
    let failure = |line| node.failure_of(command(line));
    assert_mentions!(failure("no-such-program"), "127", "Install", "no-such-program: command not");
    assert_mentions!(failure("/etc/passwd"), "126", "executable", "Permission denied");
    assert_mentions!(failure("echo 'unclosed"), "unexpected EOF");
    assert_mentions!(failure("kill -KILL $JVM_PID"), "137", "SIGKILL");
    assert_mentions!(failure("kill -RTMIN $JVM_PID"), "code 162");

    let noisy = failure("(seq 100000; echo last words) > <LOG_DIR>/AppMaster.stderr; exit 3");
    assert_mentions!(noisy, "code 3", "AppMaster.stderr", "100000\nlast words");
    assert!(noisy.len() < 5000);

    assert_mentions!(node.failure_of(LaunchContext::default()), "no command");
    assert_mentions!(node.failure_of(with_environment("true", &[("a.b", "")])), "a.b", "letters");
}

#[test]
fn an_auxiliary_service_is_refused_by_name() {
    let node = Node::start();
    let service_data = [("spark_shuffle".into(), Default::default())].into();
    let launch = LaunchContext { service_data, ..command("true") };
    let refusal = node.try_start(APP, node.sign(&node.grant(APP)), launch).unwrap_err();
    assert_mentions!(refusal, "no auxiliary service", "spark_shuffle");
}
