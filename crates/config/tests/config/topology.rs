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

    let topology = Topology { table: Some(table), script: Some(script) };
    let racks = ["localhost", "127.0.0.2", "127.0.0.3"]
        .map(|host| topology.rack_of(host).unwrap().unwrap());
    assert_eq!(racks, ["/by-address", "/second", "/of/127.0.0.3"]);
    let error = format!("{:#}", topology.rack_of("127.0.0.4").unwrap_err());
    assert!(
        error.contains("rack.sh gave no rack for 127.0.0.4: it printed \"oops\\n\""),
        "{error}"
    );
    assert_eq!(Topology { script: None, ..topology }.rack_of("127.0.0.4").unwrap(), None);
}
