//! A file as a stream of lines, whatever its encoding and line ends.

use std::collections::VecDeque;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Result};
use crate::limits;

/// How files begin that are often mistaken for tables of text.
const BINARY: [(&[u8], &str); 6] = [
    (b"\x1f\x8b", "compressed with gzip"),
    (b"PK\x03\x04", "a zip archive or a workbook"),
    (b"\xd0\xcf\x11\xe0", "a workbook"),
    (b"PAR1", "in the Parquet format"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"\x89HDF", "in the HDF5 format"),
];

/// A line without its end, and its number from 1.
pub(super) type Line = (u64, Vec<u8>);

pub(super) struct Lines {
    path: PathBuf,
    source: BufReader<Box<dyn Read>>,
    /// Lines that were looked at and put back.
    pub(super) waiting: VecDeque<Line>,
    count: u64,
    after_return: bool,
}

impl Lines {
    pub(super) fn open(path: &Path) -> Result<Self> {
        let failed = |source| Error::Io { path: path.to_owned(), source };
        let mut file = File::open(path).map_err(failed)?;
        // The start is chained back on, since a pipe cannot seek.
        let mut start = Vec::new();
        file.by_ref().take(8).read_to_end(&mut start).map_err(failed)?;
        let binary = BINARY.iter().find(|(magic, _)| start.starts_with(magic));
        let utf16 = match start[..] {
            [0xff, 0xfe, ..] | [1..=0xff, 0, _, 0, ..] => Some(encoding_rs::UTF_16LE),
            [0xfe, 0xff, ..] | [0, 1..=0xff, 0, ..] => Some(encoding_rs::UTF_16BE),
            _ => None,
        };
        if start.starts_with(b"\xef\xbb\xbf") {
            start.drain(..3);
        }
        let bytes = Cursor::new(start).chain(file);
        let source: Box<dyn Read> = match utf16 {
            Some(_) => Box::new(DecodeReaderBytesBuilder::new().encoding(utf16).build(bytes)),
            None => Box::new(bytes),
        };
        let lines = Self {
            path: path.to_owned(),
            source: BufReader::with_capacity(1 << 16, source),
            waiting: VecDeque::new(),
            count: 0,
            after_return: false,
        };
        match binary {
            Some((_, kind)) => {
                Err(lines.error(None, None, format_args!("it is {kind}; save it as plain CSV")))
            }
            None => Ok(lines),
        }
    }

    /// Appends the next line to `text` and gives its number. The limit on a line's length holds
    /// for all of `text`.
    pub(super) fn read(&mut self, text: &mut Vec<u8>) -> Result<Option<u64>> {
        if let Some((number, line)) = self.waiting.pop_front() {
            text.extend_from_slice(&line);
            return Ok(Some(number));
        }
        let before = text.len();
        loop {
            let block = match self.source.fill_buf() {
                Ok(block) => block,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                Err(source) => return Err(Error::Io { path: self.path.clone(), source }),
            };
            if block.is_empty() {
                if text.len() == before {
                    return Ok(None);
                }
                break;
            }
            if std::mem::take(&mut self.after_return) && block[0] == b'\n' {
                self.source.consume(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', block);
            let taken = end.unwrap_or(block.len());
            let length = text.len() + taken;
            if length > limits::LINE_BYTES {
                let what = "the number of bytes read of this row";
                let name = self.error(Some(self.count + 1), None, what).to_string();
                let (found, limit) = (length as u128, limits::LINE_BYTES as u128);
                return Err(Error::TooLarge { name, found, limit });
            }
            text.extend_from_slice(&block[..taken]);
            self.after_return = block.get(taken) == Some(&b'\r');
            self.source.consume(taken + usize::from(end.is_some()));
            if end.is_some() {
                break;
            }
        }
        self.count += 1;
        Ok(Some(self.count))
    }

    pub(super) fn error(
        &self,
        line: Option<u64>,
        column: Option<String>,
        cause: impl Display,
    ) -> Error {
        Error::File { path: self.path.clone(), line, column, cause: cause.to_string() }
    }
}
