//! The columns that show how episodes end.

use super::{ColumnError, Search};
use crate::io::log::columns::{Flags, LogColumns, Watched};
use crate::io::log::roles::{Meaning, Name, Role};

impl Search<'_> {
    pub(super) fn flags(
        &mut self,
        columns: &LogColumns,
        letters: bool,
    ) -> Result<Flags, ColumnError> {
        let given = self.given(Role::Terminated);
        let mut terminated = self.one(Meaning::Is(Role::Terminated), letters)?;
        let truncated = self.one(Meaning::Is(Role::Truncated), letters)?;
        let continues = self.one(Meaning::Is(Role::Continues), letters)?;
        let first = self.one(Meaning::Is(Role::First), letters)?;
        let mut done = match self.given(Role::Done) {
            Some(done) => done.first().copied(),
            None if given.as_ref().is_some_and(Vec::is_empty) => None,
            None => {
                self.one(Meaning::Is(Role::Done), letters)?.or(self.one(Meaning::NotDone, letters)?)
            }
        };
        let is = |column: Option<usize>, stems: &[&str]| {
            column
                .and_then(|column| self.names.get(column))
                .is_some_and(|name| stems.contains(&&*name.stem))
        };
        let is_rlds = columns.next_observation.is_empty()
            && is(done, &["islast"])
            && (is(first, &["isfirst"]) || is(terminated, &["isterminal"]));
        let closing = done.take_if(|_| is_rlds);
        // Writers who keep no other flag call any ending terminal.
        if given.is_none()
            && is(terminated, &["terminal", "terminals", "isterminal", "isterminals"])
            && [truncated, continues, done, closing] == [None; 4]
        {
            done = terminated.take();
        }
        let flag = |column: usize| {
            (column, !self.names.get(column).is_some_and(|name| name.means(Meaning::NotDone)))
        };
        let [terminated, truncated, done] = [terminated, truncated, done].map(|k| k.map(flag));
        Ok(Flags { terminated, truncated, done, continues, first, closing })
    }

    /// Finds what may show endings where the flags do not.
    pub(super) fn signs(&mut self, columns: &mut LogColumns) -> Result<(), ColumnError> {
        let flags = &columns.flags;
        let is_told =
            flags.name_termination() || (flags.done.is_some() && flags.truncated.is_some());
        let shows_cuts = flags.truncated.is_some() || columns.episode.is_some();
        columns.names_step = self.given(Role::Step).is_some();
        if !(is_told && shows_cuts) || columns.next_observation.is_empty() {
            columns.step = self.one(Meaning::Is(Role::Step), true)?;
        }
        let is_unread = |&column: &usize| {
            self.free[column] || (!columns.names_step && columns.step == Some(column))
        };
        columns.unread = (0..self.free.len()).filter(is_unread).collect();
        columns.env_is_episode = columns.env.is_some_and(|env| {
            columns.episode == Some(env)
                || self.names.get(env).is_some_and(|name| name.means(Meaning::Is(Role::Episode)))
        });
        columns.may_hide_envs = columns.env.is_none() && self.given(Role::Env).is_none();
        // Without next states, an unseen cut would join two episodes.
        let flags = &columns.flags;
        let may_hide_cuts = columns.next_observation.is_empty()
            && flags.name_termination()
            && flags.columns().count() == 1
            && !shows_cuts
            && self.given(Role::Truncated).is_none();
        if (is_told || self.given(Role::Terminated).is_some()) && !may_hide_cuts {
            return Ok(());
        }
        for &column in &columns.unread {
            let name = self.names.get(column);
            let is_mask = name.is_some_and(|name| {
                ["mask", "masks", "discount", "discounts", "gamma", "gammas"].contains(&&*name.stem)
            });
            // `t` may also stand for terminal.
            let is_counter = columns.step == Some(column) && !name.is_some_and(Name::is_short);
            if is_mask || (flags.done.is_none() && !is_counter) {
                columns.watched.push(Watched { column, is_mask });
            }
        }
        columns.may_hide_episodes = columns.next_observation.is_empty()
            && columns.episode.or(flags.first).is_none()
            && self.given(Role::Episode).is_none();
        columns.watched.sort_by_key(|watched| !watched.is_mask);
        columns.watched.truncate(u64::BITS as usize);
        Ok(())
    }
}
