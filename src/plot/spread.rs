//! The median and the range of several runs.

/// A point with the band around it. Outside a spread, `low` and `high` equal `y`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
    pub low: f64,
    pub high: f64,
}

/// One point for each x of any run, in rising order, and then those whose x is not finite.
pub(super) fn summarise(mut runs: Vec<Vec<(f64, f64)>>) -> Vec<Point> {
    // These cannot be matched across runs, but the chart must still report them.
    let mut strays = Vec::new();
    for run in &mut runs {
        strays.extend(run.extract_if(.., |(x, _)| !x.is_finite()));
        run.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    let mut xs: Vec<f64> = runs.iter().flatten().map(|&(x, _)| x).collect();
    xs.sort_by(f64::total_cmp);
    xs.dedup();

    let rank = |y: &f64| if y.is_finite() { *y } else { f64::INFINITY };
    let summary = |x| {
        let mut ys: Vec<f64> = runs.iter().filter_map(|run| value_at(run, x)).collect();
        ys.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        let (&low, &high) = (ys.first()?, ys.last()?);
        Some(Point { x, y: ys[(ys.len() - 1) / 2].midpoint(ys[ys.len() / 2]), low, high })
    };
    let strays = strays.into_iter().map(|(x, y)| Point { x, y, low: y, high: y });
    xs.into_iter().filter_map(summary).chain(strays).collect()
}

/// The value of a sorted run at `x`, if the run counts there.
fn value_at(run: &[(f64, f64)], x: f64) -> Option<f64> {
    let next = run.partition_point(|point| point.0 <= x);
    let &(x0, y0) = run[..next].last()?;
    if x0 == x || !y0.is_finite() {
        return Some(y0);
    }
    let &(x1, y1) = run.get(next)?;
    let share = (x / 2.0 - x0 / 2.0) / (x1 / 2.0 - x0 / 2.0);
    let y = y0 * (1.0 - share) + y1 * share;
    // A run is not known to have failed before its first value that is not finite.
    Some(if y.is_finite() { y.clamp(y0.min(y1), y0.max(y1)) } else { y0 })
}
