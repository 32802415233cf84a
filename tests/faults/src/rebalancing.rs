//! Waiting apps that must stay where they are, though another subcluster has room.

use creel_api::views::Service;
use creel_model::{Ask, Resource, Submission};
use creel_protocol::calls::SubmitApplication;
use tokio::time::sleep;

use crate::client::submission;
use crate::script::{SECOND, app, in_east, start, until};
use crate::world::World;

const SETTINGS: &str = r#"
    federation.rebalance-after = "1s"
    queues.root.default = { am-share = "100%" }
    queues.root.gpu = { default-label = "gpu", label-capacity.gpu = "100%" }
"#;

#[test]
fn an_app_waits_on_in_a_drained_subcluster_or_for_its_queues_label() {
    World::script(async |world| {
        let (daemons, routers) = start(world, SETTINGS).await;
        let operator = daemons.operator().unwrap();
        let (labelled, plain) = (app(3), app(4));
        world.story().scripted.extend([app(1), app(2)]);
        let master_asks = vec![Ask::anywhere(Resource::new(8192, 1), 1)];
        let hog = |sequence| Submission { master_asks: master_asks.clone(), ..in_east(sequence) };
        let for_gpus = Submission { queue: "gpu".into(), ..submission(labelled) };
        for submission in [hog(1), hog(2), for_gpus, submission(plain)] {
            routers.call::<SubmitApplication>(submission).await.unwrap();
        }

        operator.set_service("east", Service::Drained).await.unwrap();
        sleep(4 * SECOND).await;
        assert_eq!(operator.rebalanced(), 0);

        operator.set_service("east", Service::Serving).await.unwrap();
        until(async || world.story().last_attempt(plain) == Some((1, "west"))).await;
        sleep(4 * SECOND).await;
        assert_eq!(operator.rebalanced(), 1);
    });
}
