//! A real Prometheus and Alertmanager, on the settings in `dashboards/`, at 60 times the pace.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use axum::Json;
use regex::{Captures, Regex};
use reqwest::Url;
use serde_json::Value;

use super::{read, tool};
use crate::harness::{Federation, Job, Run, block_on, eventually, get, wait_until};

const PACE: u32 = 60;
/// For scrapes, which time out after one interval.
const SHORTEST_INTERVAL: Duration = Duration::from_secs(1);

pub struct Servers {
    prometheus: String,
    started: SystemTime,
    /// Every alert that Alertmanager has sent to its receiver.
    pages: Arc<Mutex<Vec<Value>>>,
    _jobs: [Job; 2],
}

/// Shortens each window, `for` and interval, and changes nothing else.
pub fn quicken(text: &str) -> String {
    let spans = Regex::new(r"(\[|for: |_wait: |_interval: )([1-9]\d*[smh])\b").unwrap();
    let shorter = |found: &Captures| {
        let span = humantime::parse_duration(&found[2]).unwrap() / PACE;
        format!("{}{}s", &found[1], span.max(SHORTEST_INTERVAL).as_secs())
    };
    spans.replace_all(text, shorter).into()
}

impl Servers {
    pub fn watch(federation: &Federation) -> Self {
        let started = SystemTime::now();
        let (receiver, pages) = start_receiver();
        let copy = |name: &str, addresses: &[(&str, &str)]| {
            let text = quicken(&read(&format!("dashboards/{name}")));
            let text = addresses.iter().fold(text, |text, (shipped, own)| {
                assert!(text.contains(shipped), "{name} does not name {shipped}");
                text.replace(shipped, own)
            });
            federation.sandbox.write(name, text);
        };
        let start = |program: &str, options: &[&str]| {
            let mut command = federation.sandbox.command(tool(program));
            listening(command.arg("--web.listen-address=127.0.0.1:0").args(options).start())
        };

        copy("alertmanager.yml", &[("127.0.0.1:5001", &receiver)]);
        let (alertmanager, alertmanager_job) = start(
            "prometheus-alertmanager",
            &[
                "--config.file=alertmanager.yml",
                "--storage.path=alerts",
                "--cluster.listen-address=",
            ],
        );
        let router = &federation.roles.routers[0].http;
        copy("alerts.yml", &[]);
        copy(
            "prometheus.yml",
            &[("127.0.0.1:9093", &alertmanager), ("http://127.0.0.1:8088", router)],
        );
        let (prometheus, prometheus_job) = start(
            "prometheus",
            &[
                "--config.file=prometheus.yml",
                "--storage.tsdb.path=series",
                "--rules.alert.resend-delay=1s",
            ],
        );
        let prometheus = format!("http://{prometheus}");
        wait_until("Prometheus to be ready", || {
            get(&format!("{prometheus}/-/ready")).status == 200
        });
        Self { prometheus, started, pages, _jobs: [prometheus_job, alertmanager_job] }
    }

    #[track_caller]
    pub fn api(&self, route: &str, parameters: &[(&str, &str)]) -> Value {
        let url =
            Url::parse_with_params(&format!("{}/api/v1/{route}", self.prometheus), parameters);
        let reply = get(url.unwrap().as_str());
        assert_eq!(reply.status, 200, "{parameters:?}: {}", reply.body);
        serde_json::from_str::<Value>(&reply.body).unwrap()["data"].take()
    }

    /// Waits until `query` has one series, and that has the value `expected`.
    #[track_caller]
    pub fn shows(&self, query: &str, expected: impl Into<f64>) {
        let expected = Some(expected.into());
        wait_until(&format!("{query} to be {expected:?}"), || self.value(query) == expected);
    }

    #[track_caller]
    pub fn value(&self, query: &str) -> Option<f64> {
        match &self.api("query", &[("query", query)])["result"].as_array()?[..] {
            [only] => only["value"][1].as_str()?.parse().ok(),
            _ => None,
        }
    }

    /// Whether `query` has had a number at any time since the start.
    #[track_caller]
    pub fn has_had_data(&self, query: &str) -> bool {
        let [start, end] = [self.started, SystemTime::now()]
            .map(|time| humantime::format_rfc3339_millis(time).to_string());
        let range = [("query", query), ("start", &start), ("end", &end), ("step", "1s")];
        let answer = self.api("query_range", &range);
        let series = answer["result"].as_array().unwrap().iter();
        let mut samples = series.flat_map(|series| series["values"].as_array().unwrap());
        samples.any(|sample| sample[1].as_str().unwrap().parse().is_ok_and(f64::is_finite))
    }

    /// The summary of an alert that has reached the receiver with this status and these labels.
    pub fn page(&self, status: &str, name: &str, labels: &[(&str, &str)]) -> Option<String> {
        let pages = self.pages.lock().unwrap();
        let page = pages.iter().rfind(|page| {
            page["status"] == status
                && page["labels"]["alertname"] == name
                && labels.iter().all(|(label, value)| page["labels"][label] == *value)
        });
        Some(page?["annotations"]["summary"].as_str()?.into())
    }

    #[track_caller]
    pub fn fires(&self, name: &str, labels: &[(&str, &str)]) -> String {
        eventually(&format!("{name} to fire for {labels:?}"), || self.page("firing", name, labels))
    }
}

/// Each server logs the port that it was given.
fn listening(mut job: Job) -> (String, Job) {
    let announcement = Regex::new(r#""Listening on".* address=(127\.0\.0\.1:[1-9]\d*)\s"#).unwrap();
    let address = eventually("a server to listen", || {
        assert!(!job.has_ended(), "a server has exited");
        Some(announcement.captures(&job.output().stderr)?[1].to_owned())
    });
    (address, job)
}

fn start_receiver() -> (String, Arc<Mutex<Vec<Value>>>) {
    let (listener, pages) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<_>>>::default());
    let (address, received) = (listener.local_addr().unwrap().to_string(), pages.clone());
    let receive = async move |Json(notice): Json<Value>| {
        received.lock().unwrap().extend(notice["alerts"].as_array().unwrap().clone());
    };
    listener.set_nonblocking(true).unwrap();
    std::thread::spawn(|| {
        block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener, axum::Router::new().fallback(receive)).await
        })
    });
    (address, pages)
}
