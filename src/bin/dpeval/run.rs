//! `dpeval run`.

use dpeval::bounds::Audit;
use dpeval::solver::{Builder, Observer};
use dpeval::{Average, Curve, Result, Solver, Status, Step, Stop};

use crate::args::RunArgs;
use crate::audit::AuditRows;
use crate::inputs::{self, Inputs};
use crate::progress::Progress;
use crate::report::Report;
use crate::{DIVERGED, console, files, summary};

/// The most features for which an online run is compared with the exact solution, which costs d³.
const LARGEST_REFERENCE: usize = 1024;

/// Returns the exit status.
pub fn run(args: &RunArgs) -> Result<u8> {
    // Whatever can be refused without reading a file is refused first.
    let (spec, choices) = (args.feature_spec()?, Choices::parse(args)?);
    args.out.as_deref().map_or(Ok(()), files::check_folder)?;

    let mut inputs = Inputs::read(args)?;
    let ranges = inputs.ranges(args, inputs.experience.ranges())?;
    let features = spec.build(&ranges)?;
    let (model, d) = (inputs::model(args, &features), features.dimension());
    let problem = match args.online {
        false => Some(model.build(&inputs.experience)?),
        true if d <= LARGEST_REFERENCE => Some(model.pooled(&inputs.experience)?),
        true => {
            inputs.warnings.push(format!(
                "{d} features are too many for the exact solution, which an online run computes up to \
                 {LARGEST_REFERENCE}; judge the run by its residual"
            ));
            None
        }
    };
    let builder = match &problem {
        Some(problem) if !args.online => Solver::builder(problem, &*inputs.network),
        reference => {
            let online = Solver::online(model.replayed(&inputs.experience)?, &*inputs.network);
            reference.iter().fold(online.batch(args.batch.unwrap_or(1)), Builder::reference)
        }
    };
    let mut solver = choices.apply(args, builder).build()?;
    inputs.warnings.iter().for_each(|warning| console::warning(warning));

    let mut curve = args.out.as_ref().map(|_| Curve::new());
    let mut audit = args.check_bounds.then(|| Audit::new(&mut solver)).transpose()?;
    let mut progress = Progress::new(args.rounds);
    let mut observers: Vec<&mut dyn Observer> = Vec::new();
    observers.extend(curve.as_mut().map(|curve| curve as &mut dyn Observer));
    observers.extend(audit.as_mut().map(|audit| audit as &mut dyn Observer));
    observers.extend(progress.as_mut().map(|progress| progress as &mut dyn Observer));
    let stop = args.tol.into_iter().fold(Stop::after(args.rounds), Stop::or_within);
    let outcome = solver.run_with(stop, &mut observers)?;
    drop(progress);

    let mut report = Report::new(args, &inputs, &ranges, problem.as_ref(), &solver, &outcome)?;
    if let Some(audit) = audit {
        report.audit = AuditRows::new(&audit.report(&solver));
    }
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
    printed.map(|()| if outcome.status() == Status::Diverged { DIVERGED } else { 0 })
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
