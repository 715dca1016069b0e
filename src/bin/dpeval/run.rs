//! `dpeval run`.

use std::process::ExitCode;

use dpeval::bounds::Audit;
use dpeval::problem::ProblemBuilder;
use dpeval::solver::{Builder, Observer, Outcome};
use dpeval::{Average, Curve, Error, Problem, Result, Solver, Status, Step, Stop};

use crate::args::RunArgs;
use crate::audit::AuditRows;
use crate::inputs::{self, Inputs};
use crate::progress::Progress;
use crate::ranks::Ranks;
use crate::report::{Report, Rows, Settings};
use crate::{DIVERGED, console, files, summary};

/// The most features for which an online run is compared with the exact solution, which costs d³.
const LARGEST_REFERENCE: usize = 1024;

pub fn run(args: &RunArgs, ranks: &impl Ranks) -> Result<ExitCode> {
    // Whatever can be refused without reading a file is refused first.
    check_mpi(args, ranks)?;
    let (spec, choices) = (args.feature_spec()?, Choices::parse(args)?);
    ranks.agree(
        args.out.as_deref().filter(|_| ranks.is_first()).map_or(Ok(()), files::check_folder),
    )?;

    // Logs are parsed on the global pool. The solver makes its own, and refuses a bad number.
    if let Some(threads @ 1..=1024) = args.threads.or(ranks.size().map(|_| 1)) {
        let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
    }
    let mut inputs = Inputs::read(args, ranks)?;
    let features = spec.build(&inputs.ranges)?;
    let model = ranks.across(inputs::model(args, &features));
    let problem = problem(args, &model, features.dimension(), &mut inputs)?;
    let builder = match &problem {
        Some(problem) if !args.online => Solver::builder(problem, &*inputs.network),
        reference => {
            let online = Solver::online(model.replayed(&inputs.experience)?, &*inputs.network);
            reference.iter().fold(online.batch(args.batch.unwrap_or(1)), Builder::reference)
        }
    };
    let mut solver = choices.apply(args, builder).build()?;
    inputs
        .warnings
        .iter()
        .filter(|_| ranks.is_first())
        .for_each(|warning| console::warning(warning));

    let mut curve = args.out.as_ref().map(|_| Curve::new());
    let mut audit = args.check_bounds.then(|| Audit::new(&mut solver)).transpose()?;
    let progress = ranks.is_first().then(|| Progress::new(args.rounds)).flatten();
    let outcome = play(args, &mut solver, curve.as_mut(), audit.as_mut(), progress)?;
    let status =
        if outcome.status() == Status::Diverged { DIVERGED.into() } else { ExitCode::SUCCESS };
    let audit = audit
        .map(|audit| audit.report(&solver))
        .transpose()?
        .as_ref()
        .map(AuditRows::new)
        .unwrap_or_default();
    let settings = Settings::new(args, &inputs, &solver, features.dimension(), ranks.size());
    drop(solver);

    let omega = outcome.omega().map(|omega| ranks.gather(omega)).transpose()?.flatten();
    let Some(theta) = ranks.gather(outcome.theta())? else { return Ok(status) };
    let estimates = (Rows(&theta), omega.as_deref().map(Rows));
    let report =
        Report::new(settings, &inputs.warnings, problem.as_ref(), &outcome, estimates, audit)?;
    // The result is printed even if its files cannot be written, and the other way round.
    let printed = if args.json {
        console::print_json(&report)
    } else {
        console::print(|out| summary::write(out, &report))
    };
    outcome.warning().inspect(|warning| console::warning(warning));
    if let (Some(folder), Some(curve)) = (&args.out, &curve) {
        files::write(folder, &inputs, &report, curve)?;
    }
    printed.map(|()| status)
}

fn check_mpi(args: &RunArgs, ranks: &impl Ranks) -> Result<()> {
    if args.mpi && ranks.size().is_none() {
        return Err(Error::unsupported(
            "--mpi",
            "this command was built without the `mpi` Cargo feature",
        ));
    }
    match [("--online", args.online), ("--check-bounds", args.check_bounds)]
        .iter()
        .find(|flag| flag.1)
    {
        Some((flag, _)) if args.mpi => Err(Error::unsupported(
            format_args!("{flag} with --mpi"),
            "it needs the whole team in one process",
        )),
        _ => Ok(()),
    }
}

/// The problem to solve, or for an online run the one to compare with.
fn problem(
    args: &RunArgs,
    model: &ProblemBuilder<'_>,
    d: usize,
    inputs: &mut Inputs,
) -> Result<Option<Problem>> {
    if !args.online {
        return model.build(&inputs.experience).map(Some);
    }
    if d <= LARGEST_REFERENCE {
        return model.pooled(&inputs.experience).map(Some);
    }
    inputs.warnings.push(format!(
        "{d} features are too many for the exact solution, which an online run computes up to \
         {LARGEST_REFERENCE}; judge the run by its residual"
    ));
    Ok(None)
}

fn play(
    args: &RunArgs,
    solver: &mut Solver<'_>,
    curve: Option<&mut Curve>,
    audit: Option<&mut Audit<'_>>,
    mut progress: Option<Progress>,
) -> Result<Outcome> {
    let mut observers: Vec<&mut dyn Observer> = Vec::new();
    observers.extend(curve.map(|curve| curve as &mut dyn Observer));
    observers.extend(audit.map(|audit| audit as &mut dyn Observer));
    observers.extend(progress.as_mut().map(|progress| progress as &mut dyn Observer));
    solver.run_with(
        args.tol.into_iter().fold(Stop::after(args.rounds), Stop::or_within),
        &mut observers,
    )
}

/// The flags whose meaning depends on the limit on rounds.
struct Choices {
    step: Option<Step>,
    average: Option<Average>,
}

impl Choices {
    fn parse(args: &RunArgs) -> Result<Self> {
        let average = args.average.as_ref().map(|text| Average::parse(text, args.rounds));
        Ok(Self { step: Step::parse(&args.step, args.rounds)?, average: average.transpose()? })
    }

    fn apply<'a>(
        &self,
        args: &RunArgs,
        builder: Builder<'a, Solver<'a>>,
    ) -> Builder<'a, Solver<'a>> {
        let mut builder =
            builder.method(args.method).noise(args.noise).seed(args.seed).loss(args.loss);
        builder = args.dual_step.into_iter().fold(builder, Builder::dual_step);
        builder =
            args.penalties.into_iter().fold(builder, |builder, (c, mu)| builder.penalties(c, mu));
        builder = self.step.into_iter().fold(builder, Builder::step);
        builder = self.average.into_iter().fold(builder, Builder::average);
        builder = args.links.sigma.into_iter().fold(builder, Builder::sigma);
        builder = args.threads.into_iter().fold(builder, Builder::threads);
        if args.start.is_empty() { builder } else { builder.start(&args.start) }
    }
}
