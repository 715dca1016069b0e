//! Feature maps named by text.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use super::tiles::shifts_differ;
use super::{Columns, FeatureMap, Fourier, Lookup, Polynomial, RandomFourier, Rbf, Tabular, Tiles};
use crate::base::error::{Error, ErrorKind, Result, same_size};
use crate::base::spec::Spec;

/// A feature map named as the command's `--features` takes it: `columns`, `tabular`,
/// `rbf:4x4[,height=1][,width=0.5]`, `tiles:8x8[,tilings=8][,shifts=odd]`, `fourier:3`,
/// `linear`, `poly:2`, `random:256[,width=1][,columns=K][,seed=0]` or `table:FILE`. A run or a fit reads
/// that file; elsewhere [`with_table`](Self::with_table) gives its rows.
///
/// ```
/// let spec: dpeval::features::FeatureSpec = "rbf:4x4,height=2".parse()?;
/// assert_eq!(spec.build(&[(-1.2, 0.6), (-0.07, 0.07)])?.dimension(), 16);
/// # Ok::<(), dpeval::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct FeatureSpec {
    kind: Kind,
    text: String,
}

/// Two texts for the same map are equal.
impl PartialEq for FeatureSpec {
    fn eq(&self, other: &Self) -> bool {
        self.kind == other.kind
    }
}

/// The text that it was read from.
impl fmt::Display for FeatureSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

#[derive(Debug, Clone, PartialEq)]
enum Kind {
    Columns,
    Tabular,
    Rbf {
        centres: Vec<usize>,
        height: f64,
        width: f64,
    },
    Tiles {
        tiles: Vec<usize>,
        tilings: usize,
        coprime: bool,
    },
    Fourier(usize),
    Polynomial(usize),
    Random {
        waves: usize,
        width: f64,
        columns: usize,
        seed: u64,
    },
    /// `None` until the file has been read.
    Table(Option<Arc<Lookup>>),
}

impl FeatureSpec {
    /// The features `table:NAME`, where `rows[state]` is φ(state).
    ///
    /// # Errors
    /// As [`Lookup::new`].
    pub fn with_table(name: &str, rows: Vec<Vec<f64>>) -> Result<Self> {
        let kind = Kind::Table(Some(Lookup::new(rows)?.into()));
        Ok(Self { kind, text: format!("table:{name}") })
    }

    /// The file of a table that has yet to be read.
    pub(crate) fn unread_table(&self) -> Option<&str> {
        self.text.split_once(':').filter(|_| self.kind == Kind::Table(None)).map(|parts| parts.1)
    }

    /// The rows of a table that has been read.
    pub(crate) fn table(&self) -> Option<&[Vec<f64>]> {
        if let Kind::Table(Some(table)) = &self.kind { Some(table.rows()) } else { None }
    }

    pub(crate) fn is_tabular(&self) -> bool {
        self.kind == Kind::Tabular
    }

    pub(crate) fn is_columns(&self) -> bool {
        self.kind == Kind::Columns
    }

    /// Today's text for what `text` meant in version 1 of the stored formats, where tiles that named no
    /// shifts had odd ones.
    #[cfg(feature = "io")]
    pub(crate) fn as_of_version_1(text: &str) -> String {
        // A text that names its shifts does not parse with a second choice of them.
        let odd = format!("{text},shifts=odd");
        match odd.parse() {
            Ok(Self { kind: Kind::Tiles { coprime: false, .. }, .. }) => odd,
            _ => text.to_owned(),
        }
    }

    /// The map for observations whose columns have these ranges. `tabular` covers the states from
    /// 0, or from the bottom of its one range if that is lower, to the top.
    ///
    /// # Errors
    /// If the name does not fit the number of ranges, or the map's own constructor refuses.
    pub fn build(&self, ranges: &[(f64, f64)]) -> Result<Box<dyn FeatureMap>> {
        Ok(match &self.kind {
            Kind::Columns => Box::new(Columns::new(ranges.len())?),
            Kind::Tabular => {
                same_size("the number of observation columns for `tabular`", 1, ranges.len())?;
                Box::new(Tabular::over(ranges[0])?)
            }
            Kind::Rbf { centres, height, width } => {
                Box::new(Rbf::new(centres, ranges)?.with_height(*height)?.with_width(*width)?)
            }
            Kind::Tiles { tiles, tilings, coprime } => {
                let tiles = Tiles::new(tiles, *tilings, ranges)?;
                Box::new(if *coprime { tiles } else { tiles.with_odd_shifts() })
            }
            Kind::Fourier(order) => {
                let advise =
                    |name: &str| format!("with many columns use `random:256`; here {name}");
                let map = Fourier::new(*order, ranges);
                Box::new(map.map_err(|error| error.renamed(ErrorKind::TooLarge, advise))?)
            }
            Kind::Polynomial(degree) => Box::new(Polynomial::new(*degree, ranges)?),
            &Kind::Random { waves, width, columns, seed } => {
                Box::new(RandomFourier::over(columns, waves, width, seed, ranges)?)
            }
            Kind::Table(table) => {
                same_size("the number of observation columns for `table`", 1, ranges.len())?;
                let unread = || {
                    let reason = "its rows are not known; give them to `FeatureSpec::with_table`";
                    Error::unsupported(format_args!("building `{self}`"), reason)
                };
                Box::new(table.as_deref().ok_or_else(unread)?.clone())
            }
        })
    }
}

impl FromStr for FeatureSpec {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let forms = "columns, tabular, rbf:4x4[,height=H][,width=W], tiles:8x8[,tilings=K][,shifts=odd], fourier:ORDER, linear, poly:DEGREE, random:WAVES[,width=W][,columns=K][,seed=S] or table:FILE";
        let mut spec = Spec::new("the feature map", forms, text);
        let kind = match spec.name().as_str() {
            "columns" => Kind::Columns,
            "tabular" => Kind::Tabular,
            // A file's name may hold commas.
            "table" if text.split_once(':').is_some_and(|parts| !parts.1.is_empty()) => {
                return Ok(Self { kind: Kind::Table(None), text: text.to_owned() });
            }
            "rbf" => Kind::Rbf {
                centres: spec.sizes()?,
                height: spec.option("height")?.unwrap_or(1.0),
                width: spec.option("width")?.unwrap_or(0.5),
            },
            "tiles" => {
                let tiles = spec.sizes()?;
                let tilings = spec.option("tilings")?.unwrap_or(8);
                let coprime = match spec.option::<String>("shifts")?.as_deref() {
                    None | Some("coprime") => true,
                    // Two texts for the same map must compare as equal.
                    Some("odd") => !shifts_differ(tiles.len(), tilings),
                    Some(_) => return Err(spec.refusal()),
                };
                Kind::Tiles { tiles, tilings, coprime }
            }
            "fourier" => Kind::Fourier(spec.head()?),
            "linear" => Kind::Polynomial(1),
            "poly" => Kind::Polynomial(spec.head()?),
            "random" => Kind::Random {
                waves: spec.head()?,
                width: spec.option("width")?.unwrap_or(1.0),
                columns: spec.option("columns")?.unwrap_or(usize::MAX),
                seed: spec.option("seed")?.unwrap_or(0),
            },
            _ => return Err(spec.refusal()),
        };
        spec.finish(Self { kind, text: text.to_owned() })
    }
}
