//! The paper's first experiment: six agents with private rewards evaluate a Mountain Car policy.

mod common;

use common::*;
use dpeval::envs::MountainCar;
use dpeval::experience::{Ending, Transitions};
use dpeval::features::FeatureMap;
use dpeval::network::Periodic;
use dpeval::plot::{Chart, Figure, HeatMap, Series};
use dpeval::{Method, Problem, Result, Solver, Step, Stop, sweep};

const ROUNDS: u64 = 10_000;
const SEEDS: u64 = 8;
const CELLS: usize = 36;

fn main() -> Result<()> {
    let (car, network) = (Car::new()?, Periodic::alternating(AGENTS)?);
    let policy = car.policy()?;
    let data = (0..SEEDS).map(|seed| Car::experience(&policy, seed)).collect::<Result<Vec<_>>>()?;
    let problems = data.iter().map(|data| car.problem(data, RIDGE)).collect::<Result<Vec<_>>>()?;
    let log = &data[0].logs()[0];
    let goals = log.iter().filter(|step| step.ending == Ending::Terminated).count();
    println!("the SARSA policy reaches the goal in {goals} of 100 episodes");

    let builder = |problem, step| Solver::builder(problem, &network).step(step);
    let first = Run::new(builder(&problems[0], Step::InverseSqrt(1.5)), Stop::after(ROUNDS))?;
    let mut figure = Figure::new(3).panel(agreement(&first, &problems[0])?);
    let mut errors = log_log("Error in θ, 8 seeds", "round", "relative error");
    let mut saddle = log_log("Error in J, first seed", "round", "|J − J*|");
    println!("relative error after {ROUNDS} rounds, median of {SEEDS} seeds:");
    for (color, epsilon) in [0.25, 0.5, 1.5, 3.0].into_iter().enumerate() {
        let constant = Step::Constant { epsilon, delta: 0.51, horizon: ROUNDS };
        for (name, step) in [("√t", Step::InverseSqrt(epsilon)), ("T⁰·⁵¹", constant)] {
            let runs =
                sweep(&problems, |problem| Run::new(builder(problem, step), Stop::after(ROUNDS)));
            let mut runs = runs.into_iter().collect::<Result<Vec<_>>>()?;
            let label = format!("{epsilon}/{name}");
            let style = |series: Series| {
                if step == constant { series.color(color).dashed() } else { series.color(color) }
            };
            // J − J* changes sign, and bands of its size would hide one another.
            let first = Series::line(
                &label,
                runs[0].curve.series(|point| point.saddle_error.map(f64::abs)),
            );
            saddle =
                saddle.series(style(if runs[0].has_diverged() { first.diverged() } else { first }));
            runs.sort_by(|a, b| a.error().total_cmp(&b.error()));
            let median = (runs[(runs.len() - 1) / 2].error() + runs[runs.len() / 2].error()) / 2.0;
            println!("  {step}: {:.2}%", 100.0 * median);
            errors = errors.series(style(spread(&label, runs.iter(), |point| point.error)));
        }
    }
    let reached = reach(builder(&problems[0], Step::InverseSqrt(1.5)), 0.01, ROUNDS)?;
    println!("sqrt:1.5 reaches 1% in {} rounds", reached.round);
    figure = figure.panel(errors).panel(saddle);

    // Without the ridge the paper's method is far too slow, so the team averages its statistics.
    let plain = car.problem(&data[0], 0.0)?;
    let unbiased = Solver::builder(&plain, &network)
        .method(Method::Statistics)
        .build()?
        .run(Stop::after(100))?;
    let learned = |theta: Vec<f64>| {
        log.iter()
            .map(|step| car.features.value(&theta, step.observation))
            .collect::<Result<Vec<_>>>()
    };
    for (title, values) in [
        ("Monte Carlo returns", returns(log)),
        ("Learned values, ρ = 0", learned(unbiased.theta().mean())?),
        ("Learned values, ρ = 0.2 (own scale)", learned(first.outcome.theta().mean())?),
    ] {
        println!("{title}: mean {:.2}", values.iter().sum::<f64>() / values.len() as f64);
        let map = value_map(title, log, &values)?;
        figure = figure.panel(if title.contains("own scale") {
            map
        } else {
            map.color_range(-12.0, 0.0)
        });
    }
    save("mountain_car", &figure)
}

/// Each agent's average of the largest entry of θ.
fn agreement(run: &Run, problem: &Problem) -> Result<Chart> {
    let exact = problem.exact()?.theta();
    let k =
        (0..exact.len()).max_by(|&a, &b| exact[a].abs().total_cmp(&exact[b].abs())).unwrap_or(0);
    let mut chart = Chart::new("The agents agree")
        .x_label("round")
        .y_label(format!("average of θ[{k}]"))
        .log_x();
    for agent in 0..AGENTS {
        let points = run.curve.points().iter().zip(run.curve.estimates());
        let points =
            points.filter_map(|(point, theta)| Some((point.round as f64, theta.get(agent)?[k])));
        chart = chart.series(Series::line(format!("agent {agent}"), points));
    }
    Ok(chart.series(Series::bound("exact", [(1.0, exact[k]), (ROUNDS as f64, exact[k])])))
}

/// The discounted return from each step to the end of its episode.
fn returns(log: &Transitions) -> Vec<f64> {
    let mut returns: Vec<f64> = log.iter().map(|step| step.reward).collect();
    for row in (0..log.len() - 1).rev() {
        if log.get(row).is_some_and(|step| !step.ending.ends_episode()) {
            returns[row] += DISCOUNT * returns[row + 1];
        }
    }
    returns
}

/// The mean of `values` in each cell that the log visits.
fn value_map(title: &str, log: &Transitions, values: &[f64]) -> Result<HeatMap> {
    let mut cells = vec![(0.0, 0.0); CELLS * CELLS];
    for (step, value) in log.iter().zip(values) {
        let [column, row] = [0, 1].map(|k| {
            let (low, high) = MountainCar::RANGES[k];
            (((step.observation[k] - low) / (high - low) * CELLS as f64) as usize).min(CELLS - 1)
        });
        let (sum, count) = &mut cells[row * CELLS + column];
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    let [x, v] = MountainCar::RANGES;
    let map =
        HeatMap::new(title, CELLS, CELLS, cells.iter().map(|(sum, count)| sum / count).collect())?;
    Ok(map.x_axis("position", x.0, x.1).y_axis("velocity", v.0, v.1).color_label("value"))
}
