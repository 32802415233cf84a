//! The tracking proxy, in front of masters that say what they were asked.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use creel_api::listings::AppPage;
use creel_api::views::App;
use creel_model::{AppId, AppState, FinalStatus, MasterExit, MasterRegistration, Submission};
use creel_protocol::Identity;
use creel_protocol::calls::*;
use reqwest::header::HeaderMap;

use crate::harness::{Federation, assert_mentions, block_on, eventually, wait_until};

const BROWSER: (&str, &str) = ("accept", "text/html,application/xhtml+xml,*/*");

/// Serves each request's head back, and redirects `/go?to=X` to X. Gives its address.
fn echo_server(host: &str) -> String {
    let listener = TcpListener::bind((host, 0)).unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
            let status = match head.split(' ').nth(1).and_then(|path| path.split_once("go?to=")) {
                Some((_, to)) => format!("302 Found\r\nlocation: {to}"),
                None => "200 OK".into(),
            };
            let headers = "set-cookie: a=1\r\nservice-worker-allowed: /\r\nconnection: close";
            write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\n\r\n{head}").ok();
        }
    });
    address
}

pub(super) struct Answer {
    status: u16,
    headers: HeaderMap,
    body: String,
}

impl Answer {
    #[track_caller]
    pub fn location(&self) -> &str {
        assert_eq!(self.status, 302, "{}", self.body);
        self.headers["location"].to_str().unwrap()
    }
}

pub(super) fn fetch(url: &str, headers: &[(&str, &str)]) -> Answer {
    block_on(async {
        let request = creel_api::http_client().unwrap().get(url);
        let request = headers.iter().fold(request, |it, (name, value)| it.header(*name, *value));
        let reply = request.send().await.unwrap();
        let (status, headers) = (reply.status().as_u16(), reply.headers().clone());
        Answer { status, headers, body: reply.text().await.unwrap() }
    })
}

/// What the tracking link of each running app shows, once its redirects have been followed.
pub fn tracked_pages(router: &str) -> Vec<String> {
    let running = fetch(&format!("{router}/api/v1/search/apps?state=running"), &[]).body;
    let page = |app: App| {
        let mut answer = fetch(&format!("{router}/proxy/{}/", app.id), &[]);
        while answer.status == 302 && answer.location().starts_with("/proxy/") {
            answer = fetch(&format!("{router}{}", answer.location()), &[]);
        }
        answer.body
    };
    serde_json::from_str::<AppPage>(&running).expect(&running).apps.into_iter().map(page).collect()
}

/// An unmanaged app that has registered.
struct Master<'a> {
    federation: &'a Federation,
    app: AppId,
    identity: Identity,
}

impl<'a> Master<'a> {
    fn at(federation: &'a Federation, url: impl FnOnce(AppId) -> String) -> Self {
        let submission = Submission { unmanaged: true, ..federation.new_submission() };
        let app = submission.id;
        federation.call::<SubmitApplication>(submission).unwrap();
        let token = || federation.call::<GetApplicationReport>(app).unwrap().master_token;
        let identity = Identity::Token(eventually("a master's token", token));
        let registration = MasterRegistration { tracking_url: url(app), ..Default::default() };
        federation.call_as::<RegisterApplicationMaster>(identity.clone(), registration).unwrap();
        federation.app_when(app, AppState::Running);
        Self { federation, app, identity }
    }

    fn get(&self, path: &str, headers: &[(&str, &str)]) -> Answer {
        fetch(&format!("{}/proxy/{}{path}", self.federation.console(), self.app), headers)
    }

    fn finish(&self, history: &str) {
        let (final_status, diagnostics) = (FinalStatus::Succeeded, String::new());
        let exit = MasterExit { final_status, diagnostics, tracking_url: history.into() };
        wait_until("the master to finish", || {
            self.federation
                .call_as::<FinishApplicationMaster>(self.identity.clone(), exit.clone())
                .unwrap()
        });
        self.federation.app_when(self.app, AppState::Finished);
    }
}

#[test]
fn pages_are_relayed_without_credentials_and_browsers_get_them_from_another_origin() {
    let federation = Federation::start();
    let (console, own) = (federation.console(), echo_server("127.0.0.1"));
    let master = Master::at(&federation, |_| format!("{own}/ui"));
    let base = format!("/proxy/{}", master.app);

    let report = federation.call::<GetApplicationReport>(master.app).unwrap();
    let attempt = federation.call::<GetApplicationAttempts>(master.app).unwrap().remove(0);
    let expected = (Some(format!("{console}{base}/")), Some(format!("{own}/ui")));
    assert_eq!((report.tracking_link, report.tracking_url), expected);
    assert_eq!((attempt.tracking_link, attempt.tracking_url), expected);

    let private = ["authorization", "cookie", "x-creel-user"].map(|name| (name, "secret"));
    let page = master.get("/a%2Fb/?x=1", &private);
    assert_mentions!(page.body, "GET /ui/a%2Fb/?x=1 ", format!("host: {own}"), "proxy-user=dr.who");
    assert!(!page.body.contains("secret"), "{}", page.body);
    assert_eq!(page.headers["content-security-policy"], "sandbox");
    assert!(
        ["set-cookie", "service-worker-allowed"].iter().all(|it| !page.headers.contains_key(*it))
    );

    let elsewhere = format!("http:{}", master.get("/jobs?x=1", &[BROWSER]).location());
    assert!(!elsewhere.starts_with(&format!("{console}/")), "{elsewhere}");
    assert_mentions!(fetch(&elsewhere, &[BROWSER]).body, "GET /ui/jobs?x=1 ");
    let (origin, _) = elsewhere.split_once("/proxy").unwrap();
    assert_eq!(fetch(&format!("{origin}/api/v1/apps"), &[]).status, 404);

    let sent_back = format!("{console}/proxy/redirect/{}/jobs?x=1", master.app);
    assert_eq!(fetch(&sent_back, &[]).location(), format!("{base}/jobs?x=1"));
    assert_eq!(master.get("", &[]).location(), format!("{base}/"));
    assert_eq!(master.get("/go?to=/ui/jobs/", &[]).location(), format!("{base}/jobs/"));
    let unrecognised = master.get(&format!("/go?to={sent_back}"), &[]);
    assert_eq!(unrecognised.status, 502);
    assert_mentions!(unrecognised.body, "yarn.resourcemanager.webapp.address");

    master.finish(&format!("{own}/history/1"));
    assert_eq!(master.get("/jobs/", &[]).location(), format!("http://{own}/history/1/jobs/"));
}

#[test]
fn the_proxy_goes_only_where_it_may_and_says_why_not() {
    let federation = Federation::with_config("router.proxy-hosts = ['127.0.0.3']");
    let answer_at = |url: &str| Master::at(&federation, |_| url.into()).get("/", &[]);

    let stranger = answer_at(&echo_server("127.0.0.2"));
    assert_eq!(stranger.status, 403);
    assert_mentions!(stranger.body, "127.0.0.2", "router.proxy-hosts");
    assert_mentions!(answer_at(&echo_server("127.0.0.3")).body, "GET / ");
    assert_mentions!(answer_at(&format!("https://{}", echo_server("127.0.0.1"))).body, "HTTPS");
    assert_mentions!(answer_at("javascript:alert(1)").location(), "/cluster/app/application_");

    let circular = Master::at(&federation, |app| format!("{}/proxy/{app}/", federation.console()));
    assert_eq!(circular.get("/", &[]).status, 508);
    circular.finish("");
    assert_eq!(circular.get("/", &[]).location(), format!("/cluster/app/{}", circular.app));
    for unknown in ["application_1_0001/", "nonsense"] {
        assert_eq!(fetch(&format!("{}/proxy/{unknown}", federation.console()), &[]).status, 404);
    }
}

#[test]
fn a_private_app_s_pages_are_for_its_viewers_and_its_master_learns_only_their_names() {
    let federation = Federation::with_config("access.private-apps = true");
    let master = Master::at(&federation, |_| echo_server("127.0.0.1"));
    let signed_in = |name| ("cookie", format!("session=secret; hadoop.auth=\"u={name}&t=simple\""));
    let [(cookie, ada), (_, eve)] = ["ada", "eve"].map(signed_in);
    let second_port = format!("http:{}", master.get("/", &[BROWSER, (cookie, &ada)]).location());

    for url in [second_port, format!("{}/proxy/{}/", federation.console(), master.app)] {
        let page = fetch(&url, &[(cookie, &ada), ("authorization", "Basic secret")]).body;
        assert_mentions!(page, "cookie: proxy-user=ada\n");
        assert!(!page.contains("secret") && !page.contains("hadoop.auth"), "{page}");
        assert_eq!([fetch(&url, &[(cookie, &eve)]).status, fetch(&url, &[]).status], [403, 401]);
    }
    let roundabout = format!("{}/proxy/redirect/{}/", federation.console(), master.app);
    assert_eq!(fetch(&roundabout, &[(cookie, &eve)]).status, 403);
}
