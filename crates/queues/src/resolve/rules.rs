//! Whether placement rules lead anywhere.

use super::Checker;
use crate::placement::{PLACEHOLDERS, full_path};
use crate::{Action, SchedulerKind, Setting, did_you_mean};

impl Checker<'_> {
    pub(super) fn rules(&mut self) {
        let Some(origin) = self.cluster.written(Setting::Placement, "") else { return };
        for (number, rule) in (1..).zip(&self.config.placement) {
            let Action::Place { queue, create, create_parent } = &rule.action else { continue };
            let Err(reason) = self.target(queue, *create, *create_parent) else { continue };
            // Hadoop checks only the capacity scheduler's rules.
            match self.config.scheduler {
                SchedulerKind::Fair => {
                    self.findings.warn(origin, format!("rule {number} places no app: {reason}"))
                }
                _ => {
                    self.findings.error(origin, format!("rule {number} can place no app: {reason}"))
                }
            }
        }
    }

    fn target(&self, pattern: &str, create: bool, create_parent: bool) -> Result<(), String> {
        let config = self.config;
        let parts: Vec<_> = pattern.split('.').collect();
        if let Some(unknown) =
            parts.iter().find(|it| it.starts_with('%') && !PLACEHOLDERS.contains(it))
        {
            return Err(format!(
                "{unknown} is not one of {}{}",
                PLACEHOLDERS.join(", "),
                did_you_mean(unknown, PLACEHOLDERS)
            ));
        }
        let fixed = parts.iter().take_while(|part| !part.starts_with('%')).count();
        if fixed == parts.len() {
            return config
                .find_leaf(pattern, create, create_parent, config)
                .map(drop)
                .map_err(|miss| miss.reason(config));
        }
        if fixed == 0 {
            return Ok(());
        }
        let parent = full_path(&parts[..fixed].join("."), config, config)
            .map_err(|miss| miss.reason(config))?;
        match config.queue(&parent) {
            Some(queue) if queue.leaf => {
                Err(format!("{parent} is a leaf queue; give it children, or let it create them"))
            }
            Some(_) => Ok(()),
            None if create
                && create_parent
                && config.restore(&format!("{parent}.any"), config).is_ok() =>
            {
                Ok(())
            }
            None => Err(format!(
                "there is no queue {parent}{}",
                did_you_mean(&parent, config.queues().map(|it| it.path.as_str()))
            )),
        }
    }
}
