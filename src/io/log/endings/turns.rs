//! Rows in which several environments take turns, with no column to tell them apart.

use super::stream::Stream;
use super::unusual::COLUMNS;
use crate::experience::Transitions;

/// The most environments that are looked for.
const MOST: usize = 4096;

/// Parts the streams in which several environments take turns, and gives their number.
pub(super) fn unweave(streams: &mut Vec<Stream>) -> Option<usize> {
    let count =
        |stream: &Stream| if stream.closings.is_empty() { interleaving(&stream.log) } else { 1 };
    let counts = Vec::from_iter(streams.iter().map(count));
    let found = counts.iter().copied().find(|&count| count > 1)?;
    let parts = streams.iter().zip(counts).flat_map(|(stream, count)| {
        (0..count).map(move |first| stream.select((first..stream.len()).step_by(count)))
    });
    *streams = parts.collect();
    Some(found)
}

/// The number of environments whose steps alternate in `log`; 1 unless the rows bear that out.
fn interleaving(log: &Transitions) -> usize {
    // Whether the steps lead to the row `lag` further on, but for this share of them.
    let chains = |lag: usize, excused: f64| {
        let mut hits = 0.0;
        let mut misses = 0.0;
        // A few thousand rows rule out chance, and a long log is then not read once more.
        for row in (0..log.len() - lag).filter(|&row| !log.ends_episode(row)).take(4096) {
            match log.at(row).next_observation == log.at(row + lag).observation {
                true => hits += 1.0,
                false => misses += 1.0,
            }
            if misses > excused * (hits + misses + 32.0) {
                return false;
            }
        }
        hits >= 16.0 && misses <= excused * (hits + misses)
    };
    let lags = || 1..=(log.len() / 4).min(MOST);
    // Endings without a flag are misses too, which can be excused where rows seldom fit by chance.
    let roughly =
        || lags().take_while(|&lag| lag > 1 || !chains(1, 0.75)).find(|&lag| chains(lag, 0.3));
    lags().find(|&lag| chains(lag, 0.0)).or_else(roughly).unwrap_or(1)
}

/// Refuses such rows without next states, where only the nearness of the states shows them.
pub(super) fn check_alone(streams: &[Stream]) -> Result<(), String> {
    let Some(count) = streams.iter().take(4).find_map(|stream| nearest_lag(&stream.log)) else {
        return Ok(());
    };
    Err(format!(
        "no column holds the next state, and each row is far nearer to the one {count} rows on than to \
         the following one, as when {count} environments take turns; if they do, add a column `env` or \
         save the arrays with an axis for them, and if not, give --column env="
    ))
}

/// The number of rows after which the states are nearest, unless each row follows from the one before.
fn nearest_lag(log: &Transitions) -> Option<usize> {
    const ROWS: usize = 128;
    let half = log.len() / 2;
    if half <= ROWS {
        return None;
    }
    // Even strides could keep to one of the environments.
    let stride = (half - 1) / ROWS;
    let rows = Vec::from_iter((0..ROWS).map(|k| k * stride + k * k % stride));
    let gap = |column: usize, [one, other]: [usize; 2]| {
        (log.at(one).observation[column] - log.at(other).observation[column]).abs()
    };
    let scale = |column: usize| {
        let strangers = rows.iter().zip(rows.iter().rev());
        strangers.map(|(&one, &other)| gap(column, [one, half + other])).sum::<f64>()
    };
    let scales = (0..log.inputs().min(COLUMNS)).map(|column| (column, scale(column)));
    let scales = Vec::from_iter(scales.filter(|scale| scale.1 > 0.0));
    // Over all the `rows`, the distances to strangers add up to 1.
    let distance = |pair: [usize; 2]| {
        let gaps = scales.iter().map(|&(column, scale)| gap(column, pair) / scale);
        gaps.sum::<f64>() / scales.len() as f64
    };
    let after = |lag: usize| rows.iter().map(|&row| distance([row, row + lag])).sum::<f64>();
    if scales.is_empty() || after(1) < 0.5 {
        return None;
    }
    let lags = Vec::from_iter((1..=(half / 2).min(MOST)).map(|lag| (lag, after(lag))));
    let &(count, _) = lags.iter().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let mut near = lags.iter().filter(|lag| 2.0 * lag.1 < lags[0].1).peekable();
    let are_turns = near.peek().is_some() && near.all(|lag| lag.0 % count == 0);
    // A task that swings or has a period comes back too, but there like states lead to like states.
    let apart_next = |&row: &usize| {
        let later = rows.iter().map(|other| (half + other, distance([row, half + other])));
        let nearest = later.min_by(|a, b| a.1.total_cmp(&b.1));
        nearest.map_or(0.0, |(other, _)| distance([row + 1, other + 1]))
    };
    (are_turns && rows.iter().map(apart_next).sum::<f64>() > 0.75).then_some(count)
}
