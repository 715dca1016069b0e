//! Six agents agree on a value function, over a directed network that changes every round.

use dpeval::experience::{Ending, Transition, Transitions};
use dpeval::features::{FeatureMap, Rbf};
use dpeval::network::Periodic;
use dpeval::{Experience, Problem, Rng, Solver, Stop};

fn main() -> dpeval::Result<()> {
    // A walker drifts along [0, 1], and pays 1 a step until it leaves at the right.
    let (mut log, mut rng, mut x) = (Transitions::new(), Rng::new(0), 0.0);
    for _ in 0..6000 {
        let next = f64::max(x + 0.05 + 0.1 * rng.normal(), 0.0);
        let ending = Ending::from_flags(next >= 1.0, false);
        log.push(Transition::new(&[x], -1.0, &[next]).with_ending(ending))?;
        x = if ending.ends_episode() { 0.0 } else { next };
    }

    let experience = Experience::split_rows(&log, 6)?;
    let features = Rbf::new(&[5], &[(0.0, 1.0)])?.with_height(2.0)?;
    let problem = Problem::builder(&features).discount(0.9).ridge(0.2).build(&experience)?;
    let network = Periodic::alternating(6)?;
    let outcome = Solver::builder(&problem, &network).build()?.run(Stop::after(100_000))?;

    for (agent, theta) in outcome.theta().iter().enumerate() {
        println!("agent {agent}: V(0) = {:.4}", features.value(theta, &[0.0])?);
    }
    let error = problem.exact()?.relative_error(outcome.theta())?;
    println!("error against the pooled solution: {:.2}%", 100.0 * error);
    println!(
        "bias of the ridge ρ = 0.2: {:.0}% of the values",
        100.0 * problem.regularisation_bias()?
    );
    Ok(())
}
