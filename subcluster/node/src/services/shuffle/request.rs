//! What a reducer asks for: `job=JOB&reduce=N&map=ATTEMPT,ATTEMPT`.

use std::str::FromStr;

use creel_model::AppId;

/// Hadoop's reducers ask for 20 at a time.
const MOST_MAPS: usize = 1000;
const LONGEST_MAP_NAME: usize = 255;

#[derive(Debug, PartialEq)]
pub(super) struct Request {
    pub app: AppId,
    pub reduce: u32,
    /// Each is safe as the name of a folder.
    pub maps: Vec<String>,
}

impl FromStr for Request {
    type Err = String;

    fn from_str(query: &str) -> Result<Self, String> {
        let values = |name: &'static str| {
            query.split('&').filter_map(move |pair| pair.strip_prefix(name)?.strip_prefix('='))
        };
        let only = |name| {
            let mut values = values(name);
            values.next().filter(|_| values.next().is_none())
        };
        let app = only("job").and_then(|job| job.strip_prefix("job_"));
        let app = app.and_then(|numbers| format!("application_{numbers}").parse().ok());
        let reduce = only("reduce").and_then(|number| number.parse().ok());
        let maps = values("map").flat_map(|list| list.split(',')).take(MOST_MAPS + 1);
        let maps: Vec<_> = maps.map(String::from).collect();
        if !(1..=MOST_MAPS).contains(&maps.len()) || !maps.iter().all(|map| is_attempt(map)) {
            return Err(format!("`map` must list 1 to {MOST_MAPS} task attempts"));
        }
        Ok(Self {
            app: app.ok_or("`job` must be one job's id")?,
            reduce: reduce.ok_or("`reduce` must be one number")?,
            maps,
        })
    }
}

fn is_attempt(name: &str) -> bool {
    (1..=LONGEST_MAP_NAME).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

#[cfg(test)]
mod tests {
    use std::path::{Component, Path};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn maps_may_come_in_several_lists_beside_other_parameters() {
        let request = "job=job_17_0002&reduce=3&map=a_1,b_2&keepAlive=true&map=c".parse();
        let app = AppId { cluster_timestamp: 17, sequence: 2 };
        let maps = ["a_1", "b_2", "c"].map(String::from).into();
        assert_eq!(request, Ok(Request { app, reduce: 3, maps }));
    }

    #[test]
    fn a_bad_parameter_is_named() {
        let too_many = format!("job=job_1_1&reduce=0&map={}m", "m,".repeat(MOST_MAPS));
        for (query, name) in [
            ("reduce=0&map=m", "`job`"),
            ("job=job_1_1&job=job_1_2&reduce=0&map=m", "`job`"),
            ("job=job_1_1&reduce=-1&map=m", "`reduce`"),
            ("job=job_1_1&reduce=0", "`map`"),
            (&too_many, "`map`"),
        ] {
            assert!(query.parse::<Request>().unwrap_err().starts_with(name), "{query}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn an_accepted_map_is_one_plain_name(list in "[m_/.,%2é\0]{0,4}") {
            let request = format!("job=job_1_1&reduce=0&map={list}").parse::<Request>();
            for map in request.into_iter().flat_map(|request| request.maps) {
                let parts: Vec<_> = Path::new(&map).components().collect();
                prop_assert_eq!(parts, [Component::Normal(map.as_ref())]);
            }
        }
    }
}
