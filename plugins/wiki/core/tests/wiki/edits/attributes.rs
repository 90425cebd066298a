//! What a page has besides its text.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::SystemTime;

use rustix::fs::{XattrFlags, getxattr, setxattr};

use super::*;

const TAGS: &str = "user.xdg.tags";

/// Its inode, creation date, mode and tags.
fn attributes(site: &Site, path: &str) -> (u64, Option<SystemTime>, u32, Vec<u8>) {
    let (found, mut tags) = (site.path(path).metadata().unwrap(), [0; 64]);
    let length = getxattr(site.path(path), TAGS, &mut tags[..]).unwrap();
    (
        found.ino(),
        found.created().ok(),
        found.mode(),
        tags[..length].into(),
    )
}

fn tagged() -> Site {
    let site = Site::new(&[("a.md", "# A\n\n[b](b.md)\n"), ("b.md", "# B\n\n[[a]]\n")]);
    for (path, mode) in [("a.md", 0o640), ("b.md", 0o664)] {
        setxattr(site.path(path), TAGS, path.as_bytes(), XattrFlags::empty()).unwrap();
        fs::set_permissions(site.path(path), fs::Permissions::from_mode(mode)).unwrap();
    }
    site
}

fn new_text() -> Edit {
    update(json!({"slug": "a", "content": "New."}))
}

#[test]
fn a_page_stays_the_same_file_through_each_run_its_undo_and_the_undo_of_that() {
    let strike = || delete("a", Dangling::PlainText);
    let namesake = || add(json!({"title": "a", "type": "concept"}));
    let rows = [
        (vec![new_text()], Some("a.md")),
        (vec![rename("a", "z")], Some("z.md")),
        (vec![relocate("a", "x/y")], Some("x/y/a.md")),
        (vec![strike()], None),
        (vec![new_text(), strike()], None),
        (vec![rename("a", "y"), rename("y", "z")], Some("z.md")),
        (
            vec![rename("a", "y"), delete("y", Dangling::PlainText)],
            None,
        ),
        (vec![relocate("a", "concepts"), strike(), namesake()], None),
    ];
    for (run, place) in rows {
        let site = tagged();
        let (a, b) = (attributes(&site, "a.md"), attributes(&site, "b.md"));
        let assert_at = |place: Option<&str>| {
            let found = place.map(|path| attributes(&site, path));
            assert_eq!(found, place.map(|_| a.clone()), "{run:?}");
            assert_eq!(attributes(&site, "b.md"), b, "{run:?}");
        };
        let undo_the_latest = || {
            let latest = site.open().editor().history().remove(0);
            site.undo(Some(&latest.id)).unwrap();
        };
        let (before, mut label) = (site.files(), Label::new("edit", "test"));
        label.run = "run".into();
        for edit in &run {
            site.open().edit(edit, &label).unwrap();
        }
        let after = site.files();
        assert_at(place);
        for (place, files) in [
            (Some("a.md"), &before),
            (place, &after),
            (Some("a.md"), &before),
        ] {
            undo_the_latest();
            assert_at(place);
            let texts = |all: &BTreeMap<_, Vec<u8>>| {
                let pages = all.clone().into_iter();
                Vec::from_iter(pages.filter(|(_, text)| !text.is_empty()))
            };
            assert_eq!(texts(&site.files()), texts(files), "{run:?}");
        }
    }
}

#[test]
fn a_second_name_follows_a_move_and_is_never_written_to() {
    let (site, backup) = (tagged(), Site::new(&[]));
    fs::hard_link(site.path("a.md"), backup.path("a.md")).unwrap();
    let (before, text) = (attributes(&site, "a.md"), site.read("a.md"));
    site.edit(rename("a", "z"));
    assert_eq!(attributes(&site, "z.md"), before);
    site.undo(None).unwrap();

    site.edit(new_text());
    let (.., mode, tags) = attributes(&site, "a.md");
    assert_eq!((mode, tags), (before.2, before.3));
    assert!(site.read("a.md").contains("New."));
    assert_eq!(backup.read("a.md"), text);
}

#[cfg(target_os = "linux")]
#[test]
fn a_copy_has_the_owner_and_access_list_of_its_page_and_no_other() {
    const ACL: &str = "system.posix_acl_access";
    // The kernel's form of `user::rw- user:4242:r-- group::--- mask::r-- other::---`.
    let entries = [
        (1_u16, 6_u16, !0_u32),
        (2, 4, 4242),
        (4, 0, !0),
        (16, 4, !0),
        (32, 0, !0),
    ];
    let mut list = 2_u32.to_le_bytes().to_vec();
    for (tag, rights, id) in entries {
        list.extend(
            [
                &tag.to_le_bytes()[..],
                &rights.to_le_bytes(),
                &id.to_le_bytes(),
            ]
            .concat(),
        );
    }
    let (site, backup) = (tagged(), Site::new(&[]));
    for (path, name) in [("a.md", ACL), ("", "system.posix_acl_default")] {
        let mut list = list.clone();
        // A folder's owner must be able to enter it.
        list[6] |= u8::from(path.is_empty());
        setxattr(site.path(path), name, &list, XattrFlags::empty()).unwrap();
    }
    // Only root may.
    let _ = std::os::unix::fs::chown(site.path("a.md"), Some(4243), Some(4244));
    let access = |path: &str| {
        let (found, mut bytes) = (site.path(path).metadata().unwrap(), [0; 256]);
        let length = getxattr(site.path(path), ACL, &mut bytes[..]).unwrap_or(0);
        (
            found.uid(),
            found.gid(),
            found.mode(),
            bytes[..length].to_vec(),
        )
    };
    let before = ["a.md", "b.md"].map(|path| {
        // A second name keeps the file itself from being used again.
        fs::hard_link(site.path(path), backup.path(path)).unwrap();
        access(path)
    });
    site.edit(relocate("a", "x"));
    site.edit(update(json!({"slug": "b", "content": "New."})));
    assert_eq!(["x/a.md", "b.md"].map(access), before);
    assert_eq!(before[0].3, list);
}

#[test]
fn a_deleted_file_leaves_the_history_with_its_record() {
    let site = tagged();
    let history = site.path(".llm-wiki-ops/pontoon/history");
    let kept = || fs::read_dir(history.join("deleted")).unwrap().count();
    site.edit(delete("a", Dangling::PlainText));
    assert_eq!(kept(), 1);
    fs::remove_file(history.join(&site.open().editor().history()[0].id)).unwrap();
    site.edit(rename("b", "c"));
    assert_eq!(kept(), 0);
}
