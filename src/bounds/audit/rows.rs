//! The table of rows for the lemmas and theorems.

use super::Statement;
use super::check::{AuditReport, Form, Sides, Variable, Verdict};
use super::statements::Run;
use crate::bounds::{self, printed};

type OfRun = fn(&Run<'_>) -> Verdict;
type OfBlock = fn(&Run<'_>, usize) -> Verdict;

enum Row {
    Whole(OfRun),
    EachBlock(OfBlock),
}

/// Name, variant, form, and how to get the two sides.
const ROWS: [(Statement, &str, Form, Row); 22] = {
    use Form::{Corrected, Printed};
    use Row::{EachBlock, Whole};
    [
        (
            Statement::Lemma1,
            "products",
            Corrected,
            Whole(|run| run.network.lemma_1(run.network.valid_pair()?, run.rounds)),
        ),
        (
            Statement::Lemma1,
            "products",
            Printed,
            Whole(|run| run.network.lemma_1(run.network.printed_pair()?, run.rounds)),
        ),
        (
            Statement::Lemma2,
            "observed",
            Corrected,
            EachBlock(|run, part| run.lemma_2(part, run.observed_total(part)?)),
        ),
        (
            Statement::Lemma2,
            "scheduled",
            Corrected,
            EachBlock(|run, part| run.lemma_2(part, run.scheduled_total(part)?)),
        ),
        (
            Statement::Lemma2,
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
            Statement::Lemma3,
            "saddle",
            Corrected,
            EachBlock(|run, part| run.saddle().and(run.lemma_3(part, 0))),
        ),
        (Statement::Lemma3, "start", Corrected, EachBlock(|run, part| run.lemma_3(part, 1))),
        (
            Statement::Lemma4,
            "saddle",
            Corrected,
            EachBlock(|run, part| run.lemma_4(part, run.saddle()?.copies(run.agents)[part])),
        ),
        (
            Statement::Lemma4,
            "average",
            Corrected,
            EachBlock(|run, part| run.lemma_4(part, run.average()?[part])),
        ),
        (
            Statement::Lemma4,
            "regret-saddle",
            Corrected,
            EachBlock(|run, part| run.regret_bound(part, false)),
        ),
        (
            Statement::Lemma4,
            "regret-average",
            Corrected,
            EachBlock(|run, part| run.regret_bound(part, true)),
        ),
        (Statement::Lemma5, "equation-21", Corrected, EachBlock(|run, part| run.equation_21(part))),
        (
            Statement::Lemma5,
            "equation-21",
            Printed,
            EachBlock(|run, part| Ok(Sides { bound: 0.0, ..run.equation_21(part)? })),
        ),
        (
            Statement::Lemma5,
            "error",
            Corrected,
            Whole(|run| run.error(bounds::lemma_5(&run.regret(0)?, &run.regret(1)?, run.rounds)?)),
        ),
        (
            Statement::Lemma5,
            "error",
            Printed,
            Whole(|run| {
                run.without_noise()?;
                run.error(printed::lemma_5(&run.regret(0)?, &run.regret(1)?, run.rounds)?)
            }),
        ),
        (
            Statement::Theorem1,
            "observed",
            Corrected,
            EachBlock(|run, part| run.theorem_1(part, run.observed_total(part)?)),
        ),
        (
            Statement::Theorem1,
            "scheduled",
            Corrected,
            EachBlock(|run, part| run.theorem_1(part, run.scheduled_total(part)?)),
        ),
        (
            Statement::Theorem1,
            "scheduled",
            Printed,
            EachBlock(|run, part| {
                run.consensus(
                    part,
                    printed::theorem_1(&run.printed(part, 0.0)?, run.step()?, run.rounds)?,
                )
            }),
        ),
        (Statement::Theorem2, "error", Corrected, Whole(|run| run.theorem(run.step_of(2)?))),
        (Statement::Theorem2, "error", Printed, Whole(|run| run.printed_theorem(run.step_of(2)?))),
        (Statement::Theorem3, "error", Corrected, Whole(|run| run.theorem(run.step_of(3)?))),
        (Statement::Theorem3, "error", Printed, Whole(|run| run.printed_theorem(run.step_of(3)?))),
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
