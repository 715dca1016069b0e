//! Finding where episodes end, from everything but the flags.

use super::stream::{Evidence, Refusal, Stream, Termination, marked, sample};
use crate::io::log::marks::Marks;

/// What the order of the rows turned out to show.
#[derive(Default)]
pub(super) struct Order {
    /// Whether steps mostly start where the one before ended.
    pub is_chained: bool,
    /// Whether neighbouring rows are not neighbouring steps, as in a shuffled buffer.
    pub is_shuffled: bool,
    /// What shows the endings, if a column or the layout does.
    pub sign: Option<String>,
    /// Whether that is the jumps alone, which hide an ending that arrives where the next episode starts.
    pub has_only_jumps: bool,
    /// Whether some of those jumps are lost rows, which cannot be told from the endings one by one.
    pub has_lost_rows: bool,
    pub has_closing_rows: bool,
    /// The counter's first value and its increment, if it counts each episode's steps.
    pub counting: Option<[f64; 2]>,
}

impl Order {
    /// Whether a termination would leave no trace, in a column or as a jump.
    pub fn is_blind(&self, evidence: &Evidence) -> bool {
        (self.is_shuffled || !evidence.has_next)
            && self.sign.is_none()
            && evidence.termination == Termination::Unflagged
            && [&evidence.episode, &evidence.counter] == [""; 2]
    }
}

/// Marks the endings that episodes' names, `first` flags and a counter show.
pub(super) fn by_columns(streams: &mut [Stream], evidence: &Evidence) -> Result<Order, Refusal> {
    let mut order = Order::default();
    if marked(streams, Marks::LAST).any(|(stream, row)| row + 1 < stream.len()) {
        order.sign = Some("each line holds one".into());
    }
    let horizon = streams.iter().map(|stream| stream.latest[0]).max().unwrap_or(0);
    let mut has_names = false;
    for stream in streams.iter_mut() {
        for run in 1..stream.episodes.len() {
            stream.mark(stream.episodes[run].0 - 1, Marks::LAST);
            has_names = true;
        }
        // An episode that the log's last turn still has a row of may be unfinished.
        if evidence.streams_are_episodes && stream.latest[1] < horizon {
            stream.mark(stream.len() - 1, Marks::LAST);
            has_names = true;
        }
    }
    if has_names {
        order.sign = Some(format!("`{}` changes", evidence.episode));
    }
    order.is_chained = evidence.has_next && is_chained(streams, evidence.revisits);
    order.is_shuffled =
        evidence.has_next && !order.is_chained && (evidence.revisits || order.sign.is_none());
    for stream in streams.iter_mut() {
        for row in 1..stream.len() {
            if stream.has(row, Marks::FIRST) {
                stream.mark(row - 1, Marks::LAST);
                order.sign.get_or_insert_with(|| "a flag marks the first rows".into());
            }
        }
    }
    by_counter(streams, evidence, &mut order)?;
    Ok(order)
}

/// Among few states, shuffled rows also fit each other, so the rows must fit better than strangers do.
/// Rows that are sorted by state do that wherever a step stays, but then the others repeat their state too.
fn is_chained(streams: &[Stream], revisits: bool) -> bool {
    let ends = Marks::FLAGS | Marks::CLOSING | Marks::LAST.when(!revisits);
    let mut joins = 0;
    let mut jumps = 0.0f64;
    let mut misfits = 0.0f64;
    let mut advances = 0;
    let mut repeats = 0;
    for (stream, row) in sample(streams) {
        if !stream.has(row, ends) && !stream.has(row + 1, Marks::FIRST) {
            let stranger = stream.log.at((row + stream.len() / 2 + row % 7) % stream.len());
            misfits += f64::from(!stream.log.at(row).arrives_at(stranger.observation));
            let is_jump = stream.jumps(row);
            match is_jump {
                true => jumps += 1.0,
                false => joins += 1,
            }
            if !stream.stays(row) {
                advances += usize::from(!is_jump);
                repeats += usize::from(
                    stream.log.at(row + 1).observation == stream.log.at(row).observation,
                );
            }
        }
    }
    let is_clear = jumps <= 0.8 * misfits && misfits - jumps > 4.0 * misfits.sqrt();
    (jumps == 0.0 && (joins > 0 || !revisits))
        || (joins >= 4 && advances >= repeats && (jumps <= 0.5 * misfits || is_clear))
}

/// The rows of a stream that are steps, each with its counter and that of the step before.
fn counted(stream: &Stream) -> impl Iterator<Item = (usize, f64, f64)> {
    let steps =
        stream.counters.iter().enumerate().filter(|step| !stream.has(step.0, Marks::CLOSING));
    steps.clone().zip(steps.skip(1)).map(|((_, before), (row, own))| (row, *before, *own))
}

fn by_counter(
    streams: &mut [Stream],
    evidence: &Evidence,
    order: &mut Order,
) -> Result<(), Refusal> {
    let name = &evidence.counter;
    let mut least = f64::INFINITY;
    let mut most = f64::NEG_INFINITY;
    let mut stride = f64::INFINITY;
    let mut pairs = 0.0;
    let mut rises = 0.0;
    for (_, before, own) in streams.iter().flat_map(counted) {
        if !(before + own).is_finite() {
            let cause = format!("`{name}` must hold a number on every row to count the steps");
            return if evidence.names_counter { Err(cause.into()) } else { Ok(()) };
        }
        least = least.min(before.min(own));
        most = most.max(before.max(own));
        pairs += 1.0;
        if own > before {
            stride = stride.min(own - before);
            rises += 1.0;
        }
    }
    if rises == 0.0 {
        return Ok(());
    }
    let strides = streams.iter().flat_map(counted).map(|(_, before, own)| (own - before) / stride);
    let even = strides.filter(|strides| (strides - 1.0).abs() < 0.01).count() as f64;
    if order.is_shuffled {
        if stride == 1.0 && 2.0 * (most - least) < pairs {
            order.counting = Some([least, stride]);
            order.sign.get_or_insert_with(|| format!("`{name}` restarts"));
        }
        return Ok(());
    }
    // Short episodes restart more often than they count on.
    let restarts = marked(streams, Marks::FLAGS)
        .filter(|(stream, row)| stream.counters.get(row + 1) == Some(&least));
    pairs -= restarts.count() as f64;
    if even < 0.25 * pairs && rises < 0.6 * pairs {
        let cause = format!(
            "no column holds the next state, and `{name}` shows that the rows are not one step after \
             another; sort them, or name what tells their streams apart with --column env=NAME, or if \
             `{name}` counts no steps, give --column step="
        );
        return if evidence.has_next { Ok(()) } else { Err(cause.into()) };
    }
    // Uneven times say nothing of lost rows.
    let is_even = even >= 0.5 * rises;
    let is_only_sign = order.sign.is_none();
    let may_be_cyclic = evidence.has_next && evidence.termination != Termination::Unflagged;
    let mut agreeing = 0;
    let mut differing = 0;
    for stream in streams {
        let is_odd = |&(row, before, own): &(usize, f64, f64)| {
            own <= before || own - before > 1.5 * stride || stream.has(row - 1, Marks::ENDS)
        };
        for (row, before, own) in Vec::from_iter(counted(stream).filter(is_odd)) {
            let restarts = own < before || own == least;
            if restarts && is_only_sign && (!may_be_cyclic || stream.jumps(row - 1)) {
                stream.mark(row - 1, Marks::LAST);
                order.sign.get_or_insert_with(|| format!("`{name}` restarts"));
            }
            let ends = stream.has(row - 1, Marks::ENDS);
            agreeing += usize::from(restarts && ends);
            differing += usize::from(restarts != ends);
            if is_even && !ends && own - before > 1.5 * stride {
                stream.mark(row - 1, Marks::GAP);
            }
        }
    }
    order.counting = (is_even && agreeing > 9 * differing).then_some([least, stride]);
    Ok(())
}

/// Makes each closing row the end of the step before it, and takes it out. An empty reward anywhere
/// else is a missing cell.
pub(super) fn by_closing_rows(
    streams: &mut [Stream],
    evidence: &Evidence,
    is_explained: bool,
    order: &mut Order,
) -> Result<(), Refusal> {
    if streams.iter().all(|stream| stream.closings.is_empty()) {
        return Ok(());
    }
    match evidence.flags_closing {
        true => check_rewards(streams, evidence)?,
        false => check_closing_rows(streams, evidence, is_explained, order)?,
    }
    for stream in streams.iter_mut() {
        for (row, _) in std::mem::take(&mut stream.closings) {
            if row > 0 && !stream.has(row - 1, Marks::LAST | Marks::CLOSING) {
                let flags = stream.marks[row].only(Marks::FLAGS);
                stream.mark(row - 1, flags | Marks::LAST | Marks::CLOSED);
                if let Some(&cells) = stream.unread.get(row) {
                    stream.unread[row - 1] |= cells;
                }
            }
        }
        *stream = stream.select((0..stream.len()).filter(|&row| !stream.has(row, Marks::CLOSING)));
    }
    if streams.iter().any(|stream| stream.len() == 0) {
        return Err("an agent or an environment has only final states, and no step"
            .to_owned()
            .into());
    }
    order.has_closing_rows = true;
    order.sign.get_or_insert_with(|| "a row holds only the final state".into());
    Ok(())
}

/// Some writers use RLDS's flags, but put a reward beside the state that its step arrives in.
fn check_rewards(streams: &[Stream], evidence: &Evidence) -> Result<(), Refusal> {
    let is_paid = |(stream, row): (&Stream, usize)| stream.log.at(row).reward != 0.0;
    let closing = marked(streams, Marks::CLOSING);
    let later = closing.clone().map(|(stream, row)| (stream, row + 1));
    let later = later.filter(|&(stream, row)| row < stream.len());
    let mut firsts = streams.iter().map(|stream| (stream, 0)).chain(later);
    if !closing.clone().any(is_paid) || firsts.any(is_paid) {
        return Ok(());
    }
    let cause = "`is_last` marks rows that hold only a final state, yet those have rewards and no first \
                 row has one; if a reward is that of the step before its row, move the rewards one row \
                 earlier, and if the marked rows are steps, give --column truncated=is_last";
    Err(Refusal { line: 0, column: Some(evidence.reward.clone()), cause: cause.into() })
}

fn check_closing_rows(
    streams: &[Stream],
    evidence: &Evidence,
    is_explained: bool,
    order: &Order,
) -> Result<(), Refusal> {
    let is_final = |stream: &Stream, row: usize| row + 1 == stream.len();
    let is_shown = |stream: &Stream, row: usize| {
        stream.has(row, Marks::ENDS) || (row > 0 && stream.has(row - 1, Marks::FLAGS))
    };
    let is_layout = order.sign.is_none()
        && (is_explained
            || marked(streams, Marks::CLOSING).any(|(stream, row)| is_shown(stream, row)));
    // Only a terminated episode can do without the row that the others have.
    let mut unclosed = Marks::default();
    for (stream, row) in marked(streams, Marks::ENDS) {
        let closes = |row: usize| row < stream.len() && stream.has(row, Marks::CLOSING);
        if !closes(row) && !closes(row + 1) {
            let is_over = stream.has(row, Marks::TERMINATED | Marks::DONE);
            unclosed |= if is_over { Marks::TERMINATED } else { Marks::TRUNCATED };
        }
    }
    for stream in streams {
        for &(row, line) in &stream.closings {
            let follows_step = row > 0 && !stream.has(row - 1, Marks::LAST | Marks::CLOSING);
            let is_over = stream.has(row, Marks::TERMINATED | Marks::DONE);
            let is_odd = (unclosed.has(Marks::TRUNCATED) && !is_final(stream, row))
                || (unclosed.has(Marks::TERMINATED) && is_over);
            let ends = is_layout || is_shown(stream, row) || is_final(stream, row);
            if follows_step && ends && !is_odd {
                continue;
            }
            let place =
                if line == 0 { format!("in row {row}, counted from 0, ") } else { String::new() };
            let remedy = match follows_step && !is_odd && order.sign.is_none() {
                true => {
                    "; if each such row ends an episode, give --endings terminated, --endings \
                         truncated or --endings limit:N"
                }
                false => "",
            };
            let cause = format!(
                "{place}the reward is missing, as it may be only in a row that closes each episode \
                 with its final state{remedy}"
            );
            return Err(Refusal { line, column: Some(evidence.reward.clone()), cause });
        }
    }
    Ok(())
}
