use reqwest::header::CONTENT_TYPE;

use super::eventually;

pub struct Page {
    pub status: u16,
    pub content_type: String,
    pub body: String,
}

#[track_caller]
pub fn get(url: &str) -> Page {
    fetch(url).expect(url)
}

/// One series of the daemon at `base`, such as `creel_event_backlog{queue="node"}`.
#[track_caller]
pub fn metric(base: &str, series: &str) -> f64 {
    // A manager hangs up on everyone when it wins or loses the lead.
    let page = eventually("a scrape", || fetch(&format!("{base}/metrics")).ok()).body;
    let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value.unwrap_or_else(|| panic!("no {series} in:\n{page}")).parse().unwrap()
}

fn fetch(url: &str) -> anyhow::Result<Page> {
    super::block_on(async {
        let reply = creel_api::http_client()?.get(url).send().await?;
        let content_type = reply.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let (status, content_type) = (reply.status().as_u16(), content_type.unwrap_or("").into());
        Ok(Page { status, content_type, body: reply.text().await? })
    })
}
