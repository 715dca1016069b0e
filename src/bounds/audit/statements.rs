//! The two sides of each lemma and theorem, for a finished stretch of a run.

use super::check::{AuditReport, Form, Sides, Variable, Verdict, need};
use super::network::NetworkFacts;
use super::stacked::{self, Stacked, sign, with};
use super::tally::{Saddle, Tally};
use crate::bounds::printed::{self, Printed};
use crate::bounds::saddle::either_theorem;
use crate::bounds::{self, ByProjection, Constants, Interval, Regret};
use crate::problem::{Estimates, Objective};
use crate::solver::{Average, Facts, Solver, Step};
use crate::vector::norm;

type OfRun = fn(&Run<'_>) -> Verdict;
type OfBlock = fn(&Run<'_>, usize) -> Verdict;

enum Row {
    Whole(OfRun),
    EachBlock(OfBlock),
}

/// Name, variant, form, and how to get the two sides.
const ROWS: [(&str, &str, Form, Row); 22] = {
    use Form::{Corrected, Printed};
    use Row::{EachBlock, Whole};
    [
        (
            "lemma-1",
            "products",
            Corrected,
            Whole(|run| run.network.lemma_1(run.network.valid_pair()?, run.rounds)),
        ),
        (
            "lemma-1",
            "products",
            Printed,
            Whole(|run| run.network.lemma_1(run.network.printed_pair()?, run.rounds)),
        ),
        (
            "lemma-2",
            "observed",
            Corrected,
            EachBlock(|run, part| run.lemma_2(part, run.observed_total(part)?)),
        ),
        (
            "lemma-2",
            "scheduled",
            Corrected,
            EachBlock(|run, part| run.lemma_2(part, run.scheduled_total(part)?)),
        ),
        (
            "lemma-2",
            "scheduled",
            Printed,
            EachBlock(|run, part| {
                run.lemma_2(
                    part,
                    printed::lemma_2(&run.printed(part, 0.0)?, &run.step()?, run.rounds)?,
                )
            }),
        ),
        (
            "lemma-3",
            "saddle",
            Corrected,
            EachBlock(|run, part| run.saddle().and(run.lemma_3(part, 0))),
        ),
        ("lemma-3", "start", Corrected, EachBlock(|run, part| run.lemma_3(part, 1))),
        (
            "lemma-4",
            "saddle",
            Corrected,
            EachBlock(|run, part| run.lemma_4(part, run.saddle()?.copies(run.agents)[part])),
        ),
        (
            "lemma-4",
            "average",
            Corrected,
            EachBlock(|run, part| run.lemma_4(part, run.average()?[part])),
        ),
        (
            "lemma-4",
            "regret-saddle",
            Corrected,
            EachBlock(|run, part| run.regret_bound(part, false)),
        ),
        (
            "lemma-4",
            "regret-average",
            Corrected,
            EachBlock(|run, part| run.regret_bound(part, true)),
        ),
        ("lemma-5", "equation-21", Corrected, EachBlock(|run, part| run.equation_21(part))),
        (
            "lemma-5",
            "equation-21",
            Printed,
            EachBlock(|run, part| Ok(Sides { bound: 0.0, ..run.equation_21(part)? })),
        ),
        (
            "lemma-5",
            "error",
            Corrected,
            Whole(|run| run.error(bounds::lemma_5(&run.regret(0)?, &run.regret(1)?, run.rounds)?)),
        ),
        (
            "lemma-5",
            "error",
            Printed,
            Whole(|run| {
                run.without_noise()?;
                run.error(printed::lemma_5(&run.regret(0)?, &run.regret(1)?, run.rounds)?)
            }),
        ),
        (
            "theorem-1",
            "observed",
            Corrected,
            EachBlock(|run, part| run.theorem_1(part, run.observed_total(part)?)),
        ),
        (
            "theorem-1",
            "scheduled",
            Corrected,
            EachBlock(|run, part| run.theorem_1(part, run.scheduled_total(part)?)),
        ),
        (
            "theorem-1",
            "scheduled",
            Printed,
            EachBlock(|run, part| {
                run.consensus(
                    part,
                    printed::theorem_1(&run.printed(part, 0.0)?, run.step()?, run.rounds)?,
                )
            }),
        ),
        ("theorem-2", "error", Corrected, Whole(|run| run.theorem(run.step_of(2)?))),
        ("theorem-2", "error", Printed, Whole(|run| run.printed_theorem(run.step_of(2)?))),
        ("theorem-3", "error", Corrected, Whole(|run| run.theorem(run.step_of(3)?))),
        ("theorem-3", "error", Printed, Whole(|run| run.printed_theorem(run.step_of(3)?))),
    ]
};

pub(super) fn add_rows(report: &mut AuditReport, run: &Verdict<Run<'_>>) {
    for (name, variant, form, row) in &ROWS {
        let name = (*name, *variant);
        let run = run.as_ref().map_err(Into::into);
        match row {
            Row::Whole(sides) => report.add(name, *form, None, run.and_then(sides)),
            Row::EachBlock(sides) => {
                for (part, block) in Variable::BOTH.into_iter().enumerate() {
                    report.add(
                        name,
                        *form,
                        Some(block),
                        run.clone().and_then(|run| sides(run, part)),
                    );
                }
            }
        }
    }
}

pub(super) struct Run<'a> {
    pub tally: &'a Tally<'a>,
    network: &'a NetworkFacts<'a>,
    projection: &'a Verdict<ByProjection>,
    facts: Facts<'a>,
    pub agents: usize,
    pub rounds: u64,
    gamma: f64,
    step: Option<Step>,
    /// `None` unless the output is the uniform average.
    average: Option<[Estimates; 2]>,
}

impl<'a> Run<'a> {
    pub fn new<'s: 'a>(
        solver: &Solver<'s>,
        tally: &'a Tally<'a>,
        network: &'a NetworkFacts<'a>,
        projection: &'a Verdict<ByProjection>,
    ) -> Verdict<Self> {
        let omega = solver.omega().filter(|_| solver.average() == Average::Uniform);
        let (first, facts) = (&tally.blocks[0].first, solver.facts());
        let is_ours =
            (first.agents(), first.dimension()) == (solver.block().len(), facts.dimension);
        need(is_ours, "the audit belongs to another solver")?;
        Ok(Self {
            tally,
            network,
            projection,
            facts,
            agents: first.agents(),
            rounds: tally.rounds,
            gamma: network.gamma()?,
            step: solver.step_rule(),
            average: omega.map(|omega| [solver.theta(), omega]),
        })
    }

    pub fn gamma(&self) -> f64 {
        self.gamma
    }

    // Each of the next few gives something that a statement needs, or the hypothesis that fails.

    pub fn average(&self) -> Verdict<[Stacked<'_>; 2]> {
        Ok(self
            .average
            .as_ref()
            .ok_or("it is about the uniform average")?
            .each_ref()
            .map(Stacked::of))
    }

    pub fn saddle(&self) -> Verdict<&Saddle> {
        self.objective()?;
        Ok(self.tally.saddle.as_ref()?)
    }

    fn objective(&self) -> Verdict<&dyn Objective> {
        Ok(self.facts.objective.ok_or("it is not proved for sampled gradients")?)
    }

    fn step(&self) -> Verdict<Step> {
        Ok(self.step.ok_or("it needs one of the standard step rules")?)
    }

    fn step_of(&self, theorem: u8) -> Verdict<Step> {
        match (theorem, self.step()?) {
            (2, Step::InverseSqrt(_)) => Err("it is for a constant step".into()),
            (3, Step::Constant { .. } | Step::Fixed(_)) => Err("it is for the step ε/√t".into()),
            (_, step) => Ok(step),
        }
    }

    fn without_projection(&self) -> Verdict<()> {
        need(self.facts.radii.is_none(), "it does not cover projection")
    }

    fn without_noise(&self) -> Verdict<()> {
        need(self.facts.noise == 0.0, "it does not cover noise")
    }

    fn has_regret(&self) -> Verdict<&dyn Objective> {
        self.without_projection()?;
        need(self.tally.steps_never_grew, "it needs steps that never grow")?;
        self.objective()
    }

    /// The observed R, G and e_1. R does not yet cover the saddle point.
    fn observed(&self, part: usize) -> Constants {
        let block = &self.tally.blocks[part];
        let first_disagreement = Stacked::of(&block.first).disagreement();
        Constants {
            radius: block.radius,
            gradient: block.gradient,
            saddle_gradient: 0.0,
            first_disagreement,
        }
    }

    fn constants(&self, part: usize) -> Verdict<Constants> {
        let (saddle, observed) = (self.saddle()?, self.observed(part));
        let radius = observed.radius.max(saddle.copies(self.agents)[part].norm());
        Ok(Constants { radius, saddle_gradient: saddle.gradient[part], ..observed })
    }

    /// x₀ covers the start and `also`.
    fn printed(&self, part: usize, also: f64) -> Verdict<Printed> {
        self.without_projection()?;
        let block = &self.tally.blocks[part];
        let x0 = Stacked::of(&block.first).largest().max(also);
        Ok(Printed {
            agents: self.agents,
            pair: self.network.printed_pair()?,
            x0,
            g0: block.agent_gradient,
        })
    }

    fn observed_total(&self, part: usize) -> Verdict<f64> {
        self.without_projection()?;
        Ok(bounds::lemma_2(
            self.gamma,
            self.observed(part).first_disagreement,
            self.tally.blocks[part].injected,
        )?)
    }

    fn scheduled_total(&self, part: usize) -> Verdict<f64> {
        Ok(bounds::lemma_2_scheduled(self.gamma, &self.observed(part), self.step()?, self.rounds)?)
    }

    /// Each round's rounding is disagreement too, and lingers as any other does.
    pub fn consensus_scale(&self, part: usize) -> f64 {
        self.tally.blocks[part].radius * self.gamma.min(self.rounds as f64)
    }

    fn lemma_2(&self, part: usize, bound: f64) -> Verdict {
        let scale = self.consensus_scale(part) * self.rounds as f64;
        Ok(Sides { observed: self.tally.blocks[part].disagreement, bound, scale })
    }

    fn theorem_1(&self, part: usize, total: f64) -> Verdict {
        self.consensus(part, bounds::theorem_1(self.agents, total, self.rounds)?)
    }

    fn consensus(&self, part: usize, bound: f64) -> Verdict {
        let average = self.average()?[part];
        Ok(Sides {
            observed: average.farthest(&average.mean()),
            bound,
            scale: self.consensus_scale(part),
        })
    }

    fn lemma_3(&self, part: usize, reference: usize) -> Verdict {
        self.without_projection()?;
        self.objective()?;
        Ok(self.tally.blocks[part].lemma_3[reference].ok_or("its numbers overflow")?)
    }

    fn lemma_4(&self, part: usize, y: Stacked<'_>) -> Verdict {
        let there = stacked::value(self.has_regret()?, with(self.average()?, part, y));
        let (block, values, rounds) =
            (&self.tally.blocks[part], self.tally.values, self.rounds as f64);
        Ok(Sides {
            observed: sign(part) * (values.sum - rounds * there.sum),
            bound: bounds::lemma_4(&block.terms(y, self.tally.first_step))? + block.noise_term(y),
            scale: values.size + rounds * there.size,
        })
    }

    fn equation_21(&self, part: usize) -> Verdict {
        let (saddle, average) = (self.saddle()?, self.average()?[part]);
        let there =
            stacked::value(self.objective()?, with(saddle.copies(self.agents), part, average));
        // The saddle point is itself rounded, and what is left of its mean gradient counts too.
        let inexact = saddle.residual[part] * average.distance(&saddle.point[part]);
        Ok(Sides {
            observed: sign(part) * (saddle.value.sum - there.sum) - inexact,
            bound: bounds::equation_21(saddle.gradient[part], average.disagreement())?,
            scale: self.value_scale(there.size)?,
        })
    }

    /// The size of the terms in J − J*, where J itself has this `size`.
    pub fn value_scale(&self, size: f64) -> Verdict<f64> {
        let saddle = self.saddle()?;
        let reach = self.constants(0)?.radius + self.constants(1)?.radius;
        Ok(size
            + saddle.value.size
            + reach * (saddle.at_zero + saddle.gradient[0] + saddle.gradient[1]))
    }

    fn regret(&self, part: usize) -> Verdict<Regret> {
        self.has_regret()?;
        let (saddle, average, block) =
            (self.saddle()?, self.average()?[part], &self.tally.blocks[part]);
        let (star, rounds) = (saddle.copies(self.agents)[part], self.rounds as f64);
        Ok(Regret {
            at_saddle: bounds::regret(&block.terms(star, self.tally.first_step))?,
            at_average: bounds::regret(&block.terms(average, self.tally.first_step))?,
            saddle_gradient: saddle.gradient[part],
            average_disagreement: average.disagreement(),
            noise_at_saddle: block.noise_term(star) / rounds,
            noise_at_average: block.noise_term(average) / rounds,
        })
    }

    fn regret_bound(&self, part: usize, at_average: bool) -> Verdict {
        let (regret, constants) = (self.regret(part)?, self.constants(part)?);
        let bound = if at_average { bounds::regret_at_average } else { bounds::regret_at_saddle };
        Ok(Sides {
            observed: if at_average { regret.at_average } else { regret.at_saddle },
            bound: bound(self.gamma, &constants, self.step()?, self.rounds)?,
            scale: constants.gradient * self.consensus_scale(part) * self.rounds as f64,
        })
    }

    /// |J − J*| against the end of `interval` on its side. Noise terms can move an interval off
    /// zero; if the error then breaks the other end, that end is shown, with signs.
    pub fn error(&self, interval: Interval) -> Verdict {
        let here = stacked::value(self.objective()?, self.average()?);
        let (error, scale) = (here.sum - self.saddle()?.value.sum, self.value_scale(here.size)?);
        let upper = Sides { observed: error, bound: interval.upper, scale };
        let lower = Sides { observed: -error, bound: -interval.lower, scale };
        let (near, far) = if error >= 0.0 { (upper, lower) } else { (lower, upper) };
        Ok(if far.holds() { near } else { far })
    }

    fn theorem(&self, step: Step) -> Verdict {
        if self.facts.radii.is_some() {
            return self.error(self.projection.as_ref()?.saddle_error(self.rounds)?);
        }
        let (theta, omega) = (self.regret(0)?, self.regret(1)?);
        let exact = either_theorem(
            self.gamma,
            [&self.constants(0)?, &self.constants(1)?],
            step,
            self.rounds,
        )?;
        self.error(Interval {
            lower: exact.lower - omega.noise_at_saddle - theta.noise_at_average,
            upper: exact.upper + theta.noise_at_saddle + omega.noise_at_average,
        })
    }

    /// Here x₀ covers the saddle point and the whole run, as the supplement's proof needs.
    fn printed_theorem(&self, step: Step) -> Verdict {
        self.without_noise()?;
        let block = |part: usize| {
            self.printed(
                part,
                self.tally.blocks[part].agent_radius.max(norm(&self.saddle()?.point[part])),
            )
        };
        self.error(printed::either_theorem([&block(0)?, &block(1)?], step, self.rounds)?)
    }
}
