//! Ranking subclusters, whatever state the routing plugins are in.

use creel_policy::RoutingRequest;

use super::Gate;
use super::runner::Runner;

impl Gate {
    /// The subclusters that may take the app, best first.
    pub async fn rank(&self, request: &RoutingRequest) -> Vec<String> {
        let seats = self.routing.seats();
        let live = seats.iter().flat_map(|seat| &seat.live).chain([&self.default_routing]);
        let mut ranked = None;
        for runner in live {
            ranked = self.rank_by(runner, request).await;
            if ranked.is_some() {
                break;
            }
        }
        let by_name = || request.subclusters.iter().map(|each| each.name.clone()).collect();
        let ranked: Vec<_> = ranked.unwrap_or_else(by_name);

        let Some(seat) = seats.first() else { return ranked };
        self.second_opinion(request.app.id, seat.shadow(), request, &ranked);
        match seat.canary_of(ranked.first().map(String::as_str)) {
            Some(canary) => self.rank_by(canary, request).await.unwrap_or(ranked),
            None => ranked,
        }
    }

    /// `None` if it cannot answer.
    async fn rank_by(
        &self,
        runner: &Runner<RoutingRequest>,
        request: &RoutingRequest,
    ) -> Option<Vec<String>> {
        if runner.loaded.is_benched() {
            return None;
        }
        let ranked = self.consult(request.app.id, runner, request).await.ok()?;
        if ranked.is_empty() {
            runner.loaded.note_denial();
        }
        Some(ranked)
    }
}
