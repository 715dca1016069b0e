//! Telling terminations from time limits where the flags do not.

use std::collections::HashSet;

use super::across::Episodes;
use super::dead_ends;
use super::done::{self, Doubt};
use super::find::Order;
use super::lengths::{self, Pile, Span};
use super::rule::Endings;
use super::slips::Suspect;
use super::stream::{Evidence, Refusal, Stream, Termination, key, marked};
use crate::experience::Ending;
use crate::io::log::marks::Marks;

/// Says of each ending that the flags do not explain whether it is a termination. Where it takes a vague flag
/// for that unasked, it gives the episodes, which those of other files may yet put in doubt.
pub(super) fn decide(
    streams: &mut [Stream],
    evidence: &Evidence,
    order: &Order,
    rule: Option<Endings>,
    notices: &mut Vec<String>,
) -> Result<Episodes, Refusal> {
    let is_vague = match evidence.termination {
        Termination::Flagged => {
            if let Some(suspect) = Suspect::find(streams, evidence, order, |_| false) {
                let name = suspect.name(evidence);
                return Err(format!(
                    "no column holds the next state, and the rows start anew after each 1 in `{name}`, which \
                     is not read; if it marks episodes that were cut short, give --column truncated={name}, \
                     and if not, --column truncated="
                )
                .into());
            }
            let flag = &evidence.flag;
            let unused = rule.filter(|_| !order.has_closing_rows);
            notices.extend(
                unused.map(|_| {
                    format!("--endings is not used, since `{flag}` tells how episodes end")
                }),
            );
            return Ok(Episodes::default());
        }
        // A buffer that was not told of time limits leaves its column for them blank.
        Termination::Vague if marked(streams, Marks::TRUNCATED).next().is_some() => {
            return Ok(Episodes::default());
        }
        termination => termination == Termination::Vague,
    };
    let is_open = |marks: Marks| match is_vague {
        true => marks.has(Marks::DONE),
        false => marks.has(Marks::LAST) && !marks.has(Marks::TRUNCATED | Marks::LEFT_OUT),
    };
    let is_blind = order.is_blind(evidence);
    // Where no episode is seen to end, the user's word can only be about the last rows.
    if matches!(rule, Some(Endings::Terminated | Endings::Limit(_)))
        && !(is_vague || is_blind || order.is_shuffled)
        && marked(streams, Marks::ENDS).next().is_none()
    {
        streams.iter_mut().for_each(|stream| stream.mark(stream.len() - 1, Marks::LAST));
    }
    let mut spans = lengths::spans(streams, evidence, order, Marks::ENDS);
    let Doubt { pile, uncounted } = match is_vague {
        true => done::examine(streams, evidence, order, rule, &mut spans),
        false => Doubt { pile: lengths::pile(&spans, |span| is_open(span.marks)), uncounted: 0 },
    };
    let mut episodes = Episodes::default();
    if is_vague && rule.is_none() && evidence.has_peers {
        episodes.spans.clone_from(&spans);
    }
    // Arrays with one more state close their last episode whether or not it is finished.
    let is_mixed = spans.iter().any(|span| is_open(span.marks) && !span.marks.has(Marks::CLOSED));
    let is_final = |span: &Span| {
        !is_vague && span.marks.has(Marks::CLOSED) && span.row + 1 == streams[span.stream].len()
    };
    spans.retain(|span| is_open(span.marks) && !(is_mixed && is_final(span)));

    let suspect = Suspect::find(streams, evidence, order, is_open);
    if let Some(suspect) = suspect.as_ref().filter(|suspect| suspect.is_alone) {
        let remedy = suspect.remedy(evidence) + &suspect.other_roles(evidence);
        return Err(format!(
            "no flag tells termination, and a column of 0 and 1 is not read; {remedy}, and if it marks no \
             endings, --column terminated="
        )
        .into());
    }
    let sign = order.sign.as_deref().unwrap_or("the arrays end");
    let is_scattered = order.is_shuffled || evidence.resumes.is_some();
    if !is_vague && is_scattered && order.sign.is_some() && rule != Some(Endings::Truncated) {
        return Err(format!(
            "the log has episodes ({sign}) but no flag for termination, and its rows are too far out of \
             order to show where they end; if the task is never over give --endings truncated, and \
             otherwise sort the rows by episode and step"
        )
        .into());
    }
    if order.has_lost_rows && rule != Some(Endings::Truncated) {
        return Err(format!(
            "no flag tells termination where {sign}, and many of those jumps are so short that rows seem \
             lost there; if the task is never over give --endings truncated, and otherwise add a column \
             `terminated`"
        )
        .into());
    }
    if let Some(rule) = rule.filter(|&rule| is_blind && rule != Endings::Truncated) {
        let uncut = marked(streams, Marks::TRUNCATED).next().map_or("", |_| " without a cut");
        return Err(format!(
            "nothing shows where episodes end{uncut}, so --endings {rule} has none to apply to; name a column \
             that does with --column done=NAME, episode=NAME, first=NAME or step=NAME"
        )
        .into());
    }
    let Some(rule) = rule else {
        if !is_vague && order.is_shuffled && order.sign.is_none() {
            dead_ends::check_shuffled(streams)?;
        }
        if uncounted > 0 && pile.is_none() {
            return Err(format!(
                "`{}` does not tell termination from a time limit: {uncounted} of the steps that it flags \
                 are like others that it does not, and too many rows are lost or out of order to count an \
                 episode's steps; if the task is over at each flag, give --endings terminated; if each was cut \
                 short, --endings truncated; and if some were, add a column `truncated`",
                evidence.flag
            )
            .into());
        }
        let is_clear = if is_vague { pile.is_none() } else { spans.iter().all(is_final) };
        if is_clear && suspect.is_none() {
            return Ok(episodes);
        }
        // A file of a few episodes often has a pile by chance, which those of the others show.
        let deferred = pile
            .filter(|pile| is_vague && evidence.has_peers && !pile.is_rough && suspect.is_none());
        let mut remedies = Vec::from_iter(suspect.iter().map(|suspect| suspect.remedy(evidence)));
        let found = match pile {
            Some(Pile { steps, count, is_rough }) => {
                remedies.push(match is_rough {
                    true => format!(
                        "if each was cut short, give --endings truncated; if only those were, since rows \
                         are lost, {}",
                        missing_column(is_vague, order)
                    ),
                    false => format!("if that is a time limit, give --endings limit:{steps}"),
                });
                // A column that is set at the limit is more likely to mark that than termination.
                let mut cut = spans.iter().filter(|span| span.steps == steps);
                if suspect.is_some_and(|suspect| {
                    !suspect.is_mask(evidence)
                        && cut.all(|span| suspect.is_set(&streams[span.stream], span.row))
                }) {
                    remedies.reverse();
                }
                let about = if is_rough { "about " } else { "" };
                format!(", {count} of them after the longest length, {about}{steps} steps")
            }
            None => String::new(),
        };
        remedies.push("if the task is over at each, give --endings terminated".into());
        if pile.is_none_or(|pile| order.has_only_jumps && !pile.is_rough) {
            remedies.push("if each was cut short or rows were lost, --endings truncated".into());
            remedies.push("if only those of N steps were cut, --endings limit:N".into());
            remedies.push("and otherwise add a column `terminated`".into());
        }
        let lack = match is_vague {
            true => format!("`{}` does not tell termination from a time limit", evidence.flag),
            false => format!("no flag tells termination from a time limit where {sign}"),
        };
        let cause =
            format!("{lack}, and {} episodes end{found}; {}", spans.len(), remedies.join("; "));
        let Some(pile) = deferred else { return Err(cause.into()) };
        episodes.doubt = Some((pile, cause));
        return Ok(episodes);
    };
    if let Endings::Limit(limit) = rule {
        if order.has_only_jumps {
            part_at_limit(streams, &mut spans, limit);
        }
        if evidence.has_next && order.counting.is_none() {
            done::doubt_first_episodes(streams, order, &mut spans, limit);
        }
    }
    notices.extend(apply(streams, &spans, rule, missing_column(is_vague, order))?);
    if !is_vague && evidence.has_next {
        finish_last_episodes(streams, &spans);
    }
    Ok(Episodes::default())
}

/// What tells the two kinds of endings apart where rows are lost.
fn missing_column(is_vague: bool, order: &Order) -> &'static str {
    match is_vague && order.counting.is_none() {
        true => "add a column `step` and give --endings limit:N",
        false => "add a column `terminated`",
    }
}

/// An episode that is cut where the next one starts shows no jump, and the two look like a longer one.
fn part_at_limit(streams: &mut [Stream], spans: &mut [Span], limit: usize) {
    let first = |span: &Span| (span.row + 1).saturating_sub(span.steps);
    let start = |span: &Span| key(streams[span.stream].log.at(first(span)).observation);
    let starts: HashSet<_> = spans.iter().map(start).collect();
    for span in spans.iter_mut().filter(|span| span.slack == 0) {
        let stream = &mut streams[span.stream];
        while span.steps > limit
            && starts.contains(&key(stream.log.at(first(span) + limit).observation))
        {
            stream.mark(first(span) + limit - 1, Marks::LAST);
            span.steps -= limit;
        }
    }
}

/// Nothing follows a stream's last row to show an ending. It is one if it arrives where the task was
/// over in another episode, and no step leaves from there.
fn finish_last_episodes(streams: &mut [Stream], spans: &[Span]) {
    let ends = spans.iter().map(|span| streams[span.stream].log.at(span.row));
    let ends = ends.filter(|step| step.ending == Ending::Terminated);
    let mut finals: HashSet<_> = ends.map(|step| key(step.next_observation)).collect();
    let arrival = |stream: &Stream| key(stream.log.at(stream.len() - 1).next_observation);
    if !streams.iter().any(|stream| finals.contains(&arrival(stream))) {
        return;
    }
    for step in streams.iter().flat_map(|stream| stream.log.iter()) {
        finals.remove(&key(step.observation));
    }
    for stream in streams {
        let last = stream.len() - 1;
        if !stream.has(last, Marks::ENDS) && finals.contains(&arrival(stream)) {
            stream.mark(last, Marks::TERMINATED);
        }
    }
}

fn apply(
    streams: &mut [Stream],
    spans: &[Span],
    rule: Endings,
    remedy: &str,
) -> Result<Option<String>, String> {
    let mut unsure = 0;
    for span in spans {
        let ending = match rule {
            Endings::Terminated => Ending::Terminated,
            Endings::Truncated => Ending::Truncated,
            Endings::Limit(limit) if span.steps > limit && span.slack < 2 => {
                let steps = span.steps;
                return Err(format!(
                    "an episode has {steps} steps, which --endings {rule} rules out"
                ));
            }
            Endings::Limit(limit) if span.steps.saturating_add(span.slack) < limit => {
                Ending::Terminated
            }
            Endings::Limit(limit) => {
                if span.steps != limit || span.slack == Span::UNKNOWN {
                    streams[span.stream].marks[span.row] |= Marks::LEFT_OUT;
                    unsure += 1;
                }
                Ending::Truncated
            }
        };
        streams[span.stream].log.set_ending(span.row, ending);
    }
    // To leave out many endings would raise the chance that an episode goes on.
    if unsure > streams.len().max(spans.len() / 20) {
        return Err(format!(
            "rows are lost or out of order, so --endings {rule} cannot count the steps of {unsure} of {} \
             episodes; {remedy}, or if all end alike, give --endings truncated or --endings terminated",
            spans.len()
        ));
    }
    Ok((unsure > 0).then(|| {
        format!("the last steps of {unsure} episodes were left out, since the log does not show their length")
    }))
}
