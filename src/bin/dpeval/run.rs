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

/// Returns the exit status.
pub fn run(args: &RunArgs) -> Result<u8> {
    // Whatever can be refused without reading a file is refused first.
    let (spec, choices) = (args.feature_spec()?, Choices::parse(args)?);
    args.out.as_deref().map_or(Ok(()), files::check_folder)?;

    let mut inputs = Inputs::read(args)?;
    let ranges = inputs.ranges(args, inputs.experience.ranges())?;
    let features = spec.build(&ranges)?;
    let problem = inputs::model(args, &features).build(&inputs.experience)?;
    let mut solver = choices.apply(args, Solver::builder(&problem, &*inputs.network)).build()?;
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

    let mut report = Report::new(args, &inputs, &ranges, Some(&problem), &solver, &outcome)?;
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
        let mut builder = builder.method(args.method).noise(args.noise).seed(args.seed);
        builder = self.step.into_iter().fold(builder, Builder::step);
        builder = self.average.into_iter().fold(builder, Builder::average);
        builder = args.links.sigma.into_iter().fold(builder, Builder::sigma);
        builder = args.threads.into_iter().fold(builder, Builder::threads);
        if args.start.is_empty() { builder } else { builder.start(&args.start) }
    }
}
