//! The columns of the state and of the next state.

use super::{ColumnError, Family, Search};
use crate::io::log::columns::{LogColumns, listed};
use crate::io::log::roles::{Meaning, Name, Role, Tense};

impl Search<'_> {
    /// The free column with the same base as `column`, in this tense.
    fn partner(&self, column: usize, tense: Tense) -> Option<usize> {
        let base = &self.names.get(column)?.base;
        self.open().find(|(_, name)| name.tense == tense && name.base == *base).map(|found| found.0)
    }

    /// The columns such as `speed` that have a `next_speed`, with those.
    fn pairs(&self, now: Tense, next: Tense) -> (Vec<usize>, Vec<usize>) {
        const CLOCKS: [&str; 5] = ["t", "time", "timestamp", "step", "timestep"];
        let is_state = |name: &Name| {
            let is_counter = name.means(Meaning::Is(Role::Step));
            let is_free = name.meaning.is_none()
                || is_counter
                || name.is_short()
                || name.may_be_probability();
            name.means(Meaning::Is(Role::Obs)) || (is_free && !CLOCKS.contains(&&*name.base))
        };
        let later = self.open().filter(|(_, name)| name.tense == next && is_state(name));
        let later: std::collections::HashMap<_, _> =
            later.map(|(column, name)| (&name.base, column)).collect();
        let earlier = self.open().filter(|(_, name)| name.tense == now);
        earlier.filter_map(|(column, name)| Some((column, *later.get(&name.base)?))).unzip()
    }

    pub(super) fn states(&mut self, columns: &mut LogColumns) -> Result<(), ColumnError> {
        let (state, next) = match (self.given(Role::Obs), self.given(Role::NextObs)) {
            (Some(state), Some(next)) => (state, next),
            (Some(state), None) => {
                let paired = state.iter().map(|&column| {
                    let is_earlier = self.names.get(column)?.tense == Tense::Before;
                    let now = || self.partner(column, Tense::Now).filter(|_| is_earlier);
                    self.partner(column, Tense::Next).or_else(now)
                });
                let paired: Option<Vec<usize>> = paired.collect();
                (state, paired.map_or_else(|| self.next_family(None), Ok)?)
            }
            (None, given) => {
                let (state, next) = self.named_states(columns)?;
                (state, given.unwrap_or(next))
            }
        };
        if state.is_empty() {
            return Err(self.missing("obs_0", Role::Obs));
        }
        (columns.observation, columns.next_observation) = (self.take(state), self.take(next));
        Ok(())
    }

    fn next_family(&self, stem: Option<&str>) -> Result<Vec<usize>, ColumnError> {
        let families = self.families(Role::Obs, Tense::Next);
        let same = families.iter().find(|family| Some(&*self.names[family[0]].stem) == stem);
        same.or(families.first()).map_or(Ok(Vec::new()), |family| self.members(family))
    }

    fn named_states(
        &self,
        columns: &mut LogColumns,
    ) -> Result<(Vec<usize>, Vec<usize>), ColumnError> {
        let name = |family: &Family| &self.names[family[0]];
        let (now, before) = [Tense::Now, Tense::Before].map(|t| self.families(Role::Obs, t)).into();
        let (later, pairs) =
            (self.families(Role::Obs, Tense::Next), self.pairs(Tense::Now, Tense::Next));
        let has_pairs = pairs.0.iter().any(|&k| !self.names[k].means(Meaning::Is(Role::Obs)));
        // `s` beside `v` and `next_v` is a distance, and `state` without a next one a status.
        if has_pairs && (later.is_empty() || now.iter().all(|family| name(family).is_short())) {
            return Ok(pairs);
        }
        let (now, next) = match (&now[..], &before[..]) {
            ([], []) => {
                let earlier = [Tense::Next, Tense::Now].map(|t| self.pairs(Tense::Before, t));
                return Ok(earlier
                    .into_iter()
                    .find(|pairs| !pairs.0.is_empty())
                    .unwrap_or_default());
            }
            ([], _) => (before, None),
            ([next, ..], [_, ..]) if later.is_empty() => (before, Some(self.members(next)?)),
            _ => (now, None),
        };
        let has_next = |family: &&Family| later.iter().any(|n| name(n).stem == name(family).stem);
        let is_numbered = |family: &Family| family.iter().any(|&k| self.names[k].number.is_some());
        let mut rivals: Vec<&Family> = now.iter().filter(has_next).collect();
        if name(&now[0]).is_standard && is_numbered(&now[0]) {
            rivals = vec![&now[0]];
        } else if rivals.is_empty() {
            rivals = now.iter().collect();
        }
        if let [first, second, ..] = rivals[..]
            && !name(second).is_short()
        {
            let both = listed(self.keys, &[first[0], second[0]]);
            let cause = format_args!(
                "each of {both} may be the state; choose with --column obs=NAME[,NAME...]"
            );
            return Err(ColumnError::new(None, cause));
        }
        let family = rivals[0];
        if let (&[state, next], true) = (&family[..], later.is_empty() && next.is_none())
            && self.names[state].number.is_none()
            && matches!(self.names[next].number, Some(1 | 2))
        {
            // As in `obs` and `obs2`.
            return Ok((vec![state], vec![next]));
        }
        let state = self.members(family)?;
        let next = next.map_or_else(|| self.next_family(Some(&name(family).stem)), Ok)?;
        self.check_numbers(&state, &next)?;
        let is_counter = |column: usize| self.names[column].means(Meaning::Is(Role::Step));
        let others = pairs.0.into_iter().filter(|&k| !state.contains(&k) && !is_counter(k));
        let others = Vec::from_iter(others);
        if has_pairs && !name(family).is_standard && !others.is_empty() {
            columns.warnings.push(format!(
                "the state is {}, without {}; --column obs=NAME[,NAME...] chooses otherwise",
                listed(self.keys, &state),
                listed(self.keys, &others)
            ));
        }
        Ok((state, next))
    }

    /// Demands that numbered states and next states have the same numbers.
    fn check_numbers(&self, state: &[usize], next: &[usize]) -> Result<(), ColumnError> {
        let span = |columns: &[usize]| {
            Some(self.names[*columns.first()?].number?..=self.names[*columns.last()?].number?)
        };
        let (Some(now), Some(later)) = (span(state), span(next)) else { return Ok(()) };
        for (role, own, other) in [(Role::Obs, &now, &later), (Role::NextObs, &later, &now)] {
            if let Some(number) = other.clone().find(|number| !own.contains(number)) {
                return Err(self.missing(&format!("{role}_{number}"), role));
            }
        }
        Ok(())
    }
}
