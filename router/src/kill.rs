//! A kill goes on record first, so that neither an outage nor a move can undo it.

use creel_model::{ErrorKind, YarnError, abridge};
use creel_protocol::calls::ForceKillApplication;
use creel_protocol::{Caller, Kill};

use crate::Router;
use crate::home::{LONGEST_NOTE, Stage};

impl Router {
    /// `false` means that it has not been carried out yet.
    pub(crate) async fn kill(&self, caller: &Caller, kill: Kill) -> Result<bool, YarnError> {
        let by = if *caller == Caller::Daemon { None } else { Some(caller.user()?.to_owned()) };
        let note = kill.diagnostics.clone().map(|note| abridge(note, LONGEST_NOTE));
        let recording = self.homes.update(kill.app.to_string(), |home| {
            let home = home.as_mut()?;
            if !matches!(home.stage, Stage::Ended | Stage::Killing { .. }) {
                home.stage = Stage::Killing { by: by.clone(), note: note.clone() };
            }
            Some((home.stage.clone(), home.subcluster.clone()))
        });
        let (stage, member) = match recording.await? {
            Some((Stage::Ended, _)) => return Ok(true),
            Some((stage, subcluster)) => (Some(stage), self.member(&subcluster)),
            None => (None, self.home_of(kill.app).await),
        };
        let on_record = matches!(stage, Some(Stage::Killing { .. }));
        let ask = async { member?.relay::<ForceKillApplication>(caller, kill).await };
        match ask.await {
            Err(_) if on_record => Ok(false),
            Err(error) if error.kind == ErrorKind::AppNotFound && stage.is_some() => {
                Err(ErrorKind::Unavailable.because("the application is between subclusters"))
            }
            answer => answer,
        }
    }
}
