//! All that a job can be told. Each option is declared here, and nowhere else: the command's flags and
//! help, Python's keywords and the JSON's `settings` are made from this list.

mod flag;
mod forms;
mod known;
mod values;

use std::ffi::OsStr;
use std::path::PathBuf;

use serde_json::Value as Json;

use crate::channel::{Attack, Compression, Defence, Rate};
use crate::features::FeatureSpec;
use crate::io::{Autoreset, Endings, LogReader, NetworkReader, Role, read_by_state};
use crate::problem::Weighting;
use crate::solver::Loss;
use crate::{Error, Method, Result};
use flag::{Field, declare, flag};
pub use flag::{Flag, Job};
pub use forms::ValueKind;
use forms::*;
pub use known::{MdpSpec, PolicySpec, Sampling};
pub(super) use values::NetworkSource;
pub use values::{AverageSpec, NetworkSpec, Split, Start, StepSpec, TeamChange};

/// The jobs that read a table of steps or of states.
const READERS: &[Job] = &[Job::Fit, Job::Run, Job::Bounds, Job::Predict, Job::Score];
/// Those that have a network.
const NETWORKED: &[Job] = &[Job::Fit, Job::Run, Job::Bounds, Job::Network];
/// Those in which a team has a problem to solve.
const SOLVERS: &[Job] = &[Job::Fit, Job::Run, Job::Bounds];
/// Those that leave the method to the user.
const SIMULATORS: &[Job] = &[Job::Run, Job::Bounds];

declare! {
    /// The options of every job. Each is the command's flag of the same name, with the same default, and
    /// [`set`](Self::set) reads that flag's text. `log` or `mdp` must be set, `gamma` or `average_reward`, and `features` for a
    /// run that does not start from a model.
    #[derive(Debug, Clone, PartialEq)]
    #[non_exhaustive]
    pub struct Options;

    "Problem" {
        /// CSV, JSON Lines or .npz; `-` is standard input. One file an agent; or one file, perhaps with an
        /// `agent` column or `reward_0`, `reward_1`…
        log: Vec<PathBuf> = Vec::new(), PATHS,
            flag("FILE", &[Job::Fit, Job::Run, Job::Bounds, Job::Score]).needed().or("mdp");
        /// Known MDPs in place of logs: one table for all, perhaps with `reward_0`, `reward_1`…, or one an
        /// agent; or `garnet[:states=30,actions=2,branching=3,spread=0,seed=0]`.
        mdp: Option<MdpSpec> = None, MDP, flag("FILE|garnet", SIMULATORS);
        /// The policy that is evaluated in an MDP: a row of probabilities for each state, without a header.
        /// By default a state's actions are equally likely.
        policy: Option<PolicySpec> = None, POLICY, flag("FILE", SIMULATORS);
        /// The policy that acts there, in the same form; by default the one that is evaluated.
        behaviour: Option<PolicySpec> = None, POLICY, flag("FILE", SIMULATORS);
        /// Which of a log's columns play a role: obs, next_obs, reward, action, terminated, truncated,
        /// done, continues, first, step, episode, agent, env, importance, behaviour or target. A name may be a
        /// position, from 1; with no name, none does.
        column: Vec<(Role, Vec<String>)> = Vec::new(), ROLES, flag("ROLE=NAME[,NAME...]", READERS);
        /// How a vector environment was reset; by default as the rows show.
        autoreset: Option<Autoreset> = None, text::<Autoreset>(), flag("next-step|same-step|none", READERS);
        /// What ends an episode where the log does not say.
        endings: Option<Endings> = None, text::<Endings>(), flag("terminated|truncated|limit:N", READERS);
        /// The encoding of text files without a byte-order mark, such as `cp866`; by default UTF-8.
        encoding: Option<String> = None, NAME,
            flag("LABEL", &[Job::Fit, Job::Run, Job::Bounds, Job::Predict, Job::Score, Job::Network]);
        /// The discount γ, from 0 to 1.
        gamma: Option<f64> = None, NUMBER, flag("G", SOLVERS).needed().or("average_reward");
        /// In place of a discount, evaluate the gain, which is the reward per step in the long run, and the
        /// differential values.
        average_reward: bool = false, SWITCH, flag("", SOLVERS);
        /// `columns`, `tabular`, `rbf:4x4[,height=1][,width=0.5]`, `tiles:8x8[,tilings=8][,shifts=odd]`,
        /// `fourier:3`, `linear`, `poly:2`, `random:256[,width=1][,columns=K][,seed=0]`, or `table:FILE` with a
        /// row for each numbered state. A run needs them, unless it starts from a model. By default, or with
        /// `auto`, a fit chooses them.
        features: Option<FeatureSpec> = None, FEATURES, flag("SPEC", SOLVERS);
        /// The range of each observation column; by default that of the data.
        range: Vec<(f64, f64)> = Vec::new(), RANGES, flag("LO:HI,...", SOLVERS).with_hyphens();
        /// How many agents one log is split among, or a standard network has; by default the network's size,
        /// or else 1.
        agents: Option<usize> = None, count::<usize>(), flag("N", NETWORKED);
        /// How one log is split: by default in consecutive blocks of rows, or of whole episodes if λ is above
        /// 0; or with shared states, and a seeded multiple of every reward for each agent.
        split: Option<Split> = None, SPLIT, flag("rows|rewards", SOLVERS);
        /// Whether an agent counts by its transitions, which gives the answer of the pooled data, or all
        /// count equally, as in the paper.
        weighting: Weighting = Weighting::Samples, WEIGHTING, flag("samples|agents", SOLVERS);
        /// The ridge ρ, which speeds the paper's method and shrinks the values. By default it is 0, unless a
        /// fit chooses it with the features.
        rho: Option<f64> = None, NUMBER, flag("R", SOLVERS);
        /// The decay λ of eligibility traces, from 0 to 1. By default it is 0, unless a fit chooses it with
        /// the features.
        lambda: Option<f64> = None, NUMBER, flag("L", SOLVERS);
    }

    "Network" {
        /// A file, or `ring`, `directed-ring`, `path`, `star`, `complete`, `grid:RxC`, `exponential`,
        /// `alternating` or `random[:window=2,density=0.5,seed=0]`.
        network: NetworkSpec = NetworkSpec::default(), text::<NetworkSpec>(), flag("SPEC|FILE", NETWORKED);
        /// The mixing gain σ; by default 1/(largest in-weight + largest edge weight).
        sigma: Option<f64> = None, NUMBER, flag("S", NETWORKED);
        /// The steps that agents take for each exchange. The network is silent but for rounds K, 2K…, which
        /// take its graphs in turn.
        local_steps: u64 = 1, POSITIVE_COUNT, flag("K", SIMULATORS);
        /// The length of a round, for a time-stamped network file.
        bin: Option<f64> = None, NUMBER, flag("SECONDS", NETWORKED);
        /// Each edge of a network file goes both ways.
        undirected: bool = false, SWITCH, flag("", NETWORKED);
        /// A network file's columns in order, of `from`, `to`, `round`, `time`, `weight`, `pdr` and `-` (not
        /// read); or `matrix`, for an adjacency matrix whose row is the sender.
        network_columns: Option<String> = None, NAME, flag("LIST|matrix", NETWORKED).with_hyphens();
    }

    "Faults" {
        /// Lose each message with this probability, with one that each link draws once from a range, or by
        /// the network file's delivery ratios.
        loss: Loss = Loss::None, LOSS, flag("P|LO:HI|measured", SOLVERS);
        /// Each message takes from 0 to this many rounds.
        delay: u64 = 0, count::<u64>(), flag("K", SOLVERS);
        /// The share of rounds that an agent misses; with a range, each draws its own once.
        sleep: Rate = Rate::default(), text::<Rate>(), flag("P|LO:HI", SOLVERS);
        /// Send acknowledged differences: B bits an entry, or the K largest entries of a vector.
        compress: Option<Compression> = None, text::<Compression>(), flag("bits:B|top:K", SOLVERS);
        /// Each of these agents, by name or number, takes no part from its round on.
        crash: Vec<TeamChange> = Vec::new(), list::<TeamChange>(), flag("AGENT@ROUND", SIMULATORS);
        /// Each of these agents takes part only from its round on.
        join: Vec<TeamChange> = Vec::new(), list::<TeamChange>(), flag("AGENT@ROUND", SIMULATORS);
        /// The rounds until the neighbours notice a crash; by default 200.
        timeout: Option<u64> = None, count::<u64>(), flag("ROUNDS", SIMULATORS);
        /// These agents, by name or number, replace the values that they send. Errors are then those of the
        /// others, against their own answer.
        liars: Vec<String> = Vec::new(), NAMES, flag("AGENT,...", SIMULATORS).simulating();
        /// What liars send: `flip`, which is the default, `gauss:SD`, `constant:V`, `little:Z` or `two-faced:Z`.
        attack: Option<Attack> = None, text::<Attack>(), flag("SPEC", SIMULATORS);
        /// What replaces the neighbours' mean, where up to F of them may lie. Neither is exact.
        defence: Option<Defence> = None, text::<Defence>(), flag("trimmed:F|clipped:F", SIMULATORS).simulating();
        /// Run the method as published where it is not exact, with a warning.
        naive: bool = false, SWITCH, flag("", SIMULATORS).simulating();
    }

    "Method" {
        /// The method. By default it is that of the checkpoint to resume; or the paper's, for a forecast and
        /// where an option asks for a simulation; or else `auto`, the cheapest that is exact.
        method: Option<Method> = None, text::<Method>(), flag("NAME", SIMULATORS).for_one_run();
        /// `sqrt:EPS`, `const:EPS,delta=D`, `fixed:ETA`, or by default `auto`.
        step: Option<StepSpec> = None, text::<StepSpec>(), flag("RULE", SIMULATORS).simulating();
        /// For `tracking`, a constant step for ω; the other step is then that of θ.
        dual_step: Option<f64> = None, NUMBER, flag("ETA", SIMULATORS);
        /// For `scaffold`, the gain of its correction; by default halved from 1 until it is stable.
        beta: Option<f64> = None, NUMBER, flag("B", SIMULATORS);
        /// For `admm`, the penalty and the proximal weight; by default 1.5 and 7.5.
        penalties: Option<(f64, f64)> = None, PAIR, flag("C,MU", SIMULATORS);
        /// `uniform`, `tail`, `poly:K` or `last`; by default `uniform` for `primal-dual`, `td`, `tdc` and
        /// `tdrc`, and else `last`.
        average: Option<AverageSpec> = None, text::<AverageSpec>(), flag("KIND", SIMULATORS).simulating();
        /// Every agent's first θ, by default zero; or a model, which also brings its features and ranges.
        start: Option<Start> = None, START, flag("V,V,...|FILE", SIMULATORS).simulating().with_hyphens();
        /// Draw transitions from the logs each round, in place of their means.
        online: bool = false, SWITCH, flag("", SOLVERS).simulating();
        /// The transitions that an online agent draws in a round; by default 1.
        batch: Option<usize> = None, count::<usize>(), flag("M", SOLVERS);
        /// Whether an online agent's transitions are independent, or follow each other; by default `draws`
        /// from a log, and `in-order` along an MDP's trajectory.
        sampling: Option<Sampling> = None, SAMPLING, flag("draws|in-order", SIMULATORS);
        /// Hold no matrix, and take products through the transitions. `krylov` and `auto` do so unasked
        /// where the features are too many for one.
        matrix_free: bool = false, SWITCH, flag("", SIMULATORS);
        /// Add Gaussian noise of this standard deviation to the gradients; by default none.
        noise: Option<f64> = None, NUMBER, flag("SD", SIMULATORS).simulating();
        /// The seed of everything random but the network and the features.
        seed: u64 = 0, count::<u64>(), flag("S", SOLVERS);
    }

    "Running" {
        /// The limit on rounds, those before a checkpoint included. By default it is 1e4, and 1e7 for a
        /// method that stops itself. A fit goes on until it has the answer, or online is within 2% of it.
        rounds: Option<u64> = None, POSITIVE_COUNT, flag("T", SOLVERS).simulating();
        /// Let the agents of `statistics` stop by a test of their own, as those of `krylov` and `auto` do.
        own_stop: bool = false, SWITCH, flag("", SIMULATORS);
        /// Stop once the error against the exact solution is at most this.
        tol: Option<f64> = None, NUMBER, flag("X", SIMULATORS).simulating();
        /// The number of threads, which never changes a result; by default as many as pay.
        threads: Option<usize> = None, count::<usize>(), flag("K", SOLVERS);
        /// Save the state in this file, at intervals and at the end, also after an interruption.
        checkpoint: Option<PathBuf> = None, PATH, flag("FILE", &[Job::Run]).for_one_run();
        /// Go on from this checkpoint, with the other options as they were, up to the limit on rounds.
        resume: Option<PathBuf> = None, PATH, flag("FILE", &[Job::Run]).for_one_run();
    }

    // These say what to report and where, so the JSON's `settings` leaves them out.
    "Output" {
        /// Audit the run against every lemma and theorem that applies.
        check_bounds: bool = false, SWITCH, flag("", &[Job::Run]).simulating().for_one_run();
        /// Keep the errors round by round in the report, as `out` does. The command has no flag for it.
        curve: bool = false, SWITCH, flag("", &[]);
        /// The worst case is over starts this far from the saddle point, stacked; by default as far as the
        /// run's.
        radius: Option<f64> = None, NUMBER, flag("R", &[Job::Bounds]);
        /// Draw each random case's exact forecast, for as many rounds as take about this long; 0 for none.
        forecast: f64 = 2.0, NUMBER, flag("SECONDS", &[Job::Study]);
        /// The share of episodes in each fold, which is held out in turn; 0 for no score.
        holdout: f64 = 0.2, NUMBER, flag("SHARE", &[Job::Fit]);
        /// Give the model 95% confidence intervals.
        intervals: bool = false, SWITCH, flag("", &[Job::Fit]);
        /// Write the model to this file.
        model: Option<PathBuf> = None, PATH, flag("FILE", &[Job::Fit]);
        /// Write the model into this folder: with a run's estimates, curves and chart, or a fit's pictures.
        out: Option<PathBuf> = None, PATH, flag("DIR", &[Job::Fit, Job::Run]);
    }
}

impl Options {
    /// The options that `job` takes, in the order of the fields.
    pub fn flags(job: Job) -> impl Iterator<Item = &'static Flag> {
        FIELDS.iter().map(|field| &field.flag).filter(move |flag| flag.is_taken_by(job))
    }

    /// Replaces the option of this `name`, which may have `-` for `_`, by what its flag's `text` says. A
    /// switch takes `true` or `false`.
    ///
    /// ```
    /// let mut options = dpeval::run::Options::default();
    /// options.set("dual-step", "0.25")?;
    /// assert_eq!(options.dual_step, Some(0.25));
    /// # Ok::<(), dpeval::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no option has the name, or the text does not have its form. Nothing is then changed.
    pub fn set(&mut self, name: &str, text: &str) -> Result<()> {
        self.set_all(name, &[text.as_ref()])
    }

    /// The same for a flag that is repeated or takes several `words`, such as `log` and `column`.
    ///
    /// # Errors
    /// As [`set`](Self::set).
    pub fn set_all(&mut self, name: &str, words: &[&OsStr]) -> Result<()> {
        let field = FIELDS.iter().find(|field| field.flag.name == name.replace('-', "_"));
        let field = field.ok_or_else(|| {
            let names = Vec::from_iter(FIELDS.iter().map(|field| field.flag.long())).join(", ");
            Error::invalid("the option", format_args!("`{name}`"), format_args!("one of {names}"))
        })?;
        (field.set)(self, Words { flag: &format!("--{}", field.flag.long()), words })
    }

    /// These options, with the default for each that `job` does not take.
    pub(super) fn taken_by(&self, job: Job) -> Self {
        let mut taken = self.clone();
        for field in FIELDS.iter().filter(|field| !field.flag.is_taken_by(job)) {
            (field.reset)(&mut taken);
        }
        taken
    }

    /// An option that is set, although `job` does not take it.
    pub(super) fn foreign_to(&self, job: Job) -> Option<&'static Flag> {
        let is_foreign =
            |field: &&Field<Self>| !field.flag.is_taken_by(job) && !(field.is_default)(self);
        FIELDS.iter().find(is_foreign).map(|field| &field.flag)
    }

    /// Whether an option is set that asks for a simulation, and not just for the answer.
    pub(super) fn asks_for_simulation(&self) -> bool {
        FIELDS.iter().any(|field| field.flag.simulates && !(field.is_default)(self))
    }

    /// Each name and value that the JSON's `settings` holds.
    pub(super) fn reported(&self) -> impl Iterator<Item = (&'static str, Json)> {
        let fields = FIELDS.iter().filter(|field| field.flag.heading != "Output");
        fields.map(|field| (field.flag.name, (field.show)(self)))
    }

    /// γ, which is 1 under average reward.
    pub(super) fn discount(&self) -> Result<f64> {
        match (self.gamma, self.average_reward) {
            (Some(gamma), false) => Ok(gamma),
            (None, true) => Ok(1.0),
            (Some(gamma), true) => {
                Err(Error::invalid("--gamma", gamma, "left out with --average-reward"))
            }
            (None, false) => Err(Error::invalid("the discount gamma", "not set", "in [0, 1]")),
        }
    }

    /// Refuses the options of other jobs, and those that depend on the limit on rounds, for `who` has none.
    pub(super) fn require_job(&self, job: Job, who: &str) -> Result<()> {
        if let Some(flag) = self.foreign_to(job) {
            let what = format_args!("{who} with --{}", flag.long());
            return Err(Error::unsupported(what, "that is for another job"));
        }
        let what = match (self.step, self.average) {
            (Some(StepSpec::Constant { .. }), _) => "--step const without `horizon=T`",
            (_, Some(AverageSpec::SecondHalf)) => "--average tail without `from=ROUND`",
            _ => return Ok(()),
        };
        Err(Error::unsupported(what, format_args!("{who} has no limit on rounds")))
    }

    pub(super) fn feature_spec(&self) -> Result<&FeatureSpec> {
        let needed = "given, unless --start is a model; only a fit chooses them";
        self.features.as_ref().ok_or_else(|| Error::invalid("--features", "not set", needed))
    }

    /// Reads the file of `table:FILE`, if those are the features.
    pub(super) fn read_feature_table(&mut self) -> Result<()> {
        if let Some(file) = self.features.as_ref().and_then(FeatureSpec::unread_table) {
            let rows = read_by_state(file.as_ref(), self.encoding.as_deref())?;
            self.features = Some(FeatureSpec::with_table(file, rows)?);
        }
        Ok(())
    }

    /// `pd-distiag` always goes through the transitions.
    pub(super) fn is_online(&self) -> bool {
        self.online || self.method == Some(Method::PdDistIag)
    }

    /// The reader that `bin`, `undirected`, `network_columns` and `encoding` describe.
    pub fn network_reader(&self) -> NetworkReader {
        let mut reader = NetworkReader::new().undirected(self.undirected);
        if let Some(seconds) = self.bin {
            reader = reader.bin(seconds);
        }
        if let Some(list) = &self.network_columns {
            reader = reader.columns(list);
        }
        if let Some(label) = &self.encoding {
            reader = reader.encoding(label);
        }
        reader
    }

    /// The reader that `column`, `autoreset`, `endings` and `encoding` describe.
    pub fn log_reader(&self) -> LogReader {
        let mut reader = LogReader::new();
        for (role, names) in &self.column {
            reader = reader.column(*role, names);
        }
        if let Some(mode) = self.autoreset {
            reader = reader.autoreset(mode);
        }
        if let Some(endings) = self.endings {
            reader = reader.endings(endings);
        }
        if let Some(label) = &self.encoding {
            reader = reader.encoding(label);
        }
        reader
    }
}
