//! The objects of a file of JSON, one at a time, with Python's `NaN` and `Infinity`.

use std::collections::VecDeque;
use std::fmt::{self, Display};
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::source::{Bytes, failure};
use crate::base::error::{Error, Result};
use crate::limits;

/// Bytes read at once.
const BLOCK_BYTES: u64 = 1 << 16;
/// How deeply values may nest.
const DEPTH: usize = 128;

/// An object's entries, in the file's order.
pub(super) type Object = Vec<(String, Value)>;

#[derive(Clone, Default, PartialEq)]
pub(super) enum Value {
    #[default]
    Null,
    Flag(bool),
    Number(f64),
    /// The digits of a whole number that an `f64` cannot tell from its neighbours.
    Long(String),
    Text(String),
    List(Vec<Value>),
    Object(Object),
}

impl Value {
    pub fn as_list(&self) -> Option<&[Self]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(entries) = self { Some(entries) } else { None }
    }

    /// The first item, if this is a list.
    pub fn first(&self) -> Option<&Self> {
        self.as_list()?.first()
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value of JSON")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Flag(flag))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Value, E> {
        self.visit_i128(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Value, E> {
        self.visit_u128(number.into())
    }

    fn visit_i128<E: de::Error>(self, number: i128) -> Result<Value, E> {
        u128::try_from(number).map_or(Ok(Value::Number(number as f64)), |own| self.visit_u128(own))
    }

    fn visit_u128<E: de::Error>(self, number: u128) -> Result<Value, E> {
        Ok(if number < 1 << 53 {
            Value::Number(number as f64)
        } else {
            Value::Long(number.to_string())
        })
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Number(number))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        Ok(Value::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Value::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let entries = std::iter::from_fn(|| entries.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Value::Object)
    }
}

/// How far an object reaches, as its brackets show.
#[derive(Default)]
struct Extent {
    bytes: usize,
    depth: usize,
    is_quoted: bool,
    /// Whether it has `NaN` or `Infinity`, which only JSON5 allows.
    needs_json5: bool,
}

impl Extent {
    /// Reads on in the object's `text`, and says whether that is enough to parse or refuse it.
    fn grow(&mut self, text: &[u8]) -> bool {
        while let Some(&byte) = text.get(self.bytes) {
            self.bytes += 1;
            match (self.is_quoted, byte) {
                (_, b'"') => self.is_quoted ^= true,
                (true, b'\\') => self.bytes += 1,
                // Neither is JSON, and JSON5's comments and other quotes could hide brackets.
                (true, b'\n') | (false, b'/' | b'\'') => return true,
                (false, b'{' | b'[') if self.depth == DEPTH => return true,
                (false, b'{' | b'[') => self.depth += 1,
                (false, b'}' | b']') if self.depth == 1 => return true,
                (false, b'}' | b']') => self.depth -= 1,
                (false, b'N' | b'I') => self.needs_json5 = true,
                _ => {}
            }
        }
        false
    }
}

/// Whether a text that starts so is JSON. One line of it may be a table's title.
pub(super) fn starts(start: &[u8]) -> bool {
    let lines = start.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::trim_ascii);
    let mut lines = lines.filter(|line| !line.is_empty() && !is_comment(line));
    let Some([opening @ (b'{' | b'['), rest @ ..]) = lines.next() else { return false };
    let second = lines.next();
    let inside = rest.trim_ascii_start().first().or(second.and_then(<[u8]>::first));
    let opens = matches!((opening, inside), (b'{', _) | (_, None | Some(b'{' | b'[' | b']')));
    let is_whole = matches!(rest.last(), Some(b'}' | b']'));
    let is_open = !is_whole && (*opening == b'[' || inside == Some(&b'"'));
    opens && second.is_none_or(|line| is_open || b"{[,]}".contains(&line[0]))
}

/// Whether a line between objects is a comment, or the fence of text pasted from Markdown.
fn is_comment(line: &[u8]) -> bool {
    matches!(line, [b'#' | b'/' | b'`', ..])
}

/// Objects that follow one another, as in JSON Lines, or stand in arrays. Only one is held at a time.
pub(super) struct Objects {
    path: PathBuf,
    /// `None` at the end of the file.
    source: Option<Bytes>,
    /// What has been read, and how much of it is used.
    block: Vec<u8>,
    used: usize,
    line: u64,
    /// The arrays that are open, and whether the last thing in the innermost was an item.
    depth: usize,
    follows_item: bool,
    /// The arrays that have begun within another, each of which holds an episode.
    episodes: usize,
    /// The records that the file's only object held.
    waiting: VecDeque<(u64, Object)>,
}

impl Objects {
    pub fn new(path: &Path, text: Bytes) -> Self {
        Self {
            path: path.to_owned(),
            source: Some(text),
            block: Vec::new(),
            used: 0,
            line: 1,
            depth: 0,
            follows_item: false,
            episodes: 0,
            waiting: VecDeque::new(),
        }
    }

    /// The first object, with the line on which it starts. If it is the only one, and wraps a table,
    /// the table's records take its place. `is_record` tells an object that needs no unwrapping.
    pub fn first(&mut self, is_record: impl Fn(&Object) -> bool) -> Result<Option<(u64, Object)>> {
        let Some((line, object)) = self.next()? else { return Ok(None) };
        if !self.is_spent()? {
            return Ok(Some((line, object)));
        }
        self.waiting.extend(unwrapped(object, is_record).into_iter().map(|record| (line, record)));
        self.next()
    }

    /// Whether nothing follows the objects that were taken.
    pub fn is_spent(&mut self) -> Result<bool> {
        Ok(self.waiting.is_empty() && self.depth == 0 && self.peek()?.is_none())
    }

    /// The next object, with the line on which it starts.
    pub fn next(&mut self) -> Result<Option<(u64, Object)>> {
        if let Some(record) = self.waiting.pop_front() {
            return Ok(Some(record));
        }
        loop {
            let takes_item = self.depth == 0 || !self.follows_item;
            match self.peek()? {
                None if self.depth == 0 => return Ok(None),
                None => return Err(self.error("the file ends inside an array of JSON")),
                Some(b'{') if takes_item => return self.object().map(Some),
                Some(b'[') if takes_item && self.depth < 2 => {
                    self.episodes += self.depth;
                    self.depth += 1;
                    self.follows_item = false;
                }
                Some(b',') if !takes_item => self.follows_item = false,
                Some(b']') if self.depth > 0 => {
                    self.depth -= 1;
                    self.follows_item = true;
                }
                Some(_) => {
                    return Err(self.error(
                        "this is not one whole JSON object; a log is objects with named keys, one after \
                         another or in an array, as from pandas' `to_json(orient=\"records\")`",
                    ));
                }
            }
            self.used += 1;
        }
    }

    fn object(&mut self) -> Result<(u64, Object)> {
        let line = self.line;
        let mut extent = Extent::default();
        while !extent.grow(&self.block[self.used..]) && self.source.is_some() {
            let name = self.error("the number of bytes read of this object");
            limits::within(name, &[extent.bytes], limits::JSON_BYTES)?;
            self.refill()?;
        }
        let bytes = extent.bytes.min(self.block.len() - self.used);
        let text = std::str::from_utf8(&self.block[self.used..][..bytes]).map_err(|_| {
            self.error("this is not UTF-8; name the file's encoding with --encoding")
        })?;
        let parsed = match extent.needs_json5 {
            true => json5::from_str(text).map_err(|cause| cause.to_string()),
            false => serde_json::from_str(text).map_err(|cause| cause.to_string()),
        };
        let broken =
            |cause| self.error(format_args!("this is not one whole JSON object ({cause} of it)"));
        let mut object = parsed.map(into_record).map_err(broken)?.unwrap_or_default();
        self.pass(bytes);
        self.follows_item = true;
        if self.depth == 2 && keys(&object).all(|key| key != "episode") {
            object.push(("episode".into(), Value::Number(self.episodes as f64)));
        }
        Ok((line, object))
    }

    /// The next byte that is neither white space nor in a comment.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            let text = &self.block[self.used..];
            self.pass(text.len() - text.trim_ascii_start().len());
            if is_comment(&self.block[self.used..]) {
                self.pass_line()?;
                continue;
            }
            if self.used < self.block.len() || self.source.is_none() {
                return Ok(self.block.get(self.used).copied());
            }
            self.refill()?;
        }
    }

    fn pass_line(&mut self) -> Result<()> {
        loop {
            let text = &self.block[self.used..];
            let end = memchr::memchr2(b'\n', b'\r', text);
            self.used += end.unwrap_or(text.len());
            if end.is_some() || self.source.is_none() {
                return Ok(());
            }
            self.refill()?;
        }
    }

    fn pass(&mut self, bytes: usize) {
        self.line += memchr::memchr_iter(b'\n', &self.block[self.used..][..bytes]).count() as u64;
        self.used += bytes;
    }

    /// Drops what is used of the block, and reads on.
    fn refill(&mut self) -> Result<()> {
        let Some(source) = &mut self.source else { return Ok(()) };
        self.block.drain(..std::mem::take(&mut self.used));
        let count = source.take(BLOCK_BYTES).read_to_end(&mut self.block);
        if count.map_err(|cause| failure(&self.path, cause))? == 0 {
            self.source = None;
        }
        Ok(())
    }

    fn error(&self, cause: impl Display) -> Error {
        Error::at(&self.path, Some(self.line), None, cause)
    }
}

/// The records of a table that is one object, in any of the ways in which pandas turns it.
fn unwrapped(mut object: Object, is_record: impl Fn(&Object) -> bool) -> Vec<Object> {
    if is_indexed(&object) && object.iter().all(|(_, row)| row.as_object().is_some()) {
        return in_order(object).filter_map(into_record).collect();
    }
    let index = object.first().and_then(|(_, column)| column.as_object());
    let is_column = |column: &Value| {
        column.as_object().zip(index).is_some_and(|(own, index)| keys(own).eq(keys(index)))
    };
    if index.is_some_and(is_indexed) && object.iter().all(|(_, column)| is_column(column)) {
        let record = |(name, cells)| Some((name, in_order(into_record(cells)?)));
        let mut columns = Vec::from_iter(object.into_iter().filter_map(record));
        let row = || {
            columns.iter_mut().map(|(name, cells)| Some((name.clone(), cells.next()?))).collect()
        };
        return std::iter::from_fn(row).collect();
    }
    if is_record(&object) {
        return vec![object];
    }
    let list = |name: &str| object.iter().find(|(key, _)| key == name)?.1.as_list();
    let text = |name: &Value| if let Value::Text(name) = name { Some(name.clone()) } else { None };
    let names =
        list("columns").and_then(|names| names.iter().map(text).collect::<Option<Vec<_>>>());
    if let Some((names, rows)) = names.zip(list("data")) {
        let record = |row: &Value| {
            let cells = row.as_list().filter(|cells| cells.len() == names.len())?;
            Some(names.iter().cloned().zip(cells.iter().cloned()).collect())
        };
        if let Some(records) = rows.iter().map(record).collect() {
            return records;
        }
    }
    let holds_records = |value: &Value| {
        let first = value.first().and_then(Value::as_object);
        first.is_some_and(|first| is_record(first) || steps_of(first).is_some())
            && value.as_list().into_iter().flatten().all(|item| item.as_object().is_some())
    };
    let places = Vec::from_iter((0..object.len()).filter(|&k| holds_records(&object[k].1)));
    if let [only] = places[..]
        && let Value::List(records) = std::mem::take(&mut object[only].1)
    {
        return records.into_iter().filter_map(into_record).collect();
    }
    vec![object]
}

/// Where an episode holds its steps as RLDS does: under `steps`, as objects or as one object of lists.
pub(super) fn steps_of(episode: &Object) -> Option<usize> {
    let holds_steps = |value: &Value| value.first().unwrap_or(value).as_object().is_some();
    episode.iter().position(|(key, value)| key == "steps" && holds_steps(value))
}

pub(super) fn into_record(value: Value) -> Option<Object> {
    let Value::Object(mut record) = value else { return None };
    // TorchRL keeps a step's outcome under `next`.
    let place = keys(&record).position(|key| key == "next");
    if let Some(place) = place
        && let Value::Object(later) = &mut record[place].1
        && !is_indexed(later)
    {
        let later = std::mem::take(later).into_iter();
        record.splice(place..=place, later.map(|(key, value)| (format!("next.{key}"), value)));
    }
    Some(record)
}

fn keys(object: &Object) -> impl Iterator<Item = &String> {
    object.iter().map(|(key, _)| key)
}

/// Whether the keys are the numbers of rows.
fn is_indexed(object: &Object) -> bool {
    !object.is_empty() && keys(object).all(|key| key.parse::<i64>().is_ok())
}

/// The rows under their numbers. A writer that sorts its keys puts row 10 before row 2.
fn in_order(mut rows: Object) -> impl Iterator<Item = Value> {
    if keys(&rows).is_sorted() {
        rows.sort_by_cached_key(|(key, _)| key.parse::<i64>().ok());
    }
    rows.into_iter().map(|(_, row)| row)
}
