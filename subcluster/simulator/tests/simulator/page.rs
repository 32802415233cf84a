//! The HTML page.

use creel_simulator::page;

use crate::Trial;

#[test]
fn the_page_charts_each_queue_and_keeps_names_as_text() {
    let trial = Trial::scenario(
        r#"nodes = [{ memory = "4GiB", vcores = 4 }]
        apps = [
            { name = "<script>alert(1)</script>", queue = "a", containers = 2, duration = "512ms" },
            { queue = "b", containers = 1, duration = "256ms" },
        ]"#,
    );
    let html = page("<b>", &trial.reports(None).unwrap()).to_string();
    for absent in ["<script", "<b>", "://", "url(", "NaN"] {
        assert!(!html.contains(absent), "{absent}");
    }
    assert!(html.contains("&#60;script&#62;alert(1)"));
    // Half of the height throughout, and on top of that a quarter for half of the time.
    assert!(
        html.contains("points=\"56.0,123.0 1100.0,123.0 1100.0,236.0 56.0,236.0 \"><title>root.a")
    );
    assert!(html.contains("points=\"56.0,66.5 578.0,66.5 578.0,123.0 1100.0,123.0 "), "{html}");
}
