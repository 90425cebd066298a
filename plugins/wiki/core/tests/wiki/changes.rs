use std::fs;
use std::path::PathBuf;

use pontoon_wiki_core::Wiki;

use crate::{Site, found, paths};

#[test]
fn a_refresh_sees_saves_moves_and_deletions() {
    let site = Site::new(&[
        ("tea.md", "sencha"),
        ("pot.md", "clay"),
        ("cup.md", "china"),
    ]);
    let first = site.open();
    site.write("tea.md.tmp", "matcha");
    assert_eq!(paths(&first.refreshed().unwrap()), paths(&first));
    fs::rename(site.path("tea.md.tmp"), site.path("tea.md")).unwrap();
    fs::rename(site.path("pot.md"), site.path("jug.md")).unwrap();
    fs::remove_file(site.path("cup.md")).unwrap();
    let next = first.refreshed().unwrap();
    assert_eq!(
        (found(&next, "matcha"), found(&next, "clay")),
        (vec!["tea.md"], vec!["jug.md"])
    );
    assert!(found(&next, "sencha china").is_empty());
    assert_ne!(next.signature(), first.signature());
    assert_eq!(found(&first, "sencha"), ["tea.md"]);
}

/// A file that was written a moment ago is read again at every refresh.
pub fn settle(mut wiki: Wiki) -> Wiki {
    for _ in 0..6000 {
        let next = wiki.refreshed().unwrap();
        if next.is_same(&wiki) {
            return next;
        }
        std::thread::sleep(std::time::Duration::from_millis(10));
        wiki = next;
    }
    panic!("the wiki never settled");
}

fn shards(cache: &Site) -> Vec<PathBuf> {
    let list = |folder: PathBuf| {
        fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    list(cache.path("")).flat_map(list).collect()
}

#[test]
fn the_cache_is_reused_and_survives_damage_anywhere() {
    let (site, cache) = (
        Site::new(&[("tea.md", "# Tea\n\nsencha [[pot]]")]),
        Site::new(&[]),
    );
    let open = || site.open_with(|options| options.cache_dir = Some(cache.path("")));
    drop(settle(open()));
    let file = shards(&cache).remove(0);
    drop(open());
    assert_eq!(shards(&cache), std::slice::from_ref(&file));

    let sound = fs::read(&file).unwrap();
    for at in (0..sound.len()).step_by(23) {
        let mut bytes = sound.clone();
        bytes[at] ^= 0x55;
        shards(&cache)
            .iter()
            .for_each(|file| fs::remove_file(file).unwrap());
        fs::write(&file, if at % 5 == 4 { &bytes[..at] } else { &bytes }).unwrap();
        let wiki = open();
        let page = wiki.page(0).unwrap();
        assert_eq!(
            (page.title(), page.text(), page.links().len()),
            ("Tea", "# Tea\n\nsencha [[pot]]", 1)
        );
        assert_eq!(found(&wiki, "sencha"), ["tea.md"]);
    }
}

#[test]
fn many_edits_leave_few_shards() {
    let (site, cache) = (Site::new(&[]), Site::new(&[]));
    let mut wiki = site.open_with(|options| options.cache_dir = Some(cache.path("")));
    for page in 0..20 {
        site.write(&format!("{page}.md"), "tea");
        wiki = settle(wiki);
    }
    assert_eq!(wiki.pages().len(), 20);
    assert!(shards(&cache).len() <= 7);
}

#[test]
fn nothing_is_written_inside_the_wiki() {
    let site = Site::new(&[("tea.md", "sencha")]);
    let wiki = site.open_with(|options| options.cache_dir = Some(site.path("cache")));
    assert_eq!(
        (
            found(&wiki, "sencha").len(),
            fs::read_dir(site.path("")).unwrap().count()
        ),
        (1, 1)
    );
}

#[test]
fn damage_to_an_open_cache_changes_no_result_and_is_mended() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.fill(0xff),
        |bytes| bytes[100] ^= 1,
    ];
    // A small shard is held in memory, and a large one is read as it is needed.
    for repeats in [10, 10_000] {
        let text = |page| format!("# Lot {page}\n\nlot{page} {}", "sencha ".repeat(repeats));
        let site = Site::new(&[]);
        (0..8).for_each(|page| site.write(&format!("{page}.md"), text(page)));
        let assert_right = |wiki: &Wiki| {
            assert_eq!(found(wiki, "lot7"), ["7.md"]);
            assert!(wiki.pages().map(|it| it.text()).eq((0..8).map(text)));
        };
        for (damage, was_read) in damages.iter().flat_map(|it| [(it, false), (it, true)]) {
            let cache = Site::new(&[]);
            let wiki = settle(site.open_with(|it| it.cache_dir = Some(cache.path(""))));
            if was_read {
                assert_right(&wiki);
            }
            let mut damaged = Vec::new();
            for file in shards(&cache) {
                let mut bytes = fs::read(&file).unwrap();
                damage(&mut bytes);
                fs::write(&file, &bytes).unwrap();
                // The clock of files may not have moved since the shard was written.
                let file = fs::File::open(file).unwrap();
                file.set_modified(std::time::UNIX_EPOCH).unwrap();
                damaged.push(bytes);
            }
            assert_right(&wiki);
            assert_right(&wiki.refreshed().unwrap());
            let mended = shards(&cache);
            let is_new = |file| !damaged.contains(&fs::read(file).unwrap());
            assert!(!mended.is_empty() && mended.iter().all(is_new));
        }
    }
}
