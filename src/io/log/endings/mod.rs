//! How a log's episodes end: the one step between the rows of any format and a team's transitions.
//!
//! It parts environments that take [`turns`], [`find`]s the endings from the columns and the [`jumps`], and
//! takes out what a [`reset`] has left. The flags, or else the user's [`rule`] and the episodes' [`lengths`],
//! give their [`kinds`]. A log that cannot tell is refused, as where [`done`] may mark a time limit, and so is
//! one that shows [`slips`], [`unusual`] steps or [`dead_ends`]. Last go the [`cuts`] whose next state is lost.
//! A team's logs are then checked [`across`] their files.

mod across;
mod cuts;
mod dead_ends;
mod done;
mod find;
mod jumps;
mod kinds;
mod lengths;
mod reset;
mod rule;
mod slips;
mod stream;
mod turns;
mod unusual;

pub(super) use across::{Assumptions, check_team};
pub use reset::Autoreset;
pub use rule::Endings;
pub(super) use stream::{Evidence, Refusal, Stream, Termination, Unread};

use super::marks::Marks;

/// What [`settle`] has to tell.
pub(super) struct Settled {
    pub notices: Vec<String>,
    /// The steps left out for want of a next state, if it had to be guessed that the following row holds it.
    pub without_next: Option<usize>,
    pub assumptions: Assumptions,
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
        && let Some(count) = turns::unweave(streams)
    {
        notices.push(format!("the rows were read as those of {count} environments in turn"));
        evidence.revisits = false;
        evidence.resumes = None;
    }
    let mut order = find::by_columns(streams, &evidence)?;
    if !evidence.has_next {
        if evidence.may_hide_envs && evidence.resumes.is_none() {
            turns::check_alone(streams)?;
        }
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
    jumps::mark_endings(streams, &evidence, rule, &mut order);
    if order.sign.is_none() {
        slips::unread_episodes(streams, &evidence)?;
    }
    let episodes = kinds::decide(streams, &evidence, &order, rule, &mut notices)?;
    let is_unflagged = evidence.termination == Termination::Unflagged;
    let assumptions = Assumptions {
        flag: evidence.flag.clone(),
        episodes,
        is_endless: is_unflagged
            && rule.is_none()
            && !order.is_shuffled
            && stream::marked(streams, Marks::ENDS).all(|(stream, row)| row + 1 == stream.len()),
        takes_rule: !order.is_blind(&evidence),
    };
    // A same-step reset leaves no jump, and so no sign of an ending that has no flag.
    let may_hide_resets = order.is_chained
        && (is_unflagged || !evidence.flags_truncation)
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
    Ok(Settled { notices, without_next: is_guessed.then_some(lost), assumptions })
}
