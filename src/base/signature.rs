//! What makes two runs the same run. Checkpoints, lone agents and ranks all compare this.

use std::fmt::Display;

use crate::base::block::Block;
use crate::base::error::{Error, Result};

const HEADER: &str = "dpeval settings 1";
/// The settings in which agents may differ without moving the answer.
const OWN: [&str; 6] =
    ["range of agents", "average", "noise", "seed", "checksum of the start", "batch size"];
/// These count only where both sides know them. A problem that was given as matrices does not, and a stored
/// checkpoint need not know the last.
const WHERE_KNOWN: [&str; 5] =
    ["discount", "lambda", "features", "weighting", "checksum of the agents' shares"];

/// Names, and values that must be the same to the letter. Checkpoints store them, so a setting that is
/// added must be named only where it is set.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Signature(pub Vec<(String, String)>);

impl Signature {
    #[must_use]
    pub fn with(self, name: &str, value: impl Display) -> Self {
        self.with_any(name, Some(value))
    }

    /// Adds a setting, if it is set.
    #[must_use]
    pub fn with_any(mut self, name: &str, value: Option<impl Display>) -> Self {
        self.0.extend(value.map(|value| (name.to_owned(), value.to_string())));
        self
    }

    #[must_use]
    pub fn and(mut self, more: &Self) -> Self {
        self.0.extend_from_slice(&more.0);
        self
    }

    #[must_use]
    pub fn without(mut self, names: &[&str]) -> Self {
        self.0.retain(|(name, _)| !names.contains(&name.as_str()));
        self
    }

    /// The part that all of a team must share.
    #[must_use]
    pub fn shared(self) -> Self {
        self.without(&OWN)
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|entry| entry.0 == name).map(|entry| entry.1.as_str())
    }

    /// Demands that the signature of `origin` is this one, and names the first thing that differs.
    pub fn admit(&self, other: &Self, origin: &str) -> Result<()> {
        for (name, _) in self.0.iter().chain(&other.0) {
            let sides = [self, other].map(|side| side.get(name));
            let is_unknown = sides.contains(&None) && WHERE_KNOWN.contains(&name.as_str());
            if sides[0] != sides[1] && !is_unknown {
                let [here, there] = sides.map(|side| side.unwrap_or("not set"));
                return Err(Error::mismatch(origin, name, here, there));
            }
        }
        Ok(())
    }

    /// A line for each setting.
    pub fn to_text(&self) -> String {
        let line = |(name, value): &(String, String)| format!("{name}: {}\n", value.escape_debug());
        format!("{HEADER}\n{}", String::from_iter(self.0.iter().map(line)))
    }

    /// As [`admit`](Self::admit), for the text of another signature.
    pub fn admit_text(&self, text: &str, origin: &str) -> Result<()> {
        let parse = |text: &str| {
            let lines = text.strip_prefix(HEADER)?.strip_prefix('\n')?.strip_suffix('\n')?.lines();
            let entry =
                |line: &str| line.split_once(": ").map(|(name, value)| (name.into(), value.into()));
            lines.map(entry).collect::<Option<_>>().map(Self)
        };
        let name = format_args!("the text of {origin}'s settings");
        let refusal =
            || Error::invalid(name, "some other text", "the whole of what `settings` gives");
        // Both go through their text, so that they are escaped alike.
        let (own, other) = parse(&self.to_text()).zip(parse(text)).ok_or_else(refusal)?;
        own.admit(&other, origin)
    }

    /// Fails on every rank, unless all have the signature of the first.
    pub fn agree(&self, team: &Block) -> Result<()> {
        let Some(ranks) = team.ranks() else { return Ok(()) };
        let first = ranks.first_text(Some(self.to_text())).unwrap_or_default().1;
        team.agree(self.admit_text(&first, "rank 0"))
    }
}

/// A short text that tells one feature map from any other: its kind, and a checksum of its parameters.
pub(crate) fn describe(map: &impl std::fmt::Debug) -> Option<String> {
    let text = format!("{map:?}");
    let kind = text.split(|letter: char| !letter.is_alphanumeric()).next()?;
    Some(format!("{kind} with the checksum {:08x}", crc32fast::hash(text.as_bytes())))
}
