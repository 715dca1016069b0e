//! How a log's episodes end: the one step between the rows of any format and a team's transitions.
//!
//! It [`find`]s the endings from all the evidence, and takes out what a [`reset`] has left. The flags,
//! or else the user's [`rule`] and the episodes' [`lengths`], give their [`kinds`]. A log that
//! cannot tell is refused, and so is one that shows [`slips`] or [`unusual`] steps. Last go the [`cuts`]
//! whose next state is lost.

mod cuts;
mod find;
mod kinds;
mod lengths;
mod reset;
mod rule;
mod slips;
mod stream;
mod unusual;

pub use reset::Autoreset;
pub use rule::Endings;
pub(super) use stream::{Evidence, Refusal, Stream, Termination, Unread};

use super::marks::Marks;
use find::Order;
use lengths::Span;

/// What [`settle`] has to tell.
pub(super) struct Settled {
    pub notices: Vec<String>,
    /// The steps left out for want of a next state, if it had to be guessed that the following row holds it.
    pub without_next: Option<usize>,
}

/// Gives every step its ending, and marks the rows to leave out.
pub(super) fn settle(
    streams: &mut Vec<Stream>,
    mut evidence: Evidence,
    autoreset: Option<Autoreset>,
    rule: Option<Endings>,
) -> Result<Settled, Refusal> {
    let mut notices = Vec::new();
    slips::unfilled_rows(streams, evidence.has_next)?;
    if evidence.has_next
        && let Some(count) = reset::unweave(streams)
    {
        notices.push(format!("the rows were read as those of {count} environments in turn"));
        evidence.revisits = false;
        evidence.resumes = None;
    }
    let mut order = find::by_columns(streams, &evidence)?;
    if !evidence.has_next {
        streams.iter_mut().for_each(|stream| stream.log.follow_rows());
    }
    find::by_closing_rows(streams, &evidence, rule.is_some(), &mut order)?;
    if evidence.has_next {
        slips::repeated_states(streams, &order)?;
    }
    slips::late_flags(streams, &evidence, &order)?;

    let mut mode = autoreset.unwrap_or(Autoreset::None);
    if order.has_closing_rows {
        mode = Autoreset::None;
    } else if let Some((found, notice)) = reset::judge(streams, autoreset, evidence.has_next)? {
        mode = found;
        notices.push(notice);
    }
    if mode == Autoreset::NextStep {
        reset::leave_out_rows(streams);
        order.counting = None;
    }
    by_jumps(streams, &evidence, rule, &mut order);
    if order.sign.is_none() {
        slips::unread_episodes(streams, &evidence)?;
    }
    kinds::decide(streams, &evidence, &order, rule, &mut notices)?;
    // A same-step reset leaves no jump, and so no sign of an ending that has no flag.
    let may_hide_resets = order.is_chained
        && !evidence.flags_truncation
        && evidence.termination != Termination::Vague
        && autoreset != Some(Autoreset::None)
        && stream::marked(streams, Marks::JUMP).next().is_none();
    if order.sign.is_none() && (evidence.may_hide_episodes || may_hide_resets) {
        unusual::unmarked_resets(streams, evidence.has_next)?;
    }
    if let Some(line) = evidence.resumes {
        let cause = format!(
            "an episode resumes here after rows of another; each change of `{0}` was read as the end of \
             one, which cuts eligibility traces, so name the column that tells the streams apart, as \
             in --column env={0}",
            evidence.episode
        );
        if !evidence.has_next {
            let cause = format!("no column holds the next state, and {cause}");
            return Err(Refusal { line, column: None, cause });
        }
        notices.push(if line > 0 {
            cause.replacen("here", &format!("on line {line}"), 1)
        } else {
            cause
        });
    }
    if evidence.has_next && autoreset.is_none() && mode == Autoreset::None {
        reset::check_cuts(streams)?;
    }

    let lost = cuts::leave_out(streams, &evidence, mode);
    if evidence.has_next && lost > 0 {
        let cause = match mode {
            Autoreset::SameStep => "a same-step reset hides their next state",
            _ => "their next state is missing, all zeros, or only a copy of their state",
        };
        notices.push(format!("{lost} truncated steps were left out, since {cause}"));
    }
    let is_guessed = !evidence.has_next && (lost > 0 || !order.has_closing_rows);
    Ok(Settled { notices, without_next: is_guessed.then_some(lost) })
}

/// Marks the jumps that are endings, where no column shows those. The others are lost rows, which only
/// cut the traces.
fn by_jumps(streams: &mut [Stream], evidence: &Evidence, rule: Option<Endings>, order: &mut Order) {
    let is_flagged = evidence.termination == Termination::Flagged;
    if !order.is_chained || (is_flagged && (evidence.flags_truncation || order.sign.is_some())) {
        return;
    }
    if !find::mark_jumps(streams) || order.sign.is_some() {
        return;
    }
    let is_unflagged = evidence.termination == Termination::Unflagged;
    let is_jump = |span: &Span| span.marks.has(Marks::JUMP) && !span.marks.has(Marks::GAP);
    let mut spans = lengths::spans(streams, evidence, order, Marks::ENDS | Marks::JUMP);
    // Beside a flag for termination, only the jumps at a time limit are sure to be no lost rows.
    let limit = lengths::pile(&spans, is_jump).map(|pile| pile.steps);
    spans.retain(|span| is_jump(span) && (is_unflagged || Some(span.steps) == limit));
    let jumps = Vec::from_iter(spans.iter().map(|span| (span.stream, span.row)));
    if (is_unflagged && rule.is_some()) || !find::are_lost_rows(streams, &jumps) {
        jumps.iter().for_each(|&(stream, row)| streams[stream].mark(row, Marks::LAST));
        order.has_only_jumps = true;
        order.sign =
            jumps.first().map(|_| "a row does not start at the last one's next state".into());
    }
}
