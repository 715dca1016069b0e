//! A log in JSON: an object for each step or, as RLlib writes, for many.

use std::collections::VecDeque;

use super::arrays::{Array, Arrays, HeldArrays};
use super::batch::Batch;
use super::columns::LogColumns;
use super::roles::{Meaning, Name, Role};
use super::search::{self, ColumnError, Given, is_known};
use super::streams::{FileRows, Vocabulary};
use super::{memory, rearranged};
use crate::base::error::{Error, Result};
use crate::io::json::{Object, Objects, Value, into_record, steps_of};
use crate::io::table::value::{key, shown};
use crate::io::table::{Lines, vector};

/// Steps in a batch.
const STEPS: usize = 1 << 10;

pub(super) fn read(
    lines: Lines,
    given: &Given,
    is_vector: bool,
    words: &mut Vocabulary,
) -> Result<FileRows> {
    let path = lines.path().to_owned();
    let empty = || Error::file(&path, "the file is empty");
    let mut objects = Objects::new(&path, lines.into_text());
    let is_record = |object: &Object| {
        let keys = Vec::from_iter(object.iter().map(|(name, _)| key(name.as_bytes())));
        search::find(&keys, keys.len(), given).is_ok()
    };
    let (line, first) = objects.first(is_record)?.ok_or_else(empty)?;
    let is_nested = !is_record(&first) && steps_of(&first).is_some();
    let mut records =
        Records { objects, episodes: is_nested.then_some(0), waiting: VecDeque::new() };
    records.add(line, first);
    let (line, first) = records.next()?.ok_or_else(empty)?;
    let names: Vec<String> = first.iter().map(|(name, _)| name.clone()).collect();
    let keys: Vec<String> = names.iter().map(|name| key(name.as_bytes())).collect();
    let columns = search::find(&keys, keys.len(), given);
    let columns = columns.map_err(|error| error.into_error(&path, Some(line), &keys))?;
    let has_steps = columns.rewards.first().is_some_and(|&k| first[k].1.as_list().is_some());
    let is_rearranged = !is_nested && keys.iter().any(|key| rearranged::needs(&keys, key));
    if has_steps && is_rearranged && records.objects.is_spent()? {
        let whole = |(_, value): &(String, Value)| {
            let rows = value.as_list().unwrap_or(std::slice::from_ref(value));
            stack(&Vec::from_iter(rows)).unwrap_or_default()
        };
        let arrays = first.iter().map(whole).collect();
        let held = HeldArrays { name: path.to_string_lossy().into_owned(), keys, arrays };
        return memory::read(&held, given, is_vector, words);
    }
    let mut next = Some((line, first));
    let (mut rows, mut batch) = (None::<FileRows>, Batch::default());
    while let Some((line, object)) = next {
        let locate = |error: ColumnError| error.into_error(&path, Some(line), &keys);
        let known = values_of(object, &names, given).map_err(locate)?;
        let arrays = arrays_of(&known, &columns).map_err(locate)?;
        let arrays = Arrays::new(&columns, &arrays, is_vector).map_err(locate)?;
        let rows = match &mut rows {
            Some(rows) => rows,
            none => {
                let rows = none.insert(FileRows::new(&path, &keys, &columns, arrays.widths())?);
                rows.layout = arrays.layout(&keys);
                rows
            }
        };
        if columns.next_observation.is_empty() {
            if rows.has_next != arrays.has_last_state
                && (!rows.is_empty() || !batch.rows.is_empty())
            {
                return Err(locate(ColumnError::new(
                    None,
                    "only some lines have a state more than rewards",
                )));
            }
            rows.has_next = arrays.has_last_state;
        }
        arrays.write(0..arrays.times(), rows.widths, line, &mut batch).map_err(locate)?;
        next = records.next()?;
        if batch.rows.len() >= STEPS || next.is_none() {
            rows.add(&mut std::mem::take(&mut batch), words)?;
        }
    }
    rows.ok_or_else(empty)
}

/// A file's objects, or the steps within each where they are episodes.
struct Records {
    objects: Objects,
    /// How many of those have been opened.
    episodes: Option<usize>,
    waiting: VecDeque<(u64, Object)>,
}

impl Records {
    fn next(&mut self) -> Result<Option<(u64, Object)>> {
        while self.waiting.is_empty()
            && let Some((line, object)) = self.objects.next()?
        {
            self.add(line, object);
        }
        Ok(self.waiting.pop_front())
    }

    fn add(&mut self, line: u64, mut object: Object) {
        let place = object.iter().position(|(name, _)| name == "steps");
        let Some((count, place)) = self.episodes.as_mut().zip(place) else {
            return self.waiting.push_back((line, object));
        };
        let steps = match object.swap_remove(place).1 {
            Value::List(steps) => steps,
            lists => vec![lists],
        };
        // An episode's own flags and rewards are totals, and belong to no step.
        object
            .retain(|(name, _)| Name::parse(&key(name.as_bytes())).means(Meaning::Is(Role::Agent)));
        object.push(("episode".into(), Value::Number(*count as f64)));
        *count += 1;
        for mut step in steps.into_iter().map(|step| into_record(step).unwrap_or_default()) {
            for entry in &object {
                if step.iter().all(|own| own.0 != entry.0) {
                    step.push(entry.clone());
                }
            }
            self.waiting.push_back((line, step));
        }
    }
}

/// The value of each of the first object's `names`, which is `null` where this object lacks it.
fn values_of(object: Object, names: &[String], given: &Given) -> Result<Vec<Value>, ColumnError> {
    let mut values = vec![Value::Null; names.len()];
    for (place, (name, value)) in object.into_iter().enumerate() {
        let is_in_place = names.get(place) == Some(&name);
        match if is_in_place { Some(place) } else { names.iter().position(|own| *own == name) } {
            Some(column) => values[column] = value,
            None if is_known(&key(name.as_bytes()), given) => {
                let name = shown(name.as_bytes());
                let cause =
                    format_args!("{name} is not on the first line; write it in every object");
                return Err(ColumnError::new(None, cause));
            }
            None => {}
        }
    }
    Ok(values)
}

/// One object's values as arrays whose first axis is time.
fn arrays_of(values: &[Value], columns: &LogColumns) -> Result<Vec<Array>, ColumnError> {
    if let Some(&column) = columns.observation.iter().find(|&&k| values[k] == Value::Null) {
        return Err(ColumnError::new(
            Some(column),
            "it is `null` or left out, but every step needs its state",
        ));
    }
    let state = columns.observation[0];
    // Where only the states are read, they are their own count of steps.
    let reward = columns.rewards.first().copied().unwrap_or(state);
    let length = |column: usize| values[column].as_list().map(<[_]>::len);
    let flag = columns.flags.columns().next();
    // A list of rewards is one a step, unless the states or the flag show that it is one an agent.
    let is_many = match (length(reward), length(state)) {
        _ if columns.rewards.is_empty() => holds_many_states(values, columns),
        (Some(rewards), Some(states)) => {
            (rewards..=rewards + usize::from(columns.next_observation.is_empty())).contains(&states)
                && flag.is_none_or(|flag| length(flag).is_some())
        }
        (Some(_), None)
            if matches!(values[state], Value::Text(_)) && flag.and_then(length).is_some() =>
        {
            let cause = "the states are packed into one text; have RLlib write them with \
                         `output_compress_columns=[]`";
            return Err(ColumnError::new(Some(state), cause));
        }
        _ => false,
    };
    if let Some(flag) = flag.filter(|_| !is_many && holds_episode(values, columns)) {
        let cause = "this is one value, but the lists beside it seem to be an episode's steps; if so, write it \
                     as a list with an entry for each step, and if the rewards are those of agents, write \
                     the state as one flat list";
        return Err(ColumnError::new(Some(flag), cause));
    }
    let is_flat = matches!(values[state].first(), Some(Value::Number(_)));
    if is_many
        && is_flat
        && flag.is_none()
        && !columns.rewards.is_empty()
        && length(reward) > Some(1)
    {
        let cause = "these may be the rewards of several steps or of several agents; add \
                     `terminated`, as a list for steps and as one value for agents";
        return Err(ColumnError::new(Some(reward), cause));
    }
    let convert = |(column, value): (usize, &Value)| {
        let is_optional = columns.unread.contains(&column) || columns.action.contains(&column);
        let is_watched = !columns.skips(column);
        let steps = match (value, length(reward)) {
            _ if !is_watched => return Ok(Array::default()),
            (Value::List(steps), _) if is_many => steps.iter().collect(),
            (_, Some(count)) if is_many => vec![value; count],
            _ => vec![value],
        };
        match stack(&steps) {
            Err(cause) if !is_optional => Err(ColumnError::new(Some(column), cause)),
            outcome => Ok(outcome.unwrap_or_default()),
        }
    };
    values.iter().enumerate().map(convert).collect()
}

/// Whether an object's state is a list of vectors that lead into each other, or one more than its rewards.
fn holds_episode(values: &[Value], columns: &LogColumns) -> bool {
    let list = |columns: &[usize]| columns.first().and_then(|&column| values[column].as_list());
    let (Some(states @ [first, second, _, _, ..]), Some(rewards)) =
        (list(&columns.observation), list(&columns.rewards))
    else {
        return false;
    };
    first.as_list().is_some()
        && match list(&columns.next_observation) {
            Some(next) => first != second && next.starts_with(&states[1..]),
            None => states.len() == rewards.len() + 1,
        }
}

/// Whether an object that is read for its states alone has a list of them.
fn holds_many_states(values: &[Value], columns: &LogColumns) -> bool {
    let states = || columns.observation.iter().map(|&column| &values[column]);
    let length = |value: &Value| value.as_list().map(<[_]>::len);
    let mut numbers = Vec::new();
    let is_numeric = states().try_for_each(|value| flatten(value, &mut numbers)).is_ok();
    match columns.expected_width {
        _ if states().any(|value| value.as_list().is_none()) => false,
        Some(width) if is_numeric && numbers.len() == width => false,
        Some(_) if !is_numeric || columns.observation.len() > 1 => true,
        // One list of numbers is a state of the wrong width, unless all else is a list as long.
        Some(1) if values.iter().all(|value| length(value) == Some(numbers.len())) => {
            values.len() > 1
        }
        _ => states().any(|value| value.first().and_then(Value::as_list).is_some()),
    }
}

/// The array with these rows, of which some may be `null`.
fn stack(rows: &[&Value]) -> Result<Array, &'static str> {
    let mut array = Array { shape: vec![rows.len()], ..Array::default() };
    let Some(&first) = rows.iter().find(|row| ***row != Value::Null) else { return Ok(array) };
    let nested = std::iter::successors(Some(first), |value| value.first());
    array.shape.extend(nested.filter_map(|value| value.as_list().map(<[_]>::len)));
    if rows.iter().any(|row| is_name(row)) {
        let name = |row: &&Value| match row {
            Value::Text(text) | Value::Long(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            Value::Flag(flag) => flag.to_string(),
            _ => String::new(),
        };
        array.texts = rows.iter().map(name).collect();
        return Ok(array);
    }
    flatten(first, &mut array.numbers)?;
    let width = std::mem::take(&mut array.numbers).len();
    if width.saturating_mul(rows.len()) > crate::limits::LINE_BYTES {
        return Err("it has more missing entries than a line can hold");
    }
    for (count, row) in (1..).zip(rows) {
        match row {
            Value::Null => array.numbers.resize(count * width, f64::NAN),
            _ => flatten(row, &mut array.numbers)?,
        }
        if array.numbers.len() != count * width {
            return Err("its rows differ in length");
        }
    }
    Ok(array)
}

/// Whether a value is a word, or an id too long for an `f64`.
fn is_name(value: &Value) -> bool {
    match value {
        Value::Text(text) => {
            !vector::is_vector(text.as_bytes()) && vector::entry(text.as_bytes()).is_none()
        }
        _ => matches!(value, Value::Long(_)),
    }
}

fn flatten(value: &Value, numbers: &mut Vec<f64>) -> Result<(), &'static str> {
    match value {
        Value::List(values) => return values.iter().try_for_each(|value| flatten(value, numbers)),
        Value::Text(text) if vector::is_vector(text.as_bytes()) => {
            return vector::read(text.as_bytes(), numbers);
        }
        Value::Text(text) | Value::Long(text) => {
            numbers.push(vector::entry(text.as_bytes()).ok_or("it is not a vector of numbers")?)
        }
        Value::Object(_) => {
            return Err("it holds a dictionary; give each of its entries a key of its own");
        }
        Value::Flag(flag) => numbers.push(f64::from(*flag)),
        Value::Number(number) => numbers.push(*number),
        Value::Null => numbers.push(f64::NAN),
    }
    Ok(())
}
