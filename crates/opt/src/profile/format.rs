//! The profile file: a header, and a record for each module of each run, all in little-endian 64-bit words.
//!
//! The header says how many bytes count. A writer raises that number only when its record is complete, so whatever a killed
//! run leaves beyond it is ignored, and any fault before it is damage.

use super::mix;
use crate::Counts;
use brisel_ir::{Error, Result};
use std::collections::BTreeMap;

pub const MAGIC: u64 = u64::from_le_bytes(*b"BRISELPF");
pub const VERSION: u64 = 1;
const HEADER_WORDS: usize = 3;
/// False and true as predicted, false and true against the prediction, and cache misses.
pub const COUNTERS: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SiteProfile {
    /// 0 without debug information.
    pub line: u64,
    pub counts: Counts,
}

/// The measurements of one version of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionProfile {
    /// A hash of its instructions.
    pub shape: u64,
    pub sites: Vec<SiteProfile>,
}

/// The sum of any number of runs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    pub(super) functions: BTreeMap<Vec<u8>, Vec<FunctionProfile>>,
}

/// Appends what a record says of a function, but for its counters.
pub fn describe(words: &mut Vec<u64>, name: &[u8], shape: u64, lines: impl ExactSizeIterator<Item = u64>) {
    words.extend([shape, lines.len() as u64, name.len() as u64]);
    words.extend(name.chunks(8).map(|chunk| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))));
    words.extend(lines);
}

fn checksum(words: &[u64]) -> u64 {
    words.iter().copied().fold(MAGIC, mix)
}

fn take<'a>(words: &mut &'a [u64], count: u64) -> Option<&'a [u64]> {
    words.split_off(..usize::try_from(count).ok()?)
}

impl Profile {
    /// Adds the contents of a file. After an error, part of them may have been added.
    pub fn add_file(&mut self, bytes: &[u8]) -> Result<()> {
        // A run may be killed, or find the disk full, between creating the file and writing its header.
        if bytes.is_empty() {
            return Ok(());
        }
        let words: Vec<u64> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        let [MAGIC, version, length, ..] = words[..] else {
            return Err(Error::malformed("this is not a brisel profile"));
        };
        if version != VERSION {
            return Err(Error::malformed(format!(
                "the profile has version {version}, and brisel reads version {VERSION}"
            )));
        }
        let mut records = usize::try_from(length / 8)
            .ok()
            .and_then(|end| words.get(HEADER_WORDS..end).filter(|_| length % 8 == 0))
            .ok_or_else(|| Error::malformed("the profile is damaged: it is not as long as its header says"))?;
        while !records.is_empty() {
            let offset = length - 8 * records.len() as u64;
            self.add_record(&mut records)
                .ok_or_else(|| Error::malformed(format!("the profile is damaged in the record at byte {offset}")))?;
        }
        Ok(())
    }

    fn add_record(&mut self, records: &mut &[u64]) -> Option<()> {
        let &[length, sum] = take(records, 2)? else { return None };
        let mut body = take(records, length)?;
        (checksum(body) == sum).then_some(())?;
        let described = take(&mut body, 1)?[0];
        let mut descriptions = take(&mut body, described)?;
        while !descriptions.is_empty() {
            let &[shape, count, name_length] = take(&mut descriptions, 3)? else { return None };
            let name = take(&mut descriptions, name_length.div_ceil(8))?.iter().flat_map(|word| word.to_le_bytes());
            let versions = self.functions.entry(name.take(name_length as usize).collect()).or_default();
            let lines = take(&mut descriptions, count)?;
            let known = versions.iter().position(|known| known.shape == shape && known.sites.len() == lines.len());
            let index = known.unwrap_or_else(|| {
                let sites = lines.iter().map(|&line| SiteProfile { line, counts: Counts::default() }).collect();
                versions.push(FunctionProfile { shape, sites });
                versions.len() - 1
            });
            for SiteProfile { counts, .. } in &mut versions[index].sites {
                let counters = take(&mut body, COUNTERS as u64)?;
                let add = |total: u64, which: &[usize]| {
                    which.iter().fold(total, |total, &at| total.saturating_add(counters[at]))
                };
                counts.executed = add(counts.executed, &[0, 1, 2, 3]);
                counts.taken = add(counts.taken, &[1, 3]);
                counts.missed = add(counts.missed, &[2, 3]);
                counts.cache_misses = add(counts.cache_misses, &[4]);
            }
        }
        body.is_empty().then_some(())
    }

    /// Each version of each function, ordered by name.
    pub fn functions(&self) -> impl Iterator<Item = (&[u8], &FunctionProfile)> {
        self.functions.iter().flat_map(|(name, versions)| versions.iter().map(move |version| (&name[..], version)))
    }

    /// A file with one record.
    pub fn to_file(&self) -> Vec<u8> {
        let mut body = vec![0];
        for (name, function) in self.functions() {
            describe(&mut body, name, function.shape, function.sites.iter().map(|site| site.line));
        }
        body[0] = body.len() as u64 - 1;
        for site in self.functions().flat_map(|(_, function)| &function.sites) {
            // Only the sums matter, so the misses are put down to whichever outcome has room for them.
            let Counts { executed, taken, missed, cache_misses } = site.counts;
            let missed_true = missed.min(taken);
            let missed_false = missed - missed_true;
            let hit_false = executed.saturating_sub(taken).saturating_sub(missed_false);
            body.extend([hit_false, taken - missed_true, missed_false, missed_true, cache_misses]);
        }
        let length = 8 * (HEADER_WORDS + 2 + body.len()) as u64;
        let head = [MAGIC, VERSION, length, body.len() as u64, checksum(&body)];
        head.iter().chain(&body).flat_map(|word| word.to_le_bytes()).collect()
    }
}
