//! What an answer shows, and what it says when there is none.

mod not_found;
mod passages;
mod sources;

use support::*;

/// A home with the wiki `w`, whose page on fog has three parts.
fn harbour() -> Home {
    let home = Home::new();
    home.write(
        "w/fog.md",
        "# Fog\n\nFog is cloud that lies on the river.\n\n## Stopping\n\nIn fog the skipper moors \
         the ferry.\n\n## Refunds\n\nTickets are refunded at the kiosk.\n",
    );
    home.write(
        "w/cars.md",
        "# Cars\n\nCars are loaded first. A new ramp took much capital.\n",
    );
    home.write("w/birds.md", "# Birds\n\nA heron stands on the post.\n");
    home
}

async fn ask(home: &Home, question: &str, more: &[&str]) -> Output {
    home.run(&[&["ask", question, "--wiki", "w"], more].concat())
        .await
        .ok()
}

fn text(result: &Value) -> &str {
    result["answer"].as_str().unwrap()
}
