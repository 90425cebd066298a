//! Scripts that drive Chromium.

use support::*;

/// Runs a module, with the plan as its argument and `screenshots` added to that.
pub async fn drive(home: &Home, script: &str, mut plan: Value) {
    let modules = peer("browser", "node_modules");
    plan["screenshots"] = json!(modules.ancestors().nth(3).unwrap().join("screenshots"));
    // Imports in evaluated code resolve from the working folder.
    let mut node = home.command("node");
    node.current_dir(&modules);
    node.args(["--input-type=module", "--eval", script, &plan.to_string()]);
    // Each of a script's many waits has its own limit, so the whole may take longer than one.
    let ended = tokio::time::timeout(PATIENCE * 5, node.kill_on_drop(true).output());
    let ended = ended.await.unwrap().unwrap();
    assert!(
        ended.status.success(),
        "{}",
        String::from_utf8_lossy(&ended.stderr)
    );
}
