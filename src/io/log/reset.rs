//! Telling a log that was written while the environment reset itself.

use crate::experience::{Ending, Transitions};

/// A warning, if the steps that end an episode lead into the row after them.
///
/// Among few states that also happens by chance, so nine in ten of them must.
pub(super) fn suspicion(logs: &[Transitions]) -> Option<String> {
    let (mut cuts, mut joined_cuts) = (0usize, 0usize);
    let (mut endings, mut idle_sequels) = (0usize, 0usize);
    let (mut steps, mut unrewarded) = (0usize, 0usize);
    for log in logs {
        for (step, after) in log.iter().zip(log.iter().skip(1)) {
            steps += 1;
            unrewarded += usize::from(step.reward == 0.0);
            if step.ending.ends_episode() {
                let joined = step.next_observation == after.observation;
                let cut = step.ending == Ending::Truncated;
                cuts += usize::from(cut);
                joined_cuts += usize::from(cut && joined);
                endings += 1;
                idle_sequels += usize::from(joined && after.reward == 0.0);
            }
        }
    }
    // Where rewards are sparse, a row without one is no sign of anything.
    let has_reset_rows = endings > 0 && idle_sequels == endings;
    if has_reset_rows && 2 * unrewarded.saturating_sub(endings) < steps - endings {
        Some(format!(
            "the log looks auto-reset: after each of {endings} endings comes a row that starts \
             at the final state and has reward 0; such rows are resets, not steps, and bias the \
             answer, so remove them"
        ))
    } else if cuts > 0 && 10 * joined_cuts >= 9 * cuts {
        Some(format!(
            "the log looks auto-reset: in {joined_cuts} of {cuts} truncated steps the next state \
             is the next episode's start, which biases the answer; log the episode's final \
             observation instead"
        ))
    } else {
        None
    }
}
