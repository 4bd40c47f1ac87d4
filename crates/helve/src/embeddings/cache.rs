//! Vectors on disk, in a file for each model's name.
//!
//! A file is [`MAGIC`] and then records of one size: a key, a vector in little-endian `f32`, and a
//! checksum. The first record holds the model's fingerprint; each other has the digest of a text as
//! its key. Writers append under a lock. Readers take none: a checksum also covers the first record,
//! so what is torn, or was written for another model meanwhile, is passed over.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::time::Duration;

use helve_core::__private::is_same_model;
use helve_io::file::{create_private_folder, open_private};
use sha2::{Digest, Sha256};

const MAGIC: &[u8] = b"helve vectors 1\n";
const EXTENSION: &str = "vectors1";
/// Over 40,000 texts at 1,536 dimensions. A full file starts again.
const FILE_BYTES: u64 = 256 << 20;
/// Only the files that were written last stay.
const FILES: usize = 4;
/// A writer that was stopped with the lock costs the others this long, and their write.
const LOCK_ATTEMPTS: usize = 50;
const LOCK_PAUSE: Duration = Duration::from_millis(10);

const SUM: usize = 16;
/// The start of a SHA-256.
type Sum = [u8; SUM];

pub(super) struct Cache {
    folder: PathBuf,
    path: PathBuf,
}

impl Cache {
    pub(super) fn new(folder: PathBuf, model: &str) -> Self {
        let name = u128::from_be_bytes(sum(&[model.as_bytes()]));
        Self { path: folder.join(format!("{name:032x}.{EXTENSION}")), folder }
    }

    /// Gives `found` the place and vector of each text that is there.
    pub(super) fn read(
        &self,
        model: &[f32],
        texts: &[String],
        found: &mut dyn FnMut(usize, &[f32]),
    ) -> io::Result<()> {
        let mut file = BufReader::new(File::open(&self.path)?.take(FILE_BYTES));
        let Some(seal) = seal(&mut file, model) else { return Ok(()) };
        let mut wanted: HashMap<_, _> =
            texts.iter().map(|text| sum(&[text.as_bytes()])).zip(0..).collect();
        let mut record = vec![0; record_bytes(model)];
        while !wanted.is_empty() && file.read_exact(&mut record).is_ok() {
            if let Some(&place) = wanted.get(&record[..SUM])
                && let Some(vector) = decode(&seal, &record)
            {
                wanted.remove(&record[..SUM]);
                found(place, &vector);
            }
        }
        Ok(())
    }

    pub(super) fn add(
        &self,
        model: &[f32],
        texts: &[String],
        vectors: &[Vec<f32>],
    ) -> io::Result<()> {
        create_private_folder(&self.folder)?;
        let mut file = open_private(&self.path, File::options().read(true).write(true))?;
        lock(&file)?;
        let (length, size) = (file.metadata()?.len(), record_bytes(model) as u64);
        let has_room = length + size * texts.len() as u64 <= FILE_BYTES;
        let (end, seal, mut bytes) = match seal(&mut file, model).filter(|_| has_room) {
            // A torn record at the end is written over.
            Some(seal) => (length - (length - MAGIC.len() as u64) % size, seal, Vec::new()),
            None => {
                let first = encode(&Sum::default(), &Sum::default(), model);
                (0, sum(&[&first]), [MAGIC, &first].concat())
            }
        };
        for (text, vector) in texts.iter().zip(vectors) {
            bytes.extend(encode(&seal, &sum(&[text.as_bytes()]), vector));
        }
        file.set_len(end)?;
        file.seek(SeekFrom::Start(end))?;
        file.write_all(&bytes)?;
        if end == 0 { self.remove_oldest() } else { Ok(()) }
    }

    fn remove_oldest(&self) -> io::Result<()> {
        let paths = fs::read_dir(&self.folder)?.flatten().map(|entry| entry.path());
        let mut others: Vec<_> = paths
            .filter(|path| *path != self.path && path.extension().is_some_and(|it| it == EXTENSION))
            .filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)))
            .collect();
        others.sort();
        others.iter().rev().skip(FILES - 1).try_for_each(|(_, path)| fs::remove_file(path))
    }
}

fn lock(file: &File) -> io::Result<()> {
    for _ in 0..LOCK_ATTEMPTS {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_PAUSE),
            done => return Ok(done?),
        }
    }
    Err(io::Error::other("another process holds the file"))
}

/// Reads a file's start. If it is for this model, gives what its checksums are to cover.
fn seal(file: &mut impl Read, model: &[f32]) -> Option<Sum> {
    let mut start = vec![0; MAGIC.len() + record_bytes(model)];
    file.read_exact(&mut start).ok()?;
    let first = start.strip_prefix(MAGIC)?;
    is_same_model(&decode(&Sum::default(), first)?, model).then(|| sum(&[first]))
}

fn record_bytes(model: &[f32]) -> usize {
    SUM + size_of_val(model) + SUM
}

fn encode(seal: &Sum, key: &Sum, vector: &[f32]) -> Vec<u8> {
    let mut record = key.to_vec();
    record.extend(vector.iter().flat_map(|value| value.to_le_bytes()));
    record.extend(sum(&[seal, &record]));
    record
}

fn decode(seal: &Sum, record: &[u8]) -> Option<Vec<f32>> {
    let (content, checksum) = record.split_last_chunk::<SUM>()?;
    let values = content[SUM..].as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes));
    (sum(&[seal, content]) == *checksum).then(|| values.collect())
}

fn sum(parts: &[&[u8]]) -> Sum {
    let digest = parts.iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    std::array::from_fn(|place| digest[place])
}
