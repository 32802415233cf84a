//! Remembers users' groups.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use creel_config::GroupCache;
use creel_daemon::lock;
use creel_policy::{Fault, FaultKind};

/// At least this many of the most recent users are remembered, and at most twice as many.
const USERS: usize = 10_000;
/// How long a failed look-up stands for those after it, so that they do not each wait for one.
const RETRY_DELAY: Duration = Duration::from_secs(1);

type Groups = Result<Vec<String>, Fault>;
/// Its lock is held through a look-up, so that there is one at a time for each user.
type Entry = Arc<tokio::sync::Mutex<Knowledge>>;

#[derive(Default)]
pub(super) struct Cache(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: HashMap<String, Entry>,
    old: HashMap<String, Entry>,
}

#[derive(Default)]
struct Knowledge {
    answer: Option<(Instant, Vec<String>)>,
    failure: Option<(Instant, Fault)>,
}

fn within<T: Clone>(limit: Duration, now: Instant, known: &Option<(Instant, T)>) -> Option<T> {
    known.as_ref().filter(|(at, _)| now - *at < limit).map(|(_, value)| value.clone())
}

impl Cache {
    pub async fn get(
        &self,
        user: &str,
        GroupCache { fresh, stale }: GroupCache,
        now: impl Fn() -> Instant,
        look_up: impl Future<Output = Groups>,
    ) -> Groups {
        let mut known = self.entry(user).lock_owned().await;
        if let Some(groups) = within(fresh, now(), &known.answer) {
            return Ok(groups);
        }
        let fault = match within(RETRY_DELAY, now(), &known.failure) {
            Some(fault) => fault,
            None => match look_up.await {
                Ok(groups) => return Ok(known.answer.insert((now(), groups)).1.clone()),
                Err(fault) => known.failure.insert((now(), fault)).1.clone(),
            },
        };
        let last = within(fresh.saturating_add(stale), now(), &known.answer);
        last.filter(|_| fault.kind == FaultKind::SourceDown).ok_or(fault)
    }

    pub fn clear(&self) {
        *lock(&self.0) = Generations::default();
    }

    fn entry(&self, user: &str) -> Entry {
        let Generations { young, old } = &mut *lock(&self.0);
        if young.len() >= USERS {
            *old = std::mem::take(young);
        }
        young.entry(user.into()).or_insert_with(|| old.remove(user).unwrap_or_default()).clone()
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::ready;

    use super::*;

    const TIMES: GroupCache =
        GroupCache { fresh: Duration::from_secs(60), stale: Duration::from_secs(600) };

    fn member_of(group: &str) -> Groups {
        Ok(vec![group.into()])
    }

    fn failure(kind: FaultKind) -> Groups {
        Err(kind.because("no"))
    }

    #[tokio::test]
    async fn an_answer_is_fresh_then_stands_in_for_a_source_that_is_down_then_lapses() {
        let (cache, clock) = (Cache::default(), Cell::new(Instant::now()));
        let advance = |span| clock.set(clock.get() + span);
        let get = |source| cache.get("ada", TIMES, || clock.get(), ready(source));
        assert_eq!(get(member_of("old")).await, member_of("old"));
        assert_eq!(get(member_of("new")).await, member_of("old"));
        advance(TIMES.fresh);
        assert_eq!(get(member_of("new")).await, member_of("new"));
        advance(TIMES.fresh);
        assert_eq!(get(failure(FaultKind::Trap)).await, failure(FaultKind::Trap));
        advance(RETRY_DELAY);
        assert_eq!(get(failure(FaultKind::SourceDown)).await, member_of("new"));
        advance(TIMES.stale);
        assert_eq!(get(failure(FaultKind::SourceDown)).await, failure(FaultKind::SourceDown));
        advance(RETRY_DELAY);
        assert_eq!(get(Ok(Vec::new())).await, Ok(Vec::new()));
    }

    #[tokio::test]
    async fn callers_for_one_user_share_a_look_up_and_hold_up_nobody_else() {
        for first in [member_of("first"), failure(FaultKind::SourceDown)] {
            let (cache, now) = (Cache::default(), Instant::now());
            let (answer, slow) = tokio::sync::oneshot::channel();
            let asking = cache.get("ada", TIMES, || now, async { slow.await.unwrap() });
            let waiting = cache.get("ada", TIMES, || now, ready(member_of("second")));
            let other = async {
                let groups = cache.get("bob", TIMES, || now, ready(member_of("other"))).await;
                answer.send(first.clone()).unwrap();
                groups
            };
            let answers = tokio::join!(biased; asking, waiting, other);
            assert_eq!(answers, (first.clone(), first, member_of("other")));
        }
    }

    #[test]
    fn a_flood_of_names_is_bounded_and_spares_a_regular_user() {
        let cache = Cache::default();
        let regular = cache.entry("ada");
        for number in 0..5 * USERS {
            cache.entry(&number.to_string());
            assert!(Arc::ptr_eq(&regular, &cache.entry("ada")));
        }
        let Generations { young, old } = &*lock(&cache.0);
        assert!(young.len() + old.len() <= 2 * USERS);
    }
}
