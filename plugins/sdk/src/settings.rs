use serde::de::DeserializeOwned;

/// How a policy is made from its `[settings]` table.
///
/// Derive `serde::Deserialize` to get this: a wrong or unknown setting is then refused by name.
/// Mark fields that hold state with `#[serde(skip)]`. A policy that takes no settings can use
/// [`no_settings!`](crate::no_settings) instead, which makes a smaller component.
pub trait Settings: Sized + 'static {
    /// `json` is an object. An error refuses the plugin.
    fn from_json(json: &str) -> Result<Self, String>;
}

impl<T: DeserializeOwned + 'static> Settings for T {
    fn from_json(json: &str) -> Result<Self, String> {
        // By way of a value, so that errors cite no line of a text that nobody wrote.
        let table: serde_json::Value =
            serde_json::from_str(json).map_err(|error| error.to_string())?;
        let mut unknown = None;
        let mut note = |path: serde_ignored::Path| unknown = Some(path.to_string());
        let read =
            serde_path_to_error::deserialize(serde_ignored::Deserializer::new(table, &mut note));
        // A misspelt name also leaves a setting missing, but is the more useful news.
        if let Some(name) = unknown {
            return Err(format!("unknown setting `{name}`"));
        }
        read.map_err(|error| match error.path().iter().next() {
            Some(_) => format!("setting `{}`: {}", error.path(), error.inner()),
            None => error.inner().to_string(),
        })
    }
}

/// Declares that a policy takes no settings, and starts from its `Default`.
#[macro_export]
macro_rules! no_settings {
    ($policy:ty) => {
        impl $crate::Settings for $policy {
            fn from_json(json: &str) -> Result<Self, String> {
                match json.split('"').nth(1) {
                    Some(name) => Err(format!("unknown setting `{name}`: this plugin takes none")),
                    None => Ok(Self::default()),
                }
            }
        }
    };
}
