use std::fs;
use std::os::unix::fs::PermissionsExt;

use creel_config::Topology;
use tempfile::TempDir;

#[test]
fn the_table_answers_first_and_the_script_for_the_rest() {
    let folder = TempDir::new().unwrap();
    let (table, script) = (folder.path().join("racks"), folder.path().join("rack.sh"));
    fs::write(&table, "# racks\r\n127.0.0.1\t/by-address\r\n\r\n127.0.0.2 /second\r\n").unwrap();
    fs::write(&script, "#!/bin/sh\ncase $1 in *.3) echo \"/of/$1\";; *) echo oops;; esac").unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();

    let mut topology = Topology::default();
    (topology.table, topology.script) = (Some(table), Some(script));
    let racks = ["localhost", "127.0.0.2", "127.0.0.3"]
        .map(|host| topology.rack_of(host).unwrap().unwrap());
    assert_eq!(racks, ["/by-address", "/second", "/of/127.0.0.3"]);
    let error = format!("{:#}", topology.rack_of("127.0.0.4").unwrap_err());
    assert!(
        error.contains("rack.sh gave no rack for 127.0.0.4: it printed \"oops\\n\""),
        "{error}"
    );
    topology.script = None;
    assert_eq!(topology.rack_of("127.0.0.4").unwrap(), None);
}

#[test]
fn an_edit_of_the_table_counts_at_once_and_its_last_fitting_line_wins() {
    let folder = TempDir::new().unwrap();
    let (mut topology, table) = (Topology::default(), folder.path().join("racks"));
    topology.table = Some(table.clone());
    for (text, rack) in [
        ("\u{feff}localhost /first", "/first"),
        ("localhost /first\n127.0.0.1 /second\nlocalhost", "/second"),
        ("127.0.0.1 /first\nlocalhost /second\nlocalhost /third", "/third"),
    ] {
        fs::write(&table, text).unwrap();
        assert_eq!(topology.rack_of("localhost").unwrap().as_deref(), Some(rack));
    }
    fs::remove_file(&table).unwrap();
    assert!(topology.rack_of("localhost").is_err());
}
