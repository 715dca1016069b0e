//! An environment, a policy and a feature map from outside the crate, learned online.

use dpeval::envs::{Environment, Rollout};
use dpeval::experience::Ending;
use dpeval::features::FeatureMap;
use dpeval::network::Random;
use dpeval::{Average, Problem, Result, Rng, Solver, Step, Stop};

const DISCOUNT: f64 = 0.8;
const LEAK: f64 = 0.6;
const HEAT: f64 = 0.5;
const DRAUGHT: f64 = 0.4;

/// A room whose temperature, measured from the one wanted, decays while a heater pushes it up or down.
struct Room([f64; 1]);

impl Environment for Room {
    fn actions(&self) -> usize {
        2
    }

    fn reset(&mut self, rng: &mut Rng) -> Result<()> {
        self.0 = [rng.normal()];
        Ok(())
    }

    fn observation(&self) -> &[f64] {
        &self.0
    }

    fn step(&mut self, action: usize, rng: &mut Rng) -> Result<(f64, Ending)> {
        let [x] = self.0;
        self.0 = [LEAK * x + if action == 0 { -HEAT } else { HEAT } + DRAUGHT * rng.normal()];
        Ok((-x * x, Ending::Continuing))
    }
}

/// 1 and x², which can express the true values.
struct Even;

impl FeatureMap for Even {
    fn dimension(&self) -> usize {
        2
    }

    fn encode(&self, observation: &[f64], phi: &mut [f64]) {
        phi.copy_from_slice(&[1.0, observation[0].powi(2)]);
    }
}

fn main() -> Result<()> {
    let coin = |_: &[f64], chances: &mut [f64]| chances.fill(0.5);
    let rooms = (0..8).map(|_| Rollout::new(Room([0.0]), &coin).with_time_limit(100));
    let stream = Problem::builder(&Even).discount(DISCOUNT).lambda(0.5).live(rooms)?;
    let network = Random::new(8, 3, 0)?;
    let mut solver = Solver::online(stream, &network)
        .step(Step::Fixed(0.002))
        .average(Average::Tail(50_000))
        .build()?;
    let theta = solver.run(Stop::after(200_000))?.theta().mean();

    // The Bellman equation, solved by hand for V(x) = c + k·x².
    let k = -1.0 / (1.0 - DISCOUNT * LEAK * LEAK);
    let c = DISCOUNT * k * (HEAT * HEAT + DRAUGHT * DRAUGHT) / (1.0 - DISCOUNT);
    println!("learned V(x) = {:.3} {:+.3}·x²", theta[0], theta[1]);
    println!("true    V(x) = {c:.3} {k:+.3}·x²");
    assert!((theta[0] - c).hypot(theta[1] - k) < 0.05);
    Ok(())
}
