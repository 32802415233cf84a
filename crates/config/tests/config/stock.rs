use creel_config::Config;

fn load(text: &str) -> anyhow::Result<Config> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("creel.toml");
    std::fs::write(&path, text).unwrap();
    Config::load(&path)
}

const PAIR: &str = "[subclusters.old]\nkind = 'hadoop'\nmanagers = ['a:8032', '[::1]:8032']\n";

#[test]
fn masters_call_port_8030_unless_told_otherwise() {
    let schedulers = |text: &str| load(text).unwrap().subclusters["old"].scheduler_addresses();
    assert_eq!(schedulers(PAIR), ["a:8030", "[::1]:8030"]);
    assert_eq!(schedulers(&format!("{PAIR}schedulers = ['a:1', 'b:2']")), ["a:1", "b:2"]);
}

#[test]
fn a_mistake_about_a_stock_member_is_refused_with_its_fix() {
    for (text, fix) in [
        ("subclusters.old.kind = 'yarn'", "`hadoop`"),
        ("subclusters.old.kind = 'hadoop'", "add `managers"),
        ("subclusters.old.user = 'yarn'", "add `kind = \"hadoop\"`"),
        (&format!("{PAIR}schedulers = ['a:8030']"), "2 `managers` and 1 `schedulers`"),
        (&format!("{PAIR}user = 'yarn'\nprincipal = 'yarn/_HOST'"), "drop `user`"),
        (&format!("{PAIR}user = ' '"), "fill it in"),
        ("failover.queues.root = { mode = 'never', overlap = true }", "needs `mode = \"restart\"`"),
    ] {
        let refusal = format!("{:#}", load(text).unwrap_err());
        assert!(refusal.contains(fix), "{text}: {refusal}");
    }
}
