//! The model, and its predictions.

use std::sync::Arc;

use super::intervals::{Estimate, Intervals};
use crate::base::error::{
    Error, Result, all_finite, finite, fraction, non_negative, require, same_size,
};
use crate::base::vector::sparse_dot;
use crate::base::warning::{Warning, WarningKind};
use crate::features::{Encoder, Entries, FeatureMap, FeatureSpec, Tabular};

type Visit<'a> = &'a mut dyn FnMut(&[f64]) -> Result<()>;

/// A learned value function V(s) = φ(s)ᵀθ, with all that is needed to work φ out.
#[derive(Clone)]
pub struct Model {
    pub(crate) content: Content,
    pub(super) map: Arc<dyn FeatureMap>,
    pub(super) is_tabular: bool,
}

/// What a model's file holds. The fields' names are its keys.
#[derive(Debug, Clone, PartialEq, Default)]
#[cfg_attr(feature = "io", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Content {
    pub features: String,
    /// The rows of features that are a table.
    #[cfg_attr(feature = "io", serde(default, skip_serializing_if = "Option::is_none"))]
    pub table: Option<Vec<Vec<f64>>>,
    /// What the features scale by.
    pub range: Vec<(f64, f64)>,
    /// Where the data lay.
    pub data_range: Vec<(f64, f64)>,
    /// Empty if the log's columns had no names, and `None` if the model is older than the keeping of them.
    pub columns: Option<Vec<String>>,
    pub state_names: Vec<String>,
    pub gamma: f64,
    pub lambda: f64,
    pub rho: f64,
    pub made: Option<Making>,
    pub theta: Vec<f64>,
    pub unseen_features: Vec<usize>,
    #[cfg_attr(feature = "io", serde(default))]
    pub start: Option<Estimate>,
    /// Only under average reward, where γ is 1 and θ gives the differential values.
    #[cfg_attr(feature = "io", serde(default, skip_serializing_if = "Option::is_none"))]
    pub gain: Option<Estimate>,
    pub intervals: Option<Intervals>,
}

impl Content {
    pub fn spec(&self) -> Result<FeatureSpec> {
        let spec: FeatureSpec = self.features.parse()?;
        match spec.unread_table().zip(self.table.clone()) {
            Some((name, rows)) => FeatureSpec::with_table(name, rows),
            None => Ok(spec),
        }
    }
}

/// How a model was made.
#[derive(Debug, Clone, PartialEq, Default)]
#[cfg_attr(feature = "io", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Making {
    /// The version of this crate.
    pub version: String,
    /// The logs.
    pub log: Vec<String>,
    /// The number of agents.
    pub agents: usize,
    /// Their network.
    pub network: String,
    /// The method that ran.
    pub method: String,
    /// Its rounds.
    pub rounds: u64,
    /// How it ended.
    pub status: String,
    /// The error against held-out returns, of the same settings fitted without them.
    pub holdout_rmse: Option<f64>,
    /// What the run warned of.
    pub warnings: Vec<String>,
    /// Those of its warnings which say that the values are not the answer.
    #[cfg_attr(feature = "io", serde(default))]
    pub verdict: Vec<Warning>,
}

/// Values of states, in their order.
#[derive(Debug, Clone, PartialEq, Default)]
#[non_exhaustive]
pub struct Predictions {
    /// V(s).
    pub value: Vec<f64>,
    /// The lower ends of the 95% confidence intervals, if the model has them. One is infinite where too
    /// few episodes saw its state.
    pub low: Option<Vec<f64>>,
    /// Their upper ends.
    pub high: Option<Vec<f64>>,
    /// Where the values or their intervals are in doubt.
    pub warnings: Vec<Warning>,
}

impl Model {
    /// The model with the [`FeatureSpec`] of this text over `ranges`, this θ, and the discount γ.
    ///
    /// # Errors
    /// If the features cannot be built, θ has another length or is not finite, or γ is not in [0, 1].
    pub fn new(features: &str, ranges: &[(f64, f64)], theta: &[f64], gamma: f64) -> Result<Self> {
        let (range, data_range) = (ranges.to_vec(), ranges.to_vec());
        Self::from_content(Content {
            features: features.into(),
            range,
            data_range,
            gamma,
            theta: theta.to_vec(),
            ..Content::default()
        })
    }

    /// Says which λ and ridge ρ gave θ; by default both are 0. Intervals must know them.
    ///
    /// # Errors
    /// If λ is not in [0, 1], or ρ is negative.
    pub fn learned_with(self, lambda: f64, rho: f64) -> Result<Self> {
        Self::from_content(Content { lambda, rho, start: None, intervals: None, ..self.content })
    }

    /// Makes it a model of average reward with this gain, whose θ gives the differential values.
    ///
    /// # Errors
    /// If the gain is not finite, or the discount is not 1.
    pub fn with_gain(self, gain: f64) -> Result<Self> {
        let gain = Some(Estimate { value: gain, interval: None });
        Self::from_content(Content { gain, start: None, intervals: None, ..self.content })
    }

    pub(crate) fn from_content(content: Content) -> Result<Self> {
        let spec = content.spec()?;
        let map = spec.build(&content.range)?;
        fraction("the discount gamma", content.gamma)?;
        if let Some(gain) = content.gain {
            finite("the gain", gain.value)?;
            require(
                content.gamma == 1.0,
                "the discount gamma",
                content.gamma,
                "1 where there is a gain",
            )?;
        }
        fraction("lambda", content.lambda)?;
        non_negative("the ridge rho", content.rho)?;
        same_size(
            "the number of the data's ranges",
            content.range.len(),
            content.data_range.len(),
        )?;
        if let Some(columns) = content.columns.as_ref().filter(|columns| !columns.is_empty()) {
            same_size("the number of the columns' names", content.range.len(), columns.len())?;
        }
        same_size("the length of theta", map.dimension(), content.theta.len())?;
        all_finite("theta", &content.theta)?;
        let model = Self { is_tabular: spec.is_tabular(), map: map.into(), content };
        model.content.intervals.as_ref().map_or(Ok(()), |intervals| model.check(intervals))?;
        Ok(model)
    }

    fn check(&self, intervals: &Intervals) -> Result<()> {
        let Intervals { deviations, support, centre, .. } = intervals;
        let d = self.map_of_intervals(intervals.is_tabular())?.dimension();
        for theta in deviations.iter().chain(centre.iter().map(|centre| &centre.theta)) {
            same_size("the length of the intervals' theta", d, theta.len())?;
            all_finite("the intervals' theta", theta)?;
        }
        let variance = centre.as_ref().map_or(0.0, |centre| centre.choice_variance);
        non_negative("the intervals' choice_variance", variance)?;
        same_size("the length of the intervals' support", d, support.len())?;
        let groups = deviations.len();
        require(groups > 1, "the number of the intervals' groups", groups, "at least 2")
    }

    /// The model's own features, or tabular ones over its data.
    pub(super) fn map_of_intervals(&self, is_tabular: bool) -> Result<Arc<dyn FeatureMap>> {
        if !is_tabular || self.is_tabular {
            return Ok(self.map.clone());
        }
        Ok("tabular".parse::<FeatureSpec>()?.build(&self.content.data_range)?.into())
    }

    /// The state that has feature 0, if the features are tabular.
    pub(crate) fn first_state(&self) -> f64 {
        Tabular::first_of(self.content.range[0])
    }

    /// The text of its features.
    pub fn features(&self) -> &str {
        &self.content.features
    }

    /// What they scale each column by.
    pub fn ranges(&self) -> &[(f64, f64)] {
        &self.content.range
    }

    /// The names of a state's columns, in the order in which [`predict`](Self::predict) takes them. Empty
    /// if its log gave them none.
    pub fn columns(&self) -> &[String] {
        self.content.columns.as_deref().unwrap_or_default()
    }

    /// The name of each numbered state; empty unless the log's states were names.
    pub fn state_names(&self) -> &[String] {
        &self.content.state_names
    }

    /// θ.
    pub fn theta(&self) -> &[f64] {
        &self.content.theta
    }

    /// The discount γ, which is 1 under average reward.
    pub fn discount(&self) -> f64 {
        self.content.gamma
    }

    /// How it was made, if by a run or a fit.
    pub fn making(&self) -> Option<&Making> {
        self.content.made.as_ref()
    }

    /// The mean value of the first states of the episodes that it was fitted to, if those were known.
    pub fn start_value(&self) -> Option<f64> {
        self.content.start.map(|start| start.value)
    }

    /// The 95% confidence interval of that, if the model has intervals. It is unbounded where too few
    /// episodes were seen to start.
    pub fn start_interval(&self) -> Option<(f64, f64)> {
        let start = self.content.start.filter(|_| self.content.intervals.is_some())?;
        Some(start.interval.unwrap_or((f64::NEG_INFINITY, f64::INFINITY)))
    }

    /// The reward per step in the long run, if the model is of average reward. Its values are then the
    /// differential ones.
    pub fn gain(&self) -> Option<f64> {
        self.content.gain.map(|gain| gain.value)
    }

    /// The 95% confidence interval of that, if the model has intervals. It is unbounded where too few
    /// blocks of rows saw a reward.
    pub fn gain_interval(&self) -> Option<(f64, f64)> {
        let gain = self.content.gain.filter(|_| self.content.intervals.is_some())?;
        Some(gain.interval.unwrap_or((f64::NEG_INFINITY, f64::INFINITY)))
    }

    /// Refuses a model of average reward, for `what` needs returns.
    pub(super) fn require_returns(&self, what: &str) -> Result<()> {
        let reason = "its rewards add up to no return; fit the new log with intervals, and compare the gains";
        match self.gain() {
            Some(_) => {
                Err(Error::unsupported(format_args!("{what} of a model of average reward"), reason))
            }
            None => Ok(()),
        }
    }

    /// Why its values are not the answer, if the run that made it found that. Predictions and scores
    /// repeat it.
    pub fn warnings(&self) -> Vec<Warning> {
        let repeat = |warning: &Warning| {
            Warning::new(
                warning.kind(),
                format_args!("the run that made this model warned: {warning}"),
            )
        };
        self.making().into_iter().flat_map(|made| &made.verdict).map(repeat).collect()
    }

    /// The value of each of `states`, with its interval if the model has them. A numbered state past
    /// the last that the log had gets the value 0 and a warning, as any other that was never seen.
    ///
    /// # Errors
    /// If a state has the wrong number of columns, is not finite, or is refused by the features.
    pub fn predict(
        &self,
        states: impl IntoIterator<Item = impl AsRef<[f64]>>,
    ) -> Result<Predictions> {
        self.evaluate(states, self.content.intervals.as_ref())
    }

    pub(super) fn evaluate(
        &self,
        states: impl IntoIterator<Item = impl AsRef<[f64]>>,
        intervals: Option<&Intervals>,
    ) -> Result<Predictions> {
        let mut states = states.into_iter();
        self.evaluate_all(
            &mut |visit| states.try_for_each(|state| visit(state.as_ref())),
            intervals,
        )
    }

    /// Apart from `evaluate`, so that it is compiled once. `walk` shows each state to its argument.
    fn evaluate_all(
        &self,
        walk: &mut dyn FnMut(Visit<'_>) -> Result<()>,
        intervals: Option<&Intervals>,
    ) -> Result<Predictions> {
        let Content { data_range, theta, unseen_features, .. } = &self.content;
        let has_table = intervals.is_some_and(Intervals::is_tabular) && !self.is_tabular;
        let table = self.map_of_intervals(has_table)?;
        let mut encoder = Encoder::new(&*self.map);
        let mut phi = Entries::new();
        let mut values = Vec::new();
        let mut ends = Vec::new();
        let mut doubted = DOUBTS.map(|_| Vec::new());
        walk(&mut |state| {
            let row = values.len();
            let name = format_args!("the number of columns of state {row}");
            same_size(name, data_range.len(), state.len())?;
            let place = state[0] - self.first_state();
            let is_past = self.is_tabular && place >= theta.len() as f64 && place.fract() == 0.0;
            phi.clear();
            if !is_past {
                encoder.encode(state, &mut phi)?;
            }
            let value = sparse_dot(&phi, theta) + 0.0;
            let active = || phi.iter().filter(|entry| entry.1 != 0.0).map(|entry| entry.0);
            // New states of the same kind stray a little past the data.
            let is_outside = state
                .iter()
                .zip(data_range)
                .any(|(x, (low, high))| (low - x).max(x - high) > 0.05 * (high - low));
            let is_unseen = (self.is_tabular || active().next().is_some())
                && active().all(|k| unseen_features.binary_search(&k).is_ok());
            let interval = intervals.map(|intervals| {
                let cell = [((state[0] - Tabular::first_of(data_range[0])) as usize, 1.0)];
                let features = match has_table {
                    true => table.check(state).is_ok().then_some(&cell[..]),
                    false => (!is_past).then_some(&phi[..]),
                };
                intervals.of_state(value, features)
            });
            let width = interval.map_or(f64::NAN, |(low, high)| high - low);
            let doubts = [
                is_outside && !is_unseen,
                is_unseen,
                width <= 1e-8 * value.abs(),
                width.is_infinite() && !is_unseen,
            ];
            for (rows, _) in doubted.iter_mut().zip(doubts).filter(|doubt| doubt.1) {
                rows.push(row);
            }
            values.push(value);
            ends.extend(interval);
            Ok(())
        })?;
        let mut warnings = self.warnings();
        for (rows, (kind, text)) in doubted.iter().zip(DOUBTS).filter(|doubt| !doubt.0.is_empty()) {
            let text = format!(
                "{} of {} states, from row {} on, are {text}",
                rows.len(),
                values.len(),
                rows[0]
            );
            warnings.push(Warning::new(kind, text));
        }
        warnings.extend(intervals.into_iter().flat_map(Intervals::warnings));
        let (low, high) = intervals.map(|_| ends.into_iter().unzip()).unzip();
        Ok(Predictions { value: values, low, high, warnings })
    }
}

/// What a state can be, and the kind of its warning.
const DOUBTS: [(WarningKind, &str); 4] = [
    (WarningKind::OutOfRange, "outside the range of the data, where the values are a guess"),
    (WarningKind::OutOfRange, "never seen in the data, so that nothing is known of the values"),
    (
        WarningKind::Intervals,
        "given an interval of no width: all episodes agree there, and an outcome that was never seen would not show",
    ),
    (
        WarningKind::Intervals,
        "given an unbounded interval, since too few episodes saw them or saw a reward",
    ),
];

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        self.content == other.content
    }
}

crate::base::debug::brief!(Model, features(), theta());
