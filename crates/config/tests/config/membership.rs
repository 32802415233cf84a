use std::time::Duration;

use creel_config::{Config, Exclusion, HostLists, Membership};

const LISTED: Option<Exclusion> = Some(Exclusion::Excluded(None));

fn lists(included: &str, excluded: &str) -> anyhow::Result<HostLists> {
    let folder = tempfile::tempdir().unwrap();
    let [include_file, exclude_file] = [("in", included), ("out", excluded)].map(|(name, text)| {
        std::fs::write(folder.path().join(name), text).unwrap();
        Some(folder.path().join(name))
    });
    Membership { include_file, exclude_file, ..Membership::default() }.read()
}

fn verdict(lists: &HostLists, node: &str) -> Option<Exclusion> {
    lists.exclusion(&node.parse().unwrap())
}

#[test]
fn a_plain_list_reads_the_same_however_it_was_saved() {
    for text in ["a\nb\n", "\u{feff}A \r\n\r\n\tb", "a\r# c\rb", "# c is well\na b # c\n", "a, b#c"]
    {
        let lists = lists("", text).unwrap();
        let verdicts = ["a:1", "B:1", "c:1"].map(|node| verdict(&lists, node));
        assert_eq!(verdicts, [LISTED, LISTED, None], "{text:?}");
    }
}

#[test]
fn the_exclude_list_wins_and_an_include_list_shuts_out_the_rest() {
    let lists = lists("a b", "b a:2").unwrap();
    let verdicts = ["a:1", "a:2", "b:1", "c:1"].map(|node| verdict(&lists, node));
    assert_eq!(verdicts, [None, LISTED, LISTED, Some(Exclusion::NotIncluded)]);
}

#[test]
fn a_node_is_also_known_by_its_address() {
    assert_eq!(verdict(&lists("", "127.0.0.1").unwrap(), "localhost:1"), LISTED);
}

#[test]
fn xml_gives_hosts_their_own_timeouts() {
    let text = "<hosts><host><name>a</name></host>
        <host><name>b, c</name><timeout> 90 </timeout></host>
        <rack><host><timeout>-1</timeout><name>d</name></host></rack></hosts>";
    let lists = lists("", text).unwrap();
    let within = |timeout| Some(Exclusion::Excluded(Some(timeout)));
    let [brief, endless] = [Duration::from_secs(90), Duration::MAX].map(within);
    let verdicts = ["a:1", "b:1", "c:1", "d:1"].map(|node| verdict(&lists, node));
    assert_eq!(verdicts, [LISTED, brief, brief, endless]);
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    for (text, cause) in [
        ("a\nnode*", "out:2: \"node*\" is not a host"),
        ("<hosts>\n<host>a</host></hosts>", "out:2: <host> holds text"),
        ("<hosts><Host>\n<name>a</name></Host></hosts>", "out:2: <name> holds text"),
        ("<hosts>\n<host><timeout>1</timeout></host></hosts>", "out:2: <host> has no <name>"),
        ("<host><name>a</name>\n<timout>1</timout></host>", "out:2: <timout> is out of place"),
        ("<host><name>a</name>\n<timeout>1h</timeout></host>", "out:2: the timeout \"1h\""),
        ("<hosts>\n<host>", "not well-formed"),
    ] {
        let error = lists("", text).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_site_names_the_files_and_a_missing_one_passes_only_at_start_up() {
    let folder = tempfile::tempdir().unwrap();
    let site = folder.path().join("yarn-site.xml");
    let properties =
        [("nodes.exclude-path", "out"), ("nodemanager-graceful-decommission-timeout-secs", "-1")];
    let properties = properties.map(|(name, value)| {
        format!(
            "<property><name>yarn.resourcemanager.{name}</name><value>{value}</value></property>"
        )
    });
    std::fs::write(&site, format!("<configuration>{}</configuration>", properties.concat()))
        .unwrap();
    let Config { membership, warnings, .. } = Config::load(&site).unwrap();
    assert_eq!((membership.decommission_timeout, warnings), (Duration::MAX, vec![]));
    assert!(membership.read().unwrap_err().to_string().contains("cannot be read"));
    assert!(membership.read_what_exists().unwrap().1[0].contains("no such list"));

    std::fs::write(folder.path().join("out"), "a").unwrap();
    assert_eq!(verdict(&membership.read().unwrap(), "a:1"), LISTED);
}
