//! Finding each role's columns, from the user's word and from the header's names.

mod flags;
mod states;

use std::path::Path;

use super::columns::{LogColumns, label, listed};
use super::layout;
use super::ratio::Ratio;
use super::roles::{Meaning, Name, Role, Tense};
use crate::base::error::Error;
use crate::io::table::value::{key, shown, undecoded};

/// What is known of a log's columns before it is opened.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Given {
    /// The columns that the user has named for a role. An empty list says that none plays it.
    pub roles: Vec<(Role, Vec<String>)>,
    /// A model's columns, which are the state if the log has them all and the user names no others.
    pub expected: Vec<String>,
    /// The count of numbers in that model's state.
    pub expected_width: Option<usize>,
}

impl std::ops::Deref for Given {
    type Target = [(Role, Vec<String>)];

    fn deref(&self) -> &Self::Target {
        &self.roles
    }
}

/// Why the columns cannot be told, and the one to blame if there is one.
pub(super) struct ColumnError {
    pub column: Option<usize>,
    pub cause: String,
}

impl ColumnError {
    pub fn new(column: Option<usize>, cause: impl std::fmt::Display) -> Self {
        Self { column, cause: cause.to_string() }
    }

    pub fn into_error(self, path: &Path, line: Option<u64>, keys: &[String]) -> Error {
        let column = self.column.map(|column| label(keys, column));
        Error::at(path, line, column, self.cause)
    }
}

/// Whether a header is likely to have this name.
pub(super) fn is_known(name: &str, given: &Given) -> bool {
    let parsed = Name::parse(name);
    let is_given = |other: &String| key(other.as_bytes()) == name && !is_position(other);
    let is_common = parsed.may_be_probability() || parsed.means(Meaning::Is(Role::Step));
    (parsed.meaning.is_some() && !is_common)
        || parsed.implies_two_policies()
        || name.starts_with("next_")
        || name.ends_with("_next")
        || given.iter().flat_map(|(_, names)| names).any(is_given)
        || given.expected.iter().any(|column| column == name || layout::source(column) == name)
}

pub(super) fn is_position(name: &str) -> bool {
    name.trim().parse::<usize>().is_ok()
}

/// `keys` are the names of `width` columns, or none if there is no header.
pub(super) fn find(
    keys: &[String],
    width: usize,
    given: &Given,
) -> Result<LogColumns, ColumnError> {
    let found = find_roles(keys, width, given);
    let Some(state) = layout::locate(&given.expected, keys) else {
        return found.map_err(|error| match &given.expected[..] {
            [] => error,
            names => {
                let cause =
                    format_args!("{}; the model's state is {}", error.cause, layout::listed(names));
                ColumnError::new(error.column, cause)
            }
        });
    };
    let is_state = |found: &LogColumns| {
        found.observation.len() == state.len()
            && state.iter().all(|k| found.observation.contains(k))
    };
    // Beside `prev_x`, the model's `x` is the next state. The names then differ, which is refused.
    let is_earlier = |found: &LogColumns| {
        let names = found.observation.iter().map(|&column| Name::parse(&keys[column]));
        let bases = Vec::from_iter(state.iter().map(|&column| Name::parse(&keys[column]).base));
        names.filter(|name| name.tense == Tense::Before && bases.contains(&name.base)).count()
            == state.len()
    };
    if given.iter().any(|given| given.0 == Role::Obs)
        || found.as_ref().is_ok_and(|found| is_state(found) || is_earlier(found))
    {
        return found;
    }
    let mut given = given.clone();
    given.roles.push((Role::Obs, state.iter().map(|&column| keys[column].clone()).collect()));
    find_roles(keys, width, &given)
}

fn find_roles(keys: &[String], width: usize, given: &Given) -> Result<LogColumns, ColumnError> {
    let names = keys.iter().map(|key| Name::parse(key)).collect();
    let mut search = Search { keys, names, free: vec![true; width], given: Vec::new() };
    for (role, names) in given.iter() {
        search.give(*role, names)?;
    }
    let mut columns = LogColumns::default();
    search.states(&mut columns)?;
    if wants_states_alone(given) {
        let reward = search.open().find(|(_, name)| name.means(Meaning::Is(Role::Reward)));
        return Ok(LogColumns {
            idle_reward: reward.map(|found| found.0),
            unread: (0..width).filter(|column| !columns.observation.contains(column)).collect(),
            observation: columns.observation,
            expected_width: given.expected_width,
            warnings: columns.warnings,
            ..LogColumns::default()
        });
    }
    search.rewards(&mut columns)?;
    // In a table of words, `d` is more likely a distance.
    let letters = search.names.get(columns.rewards[0]).is_some_and(Name::is_short);
    columns.action = search.action(letters);
    let mut one = |role| search.one(Meaning::Is(role), letters);
    (columns.agent, columns.env) = (one(Role::Agent)?, one(Role::Env)?);
    columns.episode = one(Role::Episode)?;
    columns.ratio = search.ratio()?;
    columns.agent_is_alias = search.given(Role::Agent).is_none()
        && columns.agent.is_some_and(|agent| !search.names[agent].is_standard);
    columns.flags = search.flags(&columns, letters)?;
    search.signs(&mut columns)?;
    if search.given(Role::Importance).is_none()
        && columns.ratio.columns().next().is_none()
        && let Some(&rho) = columns.unread.iter().find(|&&k| search.key(k) == "rho")
    {
        let cause = "if this is the importance ratio, give --column importance=rho, and if not, \
                     --column importance=";
        return Err(ColumnError::new(Some(rho), cause));
    }
    Ok(columns)
}

/// A reader that is given no column for the reward reads nothing but the states.
pub(super) fn wants_states_alone(given: &Given) -> bool {
    given.iter().any(|(role, names)| *role == Role::Reward && names.is_empty())
}

/// Columns with one stem: `obs`, or `obs_0`, `obs_1`…, or both.
type Family = Vec<usize>;

struct Search<'a> {
    keys: &'a [String],
    names: Vec<Name>,
    /// Whether each column is still without a role.
    free: Vec<bool>,
    given: Vec<(Role, Vec<usize>)>,
}

impl Search<'_> {
    fn key(&self, column: usize) -> String {
        label(self.keys, column)
    }

    fn give(&mut self, role: Role, names: &[String]) -> Result<(), ColumnError> {
        if names.len() > 1 && !role.is_vector() {
            return Err(ColumnError::new(None, format_args!("--column {role} takes one column")));
        }
        let mut columns = Vec::new();
        for name in names {
            let (wanted, width) = (key(name.as_bytes()), self.free.len());
            let mut named = (0..self.keys.len()).filter(|&column| self.keys[column] == wanted);
            let position = name.trim().parse().ok().filter(|place| (1..=width).contains(place));
            let column = match (named.next(), named.next(), position) {
                (Some(first), Some(second), _) => return Err(self.repeated(first, second)),
                (Some(column), ..) => column,
                (None, _, Some(place)) => place - 1,
                (None, _, None) => {
                    let name = shown(name.as_bytes());
                    if let Some(cause) = self.keys.iter().find_map(|key| undecoded(key)) {
                        return Err(ColumnError::new(None, cause));
                    }
                    let all = listed(self.keys, &(0..width).collect::<Vec<_>>());
                    let cause =
                        format_args!("--column {role} names {name}, but there are only {all}");
                    return Err(ColumnError::new(None, cause));
                }
            };
            // The episodes of a log may be its streams.
            let may_share = |other: Role| [role, other].iter().all(|role| !role.is_vector());
            let earlier = self.given.iter().find(|(_, columns)| columns.contains(&column));
            if columns.contains(&column) || earlier.is_some_and(|(other, _)| !may_share(*other)) {
                return Err(ColumnError::new(Some(column), "--column names this column twice"));
            }
            self.free[column] = false;
            columns.push(column);
        }
        self.given.push((role, columns));
        Ok(())
    }

    fn given(&self, role: Role) -> Option<Vec<usize>> {
        self.given.iter().find(|given| given.0 == role).map(|given| given.1.clone())
    }

    fn take(&mut self, columns: Vec<usize>) -> Vec<usize> {
        columns.iter().for_each(|&column| self.free[column] = false);
        columns
    }

    fn open(&self) -> impl Iterator<Item = (usize, &Name)> {
        self.names.iter().enumerate().filter(|(column, _)| self.free[*column])
    }

    fn repeated(&self, first: usize, second: usize) -> ColumnError {
        let (name, a, b) = (self.key(first), first + 1, second + 1);
        let cause = format_args!("columns {a} and {b} both stand for `{name}`; keep one of them");
        ColumnError::new(Some(second), cause)
    }

    fn missing(&self, name: &str, role: Role) -> ColumnError {
        let free: Vec<usize> = (0..self.free.len()).filter(|&column| self.free[column]).collect();
        let among = match free.is_empty() {
            true => String::new(),
            false => format!(", from {}", listed(self.keys, &free)),
        };
        let cause = format_args!(
            "the header has no column `{name}`; name it with --column {role}=NAME[,NAME...]{among}"
        );
        ColumnError::new(None, cause)
    }

    /// The free columns for `role` in this tense, the most trusted family first.
    fn families(&self, role: Role, tense: Tense) -> Vec<Family> {
        let found = self.open().filter(|(_, name)| name.means(Meaning::Is(role)));
        let mut found: Vec<_> = found.filter(|(_, name)| name.tense == tense).collect();
        let family =
            |name: &Name| (!name.is_standard, name.meaning.map(|m| m.1), name.stem.clone());
        found.sort_by_cached_key(|(column, name)| (family(name), name.number, *column));
        let families = found.chunk_by(|a, b| family(a.1) == family(b.1));
        families.map(|family| family.iter().map(|member| member.0).collect()).collect()
    }

    /// A family's numbered columns in order, or else its one without a number.
    fn members(&self, family: &[usize]) -> Result<Vec<usize>, ColumnError> {
        let number = |column: usize| self.names[column].number;
        if let Some(pair) = family.windows(2).find(|pair| number(pair[0]) == number(pair[1])) {
            return Err(self.repeated(pair[0], pair[1]));
        }
        let numbered = &family[usize::from(number(family[0]).is_none())..];
        // Beside a column without a number, that one may be meant as number 0.
        let first = usize::from(number(family[0]) == Some(1));
        match (first..).zip(numbered).find(|&(expected, &column)| number(column) != Some(expected))
        {
            Some((expected, &column)) => {
                let stem = self.keys[column].trim_end_matches(|c: char| c.is_ascii_digit());
                let cause = format_args!(
                    "`{stem}{expected}` is missing; number them from 0 or 1, with no gap"
                );
                Err(ColumnError::new(Some(column), cause))
            }
            None => Ok(if numbered.is_empty() { family } else { numbered }.to_vec()),
        }
    }

    fn rewards(&mut self, columns: &mut LogColumns) -> Result<(), ColumnError> {
        let mut families = self.families(Role::Reward, Tense::Now);
        let later = self.families(Role::Reward, Tense::Next);
        let is_under_next = |family: &Family| {
            self.keys[family[0]]
                .strip_prefix("next")
                .is_some_and(|rest| rest.starts_with(['.', '/']))
        };
        // Flattened with `_`, TorchRL's `next` shows only in that it holds both of its flags too.
        let has_later = |role| !self.families(role, Tense::Next).is_empty();
        let is_torchrl = later.iter().any(is_under_next)
            || (has_later(Role::Done) && has_later(Role::Terminated));
        let place = if is_torchrl { 0 } else { families.len() };
        families.splice(place..place, later);
        let rewards = match (self.given(Role::Reward), families.first()) {
            (Some(given), _) => {
                let sharers = given.iter().filter(|_| given.len() > 1);
                columns.sharers = sharers.map(|&column| self.key(column)).collect();
                given
            }
            (None, Some(family)) => {
                let members = self.members(family)?;
                let numbers = members.iter().filter_map(|&column| self.names[column].number);
                columns.sharers = numbers.map(|number| number.to_string()).collect();
                if members.len() < family.len() {
                    let (all, own) = (self.key(family[0]), self.key(members[0]));
                    let cause =
                        format!("`{all}` is ignored, since `{own}`… give each agent's reward");
                    columns.warnings.push(cause);
                }
                if let Some(other) = families.get(1).filter(|other| other.len() > 1) {
                    columns.warnings.push(format!(
                        "the reward is {}, and not {}; --column reward=NAME[,NAME...] chooses otherwise",
                        listed(self.keys, &members),
                        listed(self.keys, other)
                    ));
                }
                members
            }
            (None, None) => Vec::new(),
        };
        if rewards.is_empty() {
            return Err(self.missing("reward", Role::Reward));
        }
        columns.rewards = self.take(rewards);
        Ok(())
    }

    /// No run needs the action, so columns that make no sense as one are left unread.
    fn action(&mut self, letters: bool) -> Vec<usize> {
        let found = self.given(Role::Action).or_else(|| {
            let families = self.families(Role::Action, Tense::Now);
            let family = families.first().filter(|f| letters || !self.names[f[0]].is_short())?;
            self.members(family).ok()
        });
        self.take(found.unwrap_or_default())
    }

    fn one(&mut self, meaning: Meaning, letters: bool) -> Result<Option<usize>, ColumnError> {
        if let Meaning::Is(role) = meaning
            && let Some(given) = self.given(role)
        {
            return Ok(given.first().copied());
        }
        // TorchRL and LeRobot write `next.done`.
        let is_flag = matches!(
            meaning,
            Meaning::NotDone
                | Meaning::Is(
                    Role::Done
                        | Role::Terminated
                        | Role::Truncated
                        | Role::Continues
                        | Role::Importance
                )
        );
        let fits = |name: &Name| name.tense == Tense::Now || (name.tense == Tense::Next && is_flag);
        let found = self.open().filter(|(_, name)| name.means(meaning) && fits(name));
        let mut found: Vec<_> = found.filter(|(_, name)| letters || !name.is_short()).collect();
        // Where the reward stands under `next`, the flags beside the state are those of the step before.
        let is_later = |name: &Name| name.tense == Tense::Next;
        let pays_later =
            self.names.iter().zip(&self.free).any(|(name, free)| {
                !free && name.means(Meaning::Is(Role::Reward)) && is_later(name)
            });
        let rank = |name: &Name| {
            (is_later(name) != pays_later, !name.is_standard, name.meaning.map(|m| m.1))
        };
        found.sort_by_key(|(_, name)| rank(name));
        if let [(first, _), (second, _), ..] = found[..]
            && self.keys[first] == self.keys[second]
        {
            return Err(self.repeated(first, second));
        }
        let column = found.first().map(|found| found.0);
        Ok(self.take(column.into_iter().collect()).pop())
    }

    /// What the user has named overrules what is only found by its name.
    fn ratio(&mut self) -> Result<Ratio, ColumnError> {
        let [names_ratio, names_behaviour, names_target] =
            [Role::Importance, Role::Behaviour, Role::Target]
                .map(|role| self.given(role).map(|columns| !columns.is_empty()));
        let names_policy = [names_behaviour, names_target].contains(&Some(true));
        let importance = match names_policy && names_ratio.is_none() {
            true => None,
            false => self.one(Meaning::Is(Role::Importance), false)?,
        };
        let alone = Ratio { importance, probabilities: None };
        let is_declined = [names_behaviour, names_target].contains(&Some(false));
        if is_declined || (names_ratio == Some(true) && !names_policy) {
            return Ok(alone);
        }
        let sign = self.open().find(|(_, name)| name.implies_two_policies()).map(|found| found.0);
        let behaviour = self.one(Meaning::Is(Role::Behaviour), false)?;
        let target = self.one(Meaning::Is(Role::Target), false)?;
        let is_meant = names_policy || sign.is_some();
        match (behaviour, target) {
            (Some(behaviour), Some(target))
                if is_meant || self.names[behaviour].stem == "behavior" =>
            {
                return Ok(Ratio { importance, probabilities: Some([behaviour, target]) });
            }
            // RLlib writes `action_prob` for any log, and `target` may be a return or a goal.
            (Some(_), Some(_)) if importance.is_none() => {}
            _ if names_policy || (is_meant && importance.is_none()) => {}
            _ => {
                behaviour.into_iter().chain(target).for_each(|column| self.free[column] = true);
                return Ok(alone);
            }
        }
        let cause = "this points to two policies, but the probabilities of both are not clear; name them \
                     with --column behaviour=NAME --column target=NAME, or give --column target= to \
                     evaluate the policy that made the log";
        Err(ColumnError::new(sign.or(target).or(behaviour), cause))
    }
}
