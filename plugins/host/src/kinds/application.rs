use creel_model::Resource;
use creel_policy::App;

use crate::bindings::application as wit;

impl From<&Resource> for wit::Resources {
    fn from(resource: &Resource) -> Self {
        let named = resource.named.clone().into_iter().collect();
        Self { memory_mb: resource.memory_mb, vcores: resource.vcores, named }
    }
}

impl From<&App> for wit::App {
    fn from(app: &App) -> Self {
        let app = app.clone();
        Self {
            id: app.id.to_string(),
            name: app.name,
            app_type: app.app_type,
            user: app.user,
            groups: app.groups,
            queue: app.queue,
            priority: app.priority,
            tags: app.tags.into_iter().collect(),
            size: (&app.size).into(),
            label: app.label,
            unmanaged: app.unmanaged,
            lifetime_ms: app.lifetime.map(|span| span.as_millis().try_into().unwrap_or(u64::MAX)),
            max_attempts: app.max_attempts,
            file_hosts: app.file_hosts.into_iter().collect(),
        }
    }
}
