//! What `--check-bounds` reports. The field names are the JSON keys, on which scripts rely.

use std::io::{Result, Write};

use dpeval::bounds::{AuditReport, Check};
use serde::Serialize;

use crate::console::number;

#[derive(Serialize, Default)]
pub struct AuditRows {
    mixing_constant: Option<f64>,
    /// The lemmas and theorems.
    bounds: Option<Vec<Row>>,
    /// The certificate and the a-priori bounds.
    practical_bounds: Option<Vec<Row>>,
}

#[derive(Serialize)]
struct Row {
    name: &'static str,
    variant: &'static str,
    form: String,
    block: Option<String>,
    observed: Option<f64>,
    bound: Option<f64>,
    holds: Option<bool>,
    reason: Option<String>,
}

impl AuditRows {
    pub fn new(report: &AuditReport) -> Self {
        let row = |check: &Check| Row {
            name: check.name,
            variant: check.variant,
            form: check.form.to_string(),
            block: check.block.map(|block| block.to_string()),
            observed: check.observed,
            bound: check.bound,
            holds: check.holds,
            reason: check.reason.clone(),
        };
        let is_statement =
            |row: &Row| row.name.starts_with("lemma") || row.name.starts_with("theorem");
        let (bounds, practical) = report.checks().iter().map(row).partition(is_statement);
        Self {
            mixing_constant: report.mixing_constant(),
            bounds: Some(bounds),
            practical_bounds: Some(practical),
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let (Some(bounds), Some(practical)) = (&self.bounds, &self.practical_bounds) else {
            return Ok(());
        };
        let gamma = self.mixing_constant.map(|gamma| format!(", with Γ = {}", number(gamma)));
        writeln!(out, "\nBounds{}", gamma.unwrap_or_default())?;
        let line = |out: &mut dyn Write, [name, variant, form, block]: [&str; 4], rest: &str| {
            writeln!(out, "{name:<13}{variant:<23}{form:<11}{block:<6}{rest}")
        };
        let sides = |[observed, bound, ratio, verdict]: [&str; 4]| {
            format!("{observed:>11}{bound:>11}{ratio:>11}  {verdict}")
        };
        line(
            out,
            ["statement", "variant", "form", "block"],
            &sides(["observed", "bound", "ratio", "verdict"]),
        )?;
        for row in bounds.iter().chain(practical) {
            let rest = match (row.observed, row.bound, &row.reason) {
                (Some(observed), Some(bound), _) => {
                    let ratio = if observed > 0.0 { number(bound / observed) } else { "-".into() };
                    let verdict = if row.holds == Some(true) { "holds" } else { "FAILS" };
                    sides([&number(observed), &number(bound), &ratio, verdict])
                }
                (.., reason) => {
                    format!(" does not apply: {}", reason.as_deref().unwrap_or_default())
                }
            };
            line(
                out,
                [row.name, row.variant, &row.form, row.block.as_deref().unwrap_or("")],
                &rest,
            )?;
        }
        Ok(())
    }
}
