//! `dpeval network`.

use std::io::{self, Write};

use dpeval::network::Diagnosis;
use dpeval::{Error, Result};
use serde::Serialize;

use crate::args::NetworkArgs;
use crate::console::{self, number, row};
use crate::inputs::NetworkSource;

/// The field names are the JSON keys, on which scripts rely.
#[derive(Serialize)]
struct Findings {
    agents: usize,
    rounds: u64,
    periodic: bool,
    edges: usize,
    balanced: bool,
    window: Option<u64>,
    sigma: f64,
    /// σ must be below this; `null` if there is no edge.
    sigma_limit: f64,
    sigma_admissible: bool,
    problems: Vec<String>,
}

pub fn diagnose(args: &NetworkArgs) -> Result<()> {
    let source = NetworkSource::open(&args.network, &args.links)?;
    source.warnings().iter().for_each(|warning| console::warning(warning));
    let missing = || Error::invalid("--agents", "not set", "given for a standard network");
    let agents = args.agents.or(source.agents()).ok_or_else(missing)?;
    let diagnosis = Diagnosis::of(&*source.build(&[], agents, &mut Vec::new())?)?;
    let sigma = args.links.sigma.unwrap_or(diagnosis.default_sigma());
    let admitted = match diagnosis.require_sigma(sigma) {
        Err(error @ Error::Invalid { .. }) => return Err(error),
        verdict => verdict,
    };
    let findings = Findings {
        agents,
        rounds: diagnosis.rounds(),
        periodic: diagnosis.is_periodic(),
        edges: diagnosis.edges(),
        balanced: diagnosis.is_balanced(),
        window: diagnosis.window(),
        sigma,
        sigma_limit: 1.0 / diagnosis.largest_in_weight(),
        sigma_admissible: admitted.is_ok(),
        problems: [
            diagnosis.require_connected().err(),
            diagnosis.require_balanced().err(),
            admitted.err(),
        ]
        .iter()
        .flatten()
        .map(Error::to_string)
        .collect(),
    };
    if args.json {
        console::print_json(&findings)
    } else {
        console::print(|out| write(out, &findings))
    }
}

fn write(out: &mut dyn Write, found: &Findings) -> io::Result<()> {
    row(out, "Agents", found.agents)?;
    let kind = if found.periodic { "and then it repeats" } else { "examined; it never repeats" };
    row(out, "Rounds", format_args!("{} {kind}", found.rounds))?;
    row(out, "Edges", format_args!("{} in those rounds", found.edges))?;
    row(out, "Balanced", if found.balanced { "yes" } else { "no" })?;
    row(
        out,
        "Least window B",
        found.window.map_or("never connected".into(), |window| window.to_string()),
    )?;
    let verdict = if found.sigma_admissible { "admissible" } else { "too large" };
    let limit = number(found.sigma_limit);
    row(
        out,
        "Gain σ",
        format_args!("{}: {verdict}; it must be below {limit}", number(found.sigma)),
    )?;
    found.problems.iter().try_for_each(|problem| row(out, "Problem", problem))
}
