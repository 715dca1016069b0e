//! Slips in writing a log that leave every cell valid, and show only where the log contradicts itself.

use std::cmp::Ordering;
use std::collections::HashSet;

use super::find::Order;
use super::stream::{
    Evidence, Stream, Termination, Unread, has_fractions, key, marked, moves, reach, sample,
};
use crate::io::log::marks::Marks;

/// Refuses the rows of zeros that a buffer holds before it is full.
pub(super) fn unfilled_rows(streams: &[Stream], has_next: bool) -> Result<(), String> {
    let mut count = 0;
    for stream in streams {
        let is_blank = |&row: &usize| {
            let step = stream.log.at(row);
            let mut numbers =
                [step.observation, step.next_observation, step.action].into_iter().flatten();
            step.reward == 0.0
                && numbers.all(|&number| number == 0.0)
                && Some(&stream.marks[row]) == stream.marks.last()
        };
        let blank = (0..stream.len()).rev().take_while(is_blank).count();
        // A walk may also come to rest in state 0.
        if blank < 2 || blank == stream.len() || !stream.jumps(stream.len() - blank - 1) {
            return Ok(());
        }
        // A queue is empty for a while now and then.
        let earlier = Vec::from_iter((0..stream.len() - blank).map(|row| is_blank(&row)));
        let runs = earlier.split(|is_blank| !is_blank).map(<[_]>::len);
        if runs.max().is_some_and(|longest| longest > 0 && blank <= 2 * longest + 2) {
            return Ok(());
        }
        count += blank;
    }
    if !has_fractions(streams) && (!has_next || count < 32 * streams.len()) {
        return Ok(());
    }
    Err(format!(
        "the last {count} rows are all zeros, as in a replay buffer that is not full; save only the part \
         that is filled, or with arrays also the buffer's `pos` and `full`"
    ))
}

/// Refuses next states that repeat the state, unless the task may just be slow to move.
pub(super) fn repeated_states(streams: &[Stream], order: &Order) -> Result<(), String> {
    // The state that a reset returns is often a copy, even where those of the steps are not.
    let is_inner = |stream: &Stream, row: usize| {
        row > 0 && !stream.has(row - 1, Marks::ENDS) && !stream.has(row, Marks::FLAGS)
    };
    let never_moves = streams.iter().all(|stream| {
        (0..stream.len()).all(|row| stream.stays(row) || stream.has(row, Marks::FLAGS))
    });
    let steps = sample(streams).filter(|&(stream, row)| {
        is_inner(stream, row) || (never_moves && !stream.has(row, Marks::FLAGS))
    });
    let staying = steps.clone().filter(|(stream, row)| stream.stays(*row));
    let count = staying.clone().count();
    if count == 0 || 4 * count < 3 * steps.count() {
        return Ok(());
    }
    let moved = staying
        .clone()
        .filter(|(stream, row)| !stream.has(*row, Marks::LAST) && stream.jumps(*row));
    let moved = moved.count();
    let is_wrong = if never_moves {
        // A lone whole number is no array that could have been overwritten.
        moved > 0 || (count >= 8 && (streams[0].log.inputs() > 1 || has_fractions(streams)))
    } else {
        let states: HashSet<_> =
            staying.map(|(stream, row)| key(stream.log.at(row).observation)).collect();
        let only_firsts_move = streams
            .iter()
            .all(|stream| (0..stream.len()).all(|row| stream.stays(row) || !is_inner(stream, row)));
        let is_ordered = (order.sign.is_some() && !order.is_shuffled) || only_firsts_move;
        count >= 8 && 2 * moved > count && (is_ordered || 2 * states.len() > count)
    };
    let share = if never_moves { "every" } else { "nearly every" };
    let cause = format!(
        "the next state equals the state on {share} row, as when an array is saved after the step has \
         overwritten it; write the log again with a copy of each state"
    );
    if is_wrong { Err(cause) } else { Ok(()) }
}

/// The share of these steps that look like resets: they go to where their stream began, or much further
/// than the steps do that `is_ordinary` accepts.
fn resetting<'a>(
    streams: &[Stream],
    steps: impl Iterator<Item = (&'a Stream, usize)>,
    is_ordinary: impl Fn(&Stream, usize) -> bool,
) -> f64 {
    let ordinary = sample(streams).filter(|&(stream, row)| is_ordinary(stream, row));
    let reach = reach(streams[0].log.inputs(), ordinary.map(|(stream, row)| stream.log.at(row)));
    let resets =
        steps.filter(|(stream, row)| row + 1 < stream.len()).take(256).map(|(stream, row)| {
            let step = stream.log.at(row);
            step.next_observation == stream.log.at(0).observation
                || moves(step).zip(&reach).any(|(own, most)| own > 1.5 * most)
        });
    let resets = Vec::from_iter(resets.map(f64::from));
    // A few prove nothing.
    resets.iter().sum::<f64>() / resets.len().max(5) as f64
}

/// Refuses flags that stand on the first row of the following episode.
pub(super) fn late_flags(
    streams: &[Stream],
    evidence: &Evidence,
    order: &Order,
) -> Result<(), String> {
    let flagged = marked(streams, Marks::FLAGS).filter(|(_, row)| *row > 0).take(1024);
    if order.is_shuffled || flagged.clone().next().is_none() {
        return Ok(());
    }
    let breaks = |stream: &Stream, row: usize| {
        row + 1 == stream.len()
            || stream.has(row, Marks::LAST | Marks::NO_NEXT)
            || (order.is_chained && stream.jumps(row))
    };
    let is_late = |&(stream, row): &(&Stream, usize)| {
        breaks(stream, row - 1) && !stream.has(row - 1, Marks::FLAGS) && !breaks(stream, row)
    };
    let mut are_late = 2 * flagged.clone().filter(is_late).count() > flagged.clone().count();
    // Where each row leads into the next, only the size of the moves shows the resets.
    if !are_late
        && order.sign.is_none()
        && !flagged.clone().any(|(s, row)| row + 1 < s.len() && s.jumps(row))
    {
        let is_ordinary = |stream: &Stream, row: usize| {
            !stream.has(row, Marks::FLAGS) && !stream.has(row + 1, Marks::FLAGS)
        };
        let before = flagged.clone().map(|(stream, row)| (stream, row - 1));
        are_late = resetting(streams, before, is_ordinary) >= 0.8
            && resetting(streams, flagged, is_ordinary) <= 0.5;
    }
    let cause = format!(
        "`{}` is set a row late, on the first row of the following episode, as when it is saved before \
         the step; move the flags one row earlier",
        evidence.flag
    );
    if are_late { Err(cause) } else { Ok(()) }
}

/// Refuses an unread column that changes, or restarts, just where the states start anew.
pub(super) fn unread_episodes(streams: &[Stream], evidence: &Evidence) -> Result<(), String> {
    let width = evidence.unread.len();
    for (column, Unread { name, .. }) in evidence.unread.iter().enumerate() {
        let change = |stream: &Stream, row: usize| {
            let [own, later] = [row, row + 1].map(|row| stream.watched.get(row * width + column));
            later?.partial_cmp(own?).filter(|_| !stream.has(row, Marks::ENDS))
        };
        for (role, usual) in [("episode", Ordering::Equal), ("step", Ordering::Greater)] {
            let is_usual = |stream: &Stream, row: usize| change(stream, row) == Some(usual);
            let rows = streams
                .iter()
                .flat_map(|stream| (0..stream.watched.len() / width).map(move |row| (stream, row)));
            let odd = rows.filter(|&(s, row)| change(s, row).is_some_and(|own| own != usual));
            let usuals = sample(streams).filter(|&(stream, row)| is_usual(stream, row)).count();
            if usuals >= 8 && resetting(streams, odd, is_usual) >= 0.8 {
                return Err(format!(
                    "no column holds the next state, and the rows start anew where `{name}` does, which is \
                     not read; if it shows the episodes, give --column {role}={name}, and if not, --column \
                     episode="
                ));
            }
        }
    }
    Ok(())
}

/// Whether some step leaves from where the chosen rows arrive, about as often as for the other rows.
/// That holds in any order of the rows, unless the chosen ones are endings.
fn go_on(streams: &[Stream], is_chosen: impl Fn(&Stream, usize) -> bool) -> bool {
    let steps = streams.iter().flat_map(|stream| stream.log.iter());
    let states: HashSet<_> = steps.map(|step| key(step.observation)).collect();
    let [chosen, others] = [true, false].map(|wanted| {
        let rows = sample(streams).filter(|&(stream, row)| is_chosen(stream, row) == wanted);
        let arrivals = rows.clone().map(|(stream, row)| key(stream.log.at(row).next_observation));
        arrivals.filter(|state| states.contains(state)).count() as f64 / rows.count() as f64
    });
    others > 0.25 && chosen > 0.75 * others
}

/// An unread column of 0 and 1 that seems to mark endings.
pub(super) struct Suspect {
    bit: usize,
    /// The value that it has at those.
    value: bool,
    /// Whether it is all that shows them.
    pub is_alone: bool,
    /// Whether it has that value on each stream's first row too.
    opens: bool,
}

impl Suspect {
    /// `is_open` tells the endings that the log does not explain.
    pub fn find(
        streams: &[Stream],
        evidence: &Evidence,
        order: &Order,
        is_open: impl Fn(Marks) -> bool,
    ) -> Option<Self> {
        let rows =
            || streams.iter().flat_map(|stream| (0..stream.len()).map(move |row| (stream, row)));
        let total: usize = streams.iter().map(Stream::len).sum();
        let is_vague = evidence.termination == Termination::Vague;
        let is_flagged = evidence.termination == Termination::Flagged;
        let is_blind = evidence.termination == Termination::Unflagged
            && (order.is_shuffled || (!evidence.has_next && order.sign.is_none()));
        if is_flagged && (evidence.has_next || order.sign.is_some()) {
            return None;
        }
        let mut bits =
            (0..evidence.unread.len()).filter(|bit| evidence.not_flags >> bit & 1 == 0).peekable();
        bits.peek()?;
        let open = rows().filter(|(stream, row)| is_open(stream.marks[*row])).count();
        for bit in bits {
            let is_mask = evidence.unread[bit].is_mask;
            let ones = rows().filter(|(stream, row)| stream.unread[*row] >> bit & 1 == 1).count();
            let value = !is_mask && 2 * ones <= total;
            let count = if value { ones } else { total - ones };
            let is_set =
                |stream: &Stream, row: usize| (stream.unread[row] >> bit & 1 == 1) == value;
            if count == 0 || count == total {
                continue;
            }
            let set = rows().filter(|&(stream, row)| is_set(stream, row));
            let on_open = set.clone().filter(|(stream, row)| is_open(stream.marks[*row])).count();
            let on_ends =
                set.clone().filter(|(s, row)| s.has(*row, Marks::ENDS) || row + 1 == s.len());
            let ends = 10 * on_ends.count() >= 9 * count;
            let is_alone = is_blind || open == 0;
            let is_suspect = if is_vague {
                ends && on_open > 0 && on_open < open
            } else if is_blind {
                is_mask || (3 * count <= total && !(order.is_shuffled && go_on(streams, is_set)))
            } else if open > 0 {
                ends && on_open > 0
            } else {
                let unexplained = set.filter(|(stream, row)| !stream.has(*row, Marks::ENDS));
                let is_ordinary =
                    |s: &Stream, row: usize| !is_set(s, row) && !s.has(row, Marks::ENDS);
                let is_likely = !is_flagged && (is_mask || ends);
                unexplained.clone().next().is_some()
                    && (value || !is_flagged)
                    && (is_likely || resetting(streams, unexplained, is_ordinary) >= 0.8)
            };
            if is_suspect {
                let opens = value && is_alone && streams.iter().all(|stream| is_set(stream, 0));
                return Some(Self { bit, value, is_alone, opens: opens && !order.is_shuffled });
            }
        }
        None
    }

    pub fn is_mask(&self, evidence: &Evidence) -> bool {
        evidence.unread[self.bit].is_mask
    }

    pub fn is_set(&self, stream: &Stream, row: usize) -> bool {
        (stream.unread[row] >> self.bit & 1 == 1) == self.value
    }

    pub fn name<'a>(&self, evidence: &'a Evidence) -> &'a str {
        &evidence.unread[self.bit].name
    }

    /// What else it may be, where nothing but it shows the endings.
    pub fn other_roles(&self, evidence: &Evidence) -> String {
        let name = self.name(evidence);
        match self.value && !self.opens {
            true => format!(
                ", if just where an episode is cut short, --column truncated={name}, if at both, \
                 --column done={name}"
            ),
            false => String::new(),
        }
    }

    /// How to have it read.
    pub fn remedy(&self, evidence: &Evidence) -> String {
        let name = self.name(evidence);
        let role = if self.value { "terminated" } else { "continues" };
        let value = u8::from(self.value);
        match self.opens {
            true => {
                format!("if `{name}` is 1 on each episode's first row, give --column first={name}")
            }
            false => format!(
                "if `{name}` is {value} just where the task is over, give --column {role}={name}"
            ),
        }
    }
}
