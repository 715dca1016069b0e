//! A run that starts from a model, and keeps the meaning of its θ.

use std::collections::HashMap;

use super::inputs::{Inputs, renumbered};
use super::{Options, Start};
use crate::base::block::{Ranks, agree, widest};
use crate::base::error::same_size;
use crate::io::LogSource;
use crate::{Error, Model, Result};

/// Reads a run's inputs. If it starts from a model, `options` get that model's features, ranges and θ.
pub(super) fn read_inputs(
    options: &mut Options,
    sources: &[LogSource<'_>],
    ranks: Option<&dyn Ranks>,
) -> Result<Inputs<'static>> {
    let model = agree(ranks, adopt_model(options))?;
    let spec = options.feature_spec()?;
    let mut inputs = Inputs::read(options, sources, false, model.as_ref(), ranks)?;
    if let Some(model) = &model {
        let name = "the number of observation columns, which the model of --start sets,";
        same_size(name, model.ranges().len(), inputs.data_ranges.len())?;
        let mut theta = model.theta().to_vec();
        if spec.is_tabular() {
            renumber(&mut inputs, model, ranks)?;
            // A state that is new to the model starts at 0.
            let last = inputs.ranges[0].1.max(model.ranges()[0].1);
            inputs.ranges = vec![(model.first_state(), last)];
            theta.resize(spec.build(&inputs.ranges)?.dimension(), 0.0);
        }
        theta.splice(..0, model.gain().filter(|_| options.average_reward));
        options.start = Some(Start::Theta(theta));
    }
    Ok(inputs)
}

/// Reads the options' table of features, and the model to start from, whose features and ranges they take.
pub(super) fn adopt_model(options: &mut Options) -> Result<Option<Model>> {
    options.read_feature_table()?;
    let model = match &options.start {
        None | Some(Start::Theta(_)) => return Ok(None),
        Some(Start::Model(model)) => Model::clone(model),
        Some(Start::File(path)) => Model::load(path)?,
    };
    let spec = model.content.spec()?;
    let conflict = |flag: &str, given: String, own: String| {
        let needed = format_args!("left out, or {own} as in the model of --start");
        Err(Error::invalid(flag, given, needed))
    };
    if let Some(given) = options.features.as_ref().filter(|&given| *given != spec) {
        return conflict("--features", format!("`{given}`"), format!("`{spec}`"));
    }
    // Only features that scale their columns take their meaning from the ranges.
    if !spec.is_tabular() && spec.table().is_none() && !spec.is_columns() {
        if !options.range.is_empty() && options.range != model.ranges() {
            return conflict("--range", listed(&options.range), listed(model.ranges()));
        }
        options.range = model.ranges().to_vec();
    }
    options.features = Some(spec);
    Ok(Some(model))
}

fn listed(ranges: &[(f64, f64)]) -> String {
    Vec::from_iter(ranges.iter().map(|(low, high)| format!("{low}:{high}"))).join(",")
}

/// Gives named states the numbers that they have in the model, and new ones the numbers after those.
fn renumber(inputs: &mut Inputs<'_>, model: &Model, ranks: Option<&dyn Ranks>) -> Result<()> {
    let known = model.state_names();
    if known.is_empty() != inputs.state_names.is_empty() {
        let reason = "the states are names in one of it and the log, and numbers in the other";
        return Err(Error::unsupported("the model of --start", reason));
    }
    if known.is_empty() {
        return Ok(());
    }
    let places: HashMap<&String, usize> = known.iter().zip(0..).collect();
    let mut names = known.to_vec();
    let numbers = Vec::from_iter(inputs.state_names.iter().map(|name| {
        places.get(name).copied().unwrap_or_else(|| {
            names.push(name.clone());
            names.len() - 1
        })
    }));
    inputs.experience = renumbered(&inputs.experience, &numbers)?;
    inputs.data_ranges = widest(ranks, inputs.experience.ranges())?;
    inputs.ranges = vec![(0.0, (names.len() - 1) as f64)];
    inputs.state_names = names;
    Ok(())
}
