//! The reader: a wiki's markup, its links, and pages that change.

use super::*;

const MOMENTUM: &str = r"# Momentum

The momentum update is $\boldsymbol{M}_t = \beta\boldsymbol{M}_{t-1}$, scaled by [[Step|the step]].

## Notes

$$
a
=
b
$$

| Name | Speed |
|---|---|
| [[Rate|its rate]] | fast | extra |

> [!warning] Overshoot
> It can go too far.[^paper] %% To do: an example %%

**重要：**注意

![[Rate#Tuning]]

[^paper]: From a paper.
";

#[tokio::test]
async fn a_page_is_drawn_whole_and_a_change_to_it_is_told() {
    let Some(chromium) = chromium() else { return };
    let model = Model::saying("The gate \"is locked at 10 on weekdays\" [1].").await;
    let home = Home::new();
    home.adapter("model", "openai", model.settings());
    home.write("w/optics/Momentum.md", MOMENTUM);
    home.write("w/optics/Step.md", "# Step\n\nThe nearer step.");
    home.write("w/Step.md", "# Step\n\nA stair.");
    let rate = "# Rate\n\nThis is not embedded, and leads to [nothing](../gone.md).\n\n## Tuning\n\nStart small.";
    home.write("w/optics/Rate.md", rate);
    let filler = "Gulls sit on the quay all day and watch the boats come in.\n\n".repeat(60);
    let gate = format!(
        "---\ntags: [quay]\n---\n# Gate\n\n## Weekdays\n\nThe harbour gate is locked at 10 on weekdays.\n\n\
         ## Birds\n\n{filler}## Sundays\n\nThe harbour gate is locked at six on Sundays.\n"
    );
    let file = home.write("w/gate.md", gate);
    let server = home.serve(&["--wiki", "w"]).await;
    let plan = json!({"chromium": chromium, "url": server.url, "file": file});
    drive(&home, include_str!("reader.mjs"), plan).await;
}

/// `PONTOON_TEST_WIKIS` names a folder of `.tar.gz` files, each a real wiki in `NAME/wiki`.
#[tokio::test]
async fn every_page_of_real_wikis_is_drawn_and_keeps_its_cells() {
    let Some(chromium) = chromium() else { return };
    let home = Home::new();
    home.settings("[server]\ndrafts = true");
    let mut wikis = vec![("ferry".to_owned(), PathBuf::from(ferry::wiki()))];
    let folder = std::env::var("PONTOON_TEST_WIKIS").map(|it| repo(&it));
    for archive in folder.iter().flat_map(|it| it.read_dir().unwrap()) {
        let archive = archive.unwrap();
        if let Some(name) = archive
            .file_name()
            .to_str()
            .unwrap()
            .strip_suffix(".tar.gz")
        {
            Output::of(home.command("tar").arg("-xzf").arg(archive.path()))
                .await
                .ok();
            wikis.push((name.into(), home.path(name).join("wiki")));
        }
    }
    let mut pages = Vec::new();
    for (name, root) in &wikis {
        home.adapter(name, "wiki", json!({"path": root}));
        let mut find = home.command("find");
        let found = Output::of(find.current_dir(root).args([".", "-name", "*.md"]))
            .await
            .ok();
        pages.extend(
            found
                .stdout
                .lines()
                .map(|it| json!({"source": name, "id": &it[2..]})),
        );
    }
    let sample = pages.iter().find(|it| it["id"] == "formalizations/lqr.md");
    let server = home.serve(&[]).await;
    let plan = json!({
        "chromium": chromium,
        "url": server.url,
        "pages": home.write("pages.json", json!(pages).to_string()),
        "sample": sample,
    });
    drive(&home, include_str!("wikis.mjs"), plan).await;
}
