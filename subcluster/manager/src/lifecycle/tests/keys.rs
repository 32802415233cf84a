use creel_protocol::{ContainerTokenId, NodeTokenId};

use super::*;

const HOURLY: &str = "tokens.roll-interval = '1h'\n[manager]\nnode-expiry = '9h'\nmaster-expiry = '9d'\ngrant-expiry = '9h'";
const HOUR: Duration = Duration::from_hours(1);

/// The keys that a stock NodeManager holds: the last two of each kind.
struct StockNode([Vec<MasterKey>; 2]);

impl StockNode {
    fn join(rig: &mut Rig) -> Self {
        let welcome = rig.register_node(NODE_SIZE);
        Self([welcome.container_key, welcome.node_key].map(Vec::from_iter))
    }

    fn beat(&mut self, rig: &mut Rig, after: Duration) {
        rig.now = rig.now + after;
        rig.settle();
        let [container_key_id, node_key_id] = self.0.each_ref().map(|keys| Some(keys.last()?.id));
        let beat = Heartbeat { container_key_id, node_key_id, ..rig.next_beat(rig.beat, true) };
        let reply = rig.manager.heartbeat(beat, rig.now);
        rig.beat = reply.response_id;
        for (keys, new) in self.0.iter_mut().zip([reply.container_key, reply.node_key]) {
            keys.extend(new);
            keys.drain(..keys.len().saturating_sub(2));
        }
    }

    /// Long enough for a roll to be offered, taken and made, if nothing holds it up.
    fn pass_an_hour(&mut self, rig: &mut Rig) {
        [HOUR, MINUTE, MINUTE].into_iter().for_each(|span| self.beat(rig, span));
    }

    fn accepts(&self, NodeToken { token, .. }: &NodeToken) -> bool {
        NodeTokenId::recognise(&token.identifier, &self.0[1])
            .is_ok_and(|(_, password)| password == token.password)
    }
}

fn key_id(rig: &Rig) -> i32 {
    rig.manager.incarnation.keys.id()
}

#[test]
fn a_master_always_has_tokens_that_a_stock_node_accepts() {
    let mut rig = Rig::new(HOURLY);
    let (mut node, (attempt, _)) = (StockNode::join(&mut rig), rig.running_app(|_| ()));
    let first = rig.allocate(attempt, 0, 1).unwrap();
    rig.run(first.granted[0].id);
    let mut token = first.node_tokens[0].clone();
    for roll in 1..=4 {
        node.pass_an_hour(&mut rig);
        assert_eq!(key_id(&rig), roll + 1);
        assert!(node.accepts(&token));
        let mut reply = rig.allocate(attempt, roll, 0).unwrap();
        assert!(reply.master_token.is_some());
        token = reply.node_tokens.remove(0);
        assert!(node.accepts(&token));
    }
    assert!(!node.accepts(&first.node_tokens[0]));
    let quiet = rig.allocate(attempt, 5, 0).unwrap();
    assert_eq!((quiet.master_token, quiet.node_tokens), (None, vec![]));
}

#[test]
fn new_keys_sign_nothing_until_every_node_has_them() {
    let mut rig = Rig::new(HOURLY);
    let mut node = StockNode::join(&mut rig);
    [HOUR, HOUR].into_iter().for_each(|span| rig.wait(span));
    assert_eq!(key_id(&rig), 1);
    node.pass_an_hour(&mut rig);
    assert_eq!(key_id(&rig), 2);

    let stored = rig.store.read::<Incarnation>(Incarnation::NAME).now_or_never().unwrap();
    let Incarnation { keys, previous_keys, .. } = stored.unwrap().unwrap();
    let welcome = rig.register_node(NODE_SIZE);
    assert_eq!(welcome.node_key, Some(keys.node_key));
    assert_eq!(welcome.previous_container_key, Some(previous_keys.unwrap().container_key));
}

#[test]
fn a_key_outlasts_its_unused_grants_and_the_masters_that_have_nothing_newer() {
    let mut rig = Rig::new(HOURLY);
    let (mut node, (attempt, _)) = (StockNode::join(&mut rig), rig.running_app(|_| ()));
    let granted = rig.allocate(attempt, 0, 1).unwrap().granted.remove(0);
    node.pass_an_hour(&mut rig);
    rig.allocate(attempt, 1, 0).unwrap();
    node.pass_an_hour(&mut rig);
    assert!(ContainerTokenId::verify(&granted.token.unwrap(), &node.0[0]).is_ok());

    rig.run(granted.id);
    (0..3).for_each(|_| node.pass_an_hour(&mut rig));
    assert_eq!(key_id(&rig), 3);
}

#[test]
fn a_master_gets_a_new_token_each_day_however_seldom_the_other_keys_roll() {
    let mut rig = Rig::new(&HOURLY.replace("1h", "30d").replace("9h", "9d"));
    let (attempt, _) = rig.running_app(|_| ());
    let first = rig.allocate(attempt, 0, 0).unwrap().master_token.unwrap();
    rig.wait(24 * HOUR);
    assert_ne!(rig.allocate(attempt, 1, 0).unwrap().master_token.unwrap(), first);
}

#[test]
fn keys_stored_before_they_rolled_still_load() {
    let key = r#"{"id": 1, "bytes": "AQI="}"#;
    let old =
        format!(r#"{{"restarts": 3, "started": 9, "container_key": {key}, "node_key": {key}}}"#);
    assert_eq!(*serde_json::from_str::<Incarnation>(&old).unwrap().keys.node_key.bytes, [1, 2]);
}

#[test]
fn an_ended_apps_tokens_are_in_use_while_a_node_has_its_logs_to_upload() {
    let mut rig = Rig::new("");
    let (attempt, master) = rig.running_app(|_| ());
    let minutes_unused =
        |rig: &Rig| rig.manager.tokens_unused_for(app(1), rig.now).map(|span| span.as_secs() / 60);
    rig.wait(MINUTE);
    assert_eq!(minutes_unused(&rig), Some(0));
    rig.finish(attempt).unwrap();
    rig.exit(master, ExitStatus(0));
    rig.wait(2 * MINUTE);
    assert_eq!(minutes_unused(&rig), Some(2));
    let beat = Heartbeat { keep_alive: vec![app(1)], ..rig.next_beat(rig.beat, true) };
    rig.manager.heartbeat(beat, rig.now);
    assert_eq!(minutes_unused(&rig), Some(0));
}
