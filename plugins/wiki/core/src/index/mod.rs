//! The index: immutable shards, each one tantivy segment and the records of its pages.
//!
//! There is no manifest and no lock. Every shard says which version of which files it holds, so
//! any set of shards, from any number of processes, can be checked against the folder and used.

mod build;
mod cache;
mod directory;
mod invert;
mod segment;
mod shard;
mod storage;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use build::Parsed;
pub(crate) use cache::{Cache, is_abandoned, save};
use itertools::Itertools;
use rayon::prelude::*;
pub(crate) use segment::Segment;
pub(crate) use shard::{Outline, Record, Shard};

use crate::scan::Stamp;
use crate::{Error, Problem};

/// Shards this small are merged once there are more than [`MOST_SMALL`] of them.
const SMALL: u64 = 256 << 10;
const MOST_SMALL: usize = 6;
/// The most text in a new shard, which bounds the memory that a thread needs to build it.
const LARGE: u64 = 12 << 20;

/// Where a page is held.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Place {
    pub shard: usize,
    pub doc: usize,
}

pub(crate) struct Update {
    pub shards: Vec<Arc<Shard>>,
    /// The current pages, by path. Shards may also hold pages that are gone.
    pub places: Vec<Place>,
    pub problems: Vec<(String, Problem)>,
}

/// Reads the file at a path.
type Read<'a> = &'a (dyn Fn(&str) -> std::io::Result<Parsed> + Sync);

/// Brings `shards` up to date with `files`, which are sorted by path.
pub(crate) fn update(
    cache: &Cache,
    mut shards: Vec<Arc<Shard>>,
    files: &[(String, Stamp)],
    read: Read<'_>,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Update, Error> {
    shards.retain(|shard| !shard.is_damaged());
    let find = |path: &str| {
        files
            .binary_search_by(|file| file.0.as_str().cmp(path))
            .ok()
    };
    let mut places = vec![None; files.len()];
    for (at, shard) in shards.iter().enumerate() {
        let records = shard.records.iter().enumerate();
        for (doc, record) in records.filter(|(_, record)| record.settled) {
            if let Some(file) = find(&record.path).filter(|&file| files[file].1 == record.stamp) {
                places[file].get_or_insert(Place { shard: at, doc });
            }
        }
    }
    let file = |at: usize| files[at].clone();
    fill(cache, shards, places, &file, read, progress)
}

/// Like [`update`], when only the pages at some positions in `places` can have changed. Each comes
/// with its stamp as it is now.
pub(crate) fn update_some(
    cache: &Cache,
    shards: Vec<Arc<Shard>>,
    places: &[Place],
    changed: &[(usize, Stamp)],
    read: Read<'_>,
) -> Result<Update, Error> {
    let record = |at: usize| &shards[places[at].shard].records[places[at].doc];
    let mut kept = Vec::from_iter(places.iter().copied().map(Some));
    for &(at, stamp) in changed {
        kept[at].take_if(|_| !record(at).settled || record(at).stamp != stamp);
    }
    let stamps = HashMap::<_, _>::from_iter(changed.iter().copied());
    let file = |at: usize| {
        let stamp = stamps.get(&at).unwrap_or(&record(at).stamp);
        (record(at).path.clone(), *stamp)
    };
    fill(cache, shards.clone(), kept, &file, read, &|_, _| {})
}

/// Indexes the files that have no place, and those of the shards that are better built again.
fn fill(
    cache: &Cache,
    shards: Vec<Arc<Shard>>,
    mut places: Vec<Option<Place>>,
    file: &dyn Fn(usize) -> (String, Stamp),
    read: Read<'_>,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Update, Error> {
    let mut live = vec![0; shards.len()];
    for place in places.iter().flatten() {
        live[place.shard] += weight(&shards[place.shard].records[place.doc].stamp);
    }
    let retired = retire(&shards, &live);
    let mut kept = Vec::new();
    let mut moved_to = vec![None; shards.len()];
    for (at, shard) in shards.into_iter().enumerate() {
        if retired[at] {
            shard.discard();
        } else {
            moved_to[at] = Some(kept.len());
            kept.push(shard);
        }
    }
    for place in &mut places {
        *place = place.and_then(|place| {
            Some(Place {
                shard: moved_to[place.shard]?,
                ..place
            })
        });
    }

    let vacant = Vec::from_iter(places.iter().positions(Option::is_none));
    let stale = Vec::from_iter(vacant.iter().map(|&at| file(at)));
    let done = AtomicU64::new(0);
    let step = || {
        let done = done.fetch_add(1, Ordering::Relaxed) + 1;
        if done.is_multiple_of(128) {
            progress(done - 1, stale.len() as u64);
        }
    };
    let batches = batches(&stale);
    let built = batches
        .par_iter()
        .with_max_len(1)
        .map(|batch| build::shard(cache, batch, read, &step));
    let built = built.collect::<Result<Vec<_>, _>>();
    if stale.len() >= 128 {
        progress(stale.len() as u64, stale.len() as u64);
    }
    let mut problems = Vec::new();
    for (shard, skipped) in built? {
        problems.extend(skipped);
        let Some(shard) = shard else { continue };
        for (doc, record) in shard.records.iter().enumerate() {
            if let Ok(at) = stale.binary_search_by(|file| file.0.cmp(&record.path)) {
                let shard = kept.len();
                places[vacant[at]] = Some(Place { shard, doc });
            }
        }
        kept.push(Arc::new(shard));
    }
    Ok(Update {
        shards: kept,
        places: places.into_iter().flatten().collect(),
        problems,
    })
}

/// About what a file costs to index, in bytes.
fn weight(stamp: &Stamp) -> u64 {
    stamp.length + 256
}

/// Picks the shards whose pages are better indexed again: mostly stale ones, and the smallest
/// when there are too many, since a search visits every shard.
fn retire(shards: &[Arc<Shard>], live: &[u64]) -> Vec<bool> {
    let held = |shard: &Shard| {
        shard
            .records
            .iter()
            .map(|record| weight(&record.stamp))
            .sum::<u64>()
    };
    let mut retired: Vec<_> = shards
        .iter()
        .zip(live)
        .map(|(shard, live)| live * 3 < held(shard))
        .collect();
    let mut by_size: Vec<_> = (0..shards.len()).filter(|&at| !retired[at]).collect();
    by_size.sort_by_key(|&at| live[at]);
    let small = by_size.iter().filter(|&&at| live[at] < SMALL).count();
    let crowded = by_size.len() as u64 > 24 + 2 * live.iter().sum::<u64>() / LARGE;
    let merged = if crowded {
        16
    } else if small > MOST_SMALL {
        small
    } else {
        0
    };
    by_size
        .iter()
        .take(merged)
        .for_each(|&at| retired[at] = true);
    retired
}

/// Splits the work into even parts, so that about a third of it is in memory at a time. More would
/// only repeat the common terms, both in building and in every search.
fn batches(files: &[(String, Stamp)]) -> Vec<Vec<&(String, Stamp)>> {
    let total: u64 = files.iter().map(|file| weight(&file.1)).sum();
    let most = 3 * rayon::current_num_threads() as u64;
    let count = (total / (4 * SMALL))
        .clamp(1, most)
        .max(total.div_ceil(LARGE));
    let count = if count > 1 {
        count.next_multiple_of(2)
    } else {
        count
    };
    let (mut batches, mut before) = (vec![Vec::new(); count as usize], 0);
    for file in files {
        batches[(before * count / total) as usize].push(file);
        before += weight(&file.1);
    }
    batches.retain(|batch| !batch.is_empty());
    batches
}
