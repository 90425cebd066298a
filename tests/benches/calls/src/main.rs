//! The cost of one call to the same plugin in each form, beside a bare echo through a child.
//!
//! Run it with `cargo run --release -p bench-calls`. The program is also its own children.

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitCode, Stdio};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use pontoon_engine::plugins::{Candidate, Loaded, MANIFEST_FILE, launch, open_library};
use pontoon_engine::{Environment, Settings};
use pontoon_plugin_api::serde_json::json;
use pontoon_plugin_api::{Call, Context, Object, Setup, ToolCall, Tools, serve_stdio};

/// Each round times every form in turn, so that a busy moment slows them all.
const ROUNDS: usize = 21;
/// A name, the payload's bytes, and the calls in a round.
const SIZES: [(&str, usize, usize); 2] = [("200 B", 200, 500), ("64 KB", 64 << 10, 100)];

fn main() -> Result<ExitCode> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["echo"] => echo()?,
        ["serve"] => return Ok(serve_stdio(echo_fixture::plugin())),
        ["plugin", "host-library", file] => host_library(file.as_ref())?,
        _ => {
            // The host makes its calls from worker threads too.
            let runtime = tokio::runtime::Runtime::new()?;
            runtime.block_on(runtime.spawn(measure()))??;
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn echo() -> Result<()> {
    let mut input = BufReader::with_capacity(1 << 16, std::io::stdin().lock());
    let (mut output, mut line) = (std::io::stdout().lock(), Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        output.write_all(&line)?;
        line.clear();
    }
    Ok(())
}

/// The trial that a library gets before it is loaded.
fn host_library(file: &Path) -> Result<()> {
    let library = open_library(file, |frame| println!("{frame}"))?;
    for line in std::io::stdin().lines() {
        library.send(&line?);
    }
    Ok(())
}

async fn measure() -> Result<()> {
    let (program, scratch) = (std::env::current_exe()?, tempfile::tempdir()?);
    let environment = Environment {
        cache_dir: scratch.path().into(),
        helper: program.clone(),
        ..Environment::default()
    };
    let library = program.with_file_name(format!("deps/{DLL_PREFIX}echo_fixture{DLL_SUFFIX}"));
    let folder = scratch.path().join("echo");
    std::fs::create_dir(&folder)?;
    let manifest = format!("command = {}\nargs = ['serve']", json!(program));
    std::fs::write(folder.join(MANIFEST_FILE), manifest)?;
    let mut loaded = vec![Loaded::linked(echo_fixture::plugin())];
    for path in [library, folder] {
        loaded.push(launch(&Candidate::at(&path), &Settings::default(), &environment).await?);
    }
    let mut forms = Vec::new();
    for Loaded { plugin, .. } in &loaded {
        let adapter = plugin.open("echo", Object::new(), Setup::default()).await?;
        forms.push(adapter.tools.context("the fixture has no tools")?);
    }

    let mut bare = Bare::start(&program)?;
    println!(
        "The median of {ROUNDS} rounds, with their quartiles. Times are in µs for one call.\n"
    );
    println!(
        "| Payload | Bare echo | Linked | Library | Subprocess | Subprocess / echo | Library / subprocess |"
    );
    println!("|---|---|---|---|---|---|---|");
    for (name, bytes, calls) in SIZES {
        let (text, mut rounds) = ("x".repeat(bytes), Vec::new());
        for _ in 0..ROUNDS {
            let mut round = vec![bare.time(&text, calls)?];
            for tools in &forms {
                round.push(time(tools, &text, calls).await?);
            }
            round.extend([round[3] / round[0], round[2] / round[3]]);
            rounds.push(round);
        }
        let column = |at: usize| spread(rounds.iter().map(|round| round[at]).collect());
        let cells: Vec<_> = (0..6).map(column).collect();
        println!("| {name} | {} |", cells.join(" | "));
    }
    drop(bare.input);
    bare.child.wait()?;
    Ok(())
}

async fn time(tools: &Arc<dyn Tools>, text: &str, calls: usize) -> Result<f64> {
    let start = Instant::now();
    for _ in 0..calls {
        let cx = Context::new(Call::new());
        let call =
            ToolCall::new("echo").arguments(Object::from_iter([("text".into(), text.into())]));
        let output = cx.guard(tools.call(&cx, call)).await?;
        ensure!(output.text == text, "the plugin's echo differs");
    }
    Ok(micros_each(start, calls))
}

/// The least that any subprocess can cost: a line there and back, with no JSON and no runtime.
struct Bare {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Bare {
    fn start(program: &Path) -> Result<Self> {
        let mut command = Command::new(program);
        command
            .arg("echo")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut child = command.spawn()?;
        let (input, output) = child
            .stdin
            .take()
            .zip(child.stdout.take())
            .context("no pipes")?;
        let output = BufReader::with_capacity(1 << 16, output);
        Ok(Self {
            child,
            input,
            output,
        })
    }

    fn time(&mut self, text: &str, calls: usize) -> Result<f64> {
        let (line, mut reply) = (format!("{text}\n").into_bytes(), Vec::new());
        let start = Instant::now();
        for _ in 0..calls {
            self.input.write_all(&line)?;
            reply.clear();
            self.output.read_until(b'\n', &mut reply)?;
            ensure!(reply == line, "the child's echo differs");
        }
        Ok(micros_each(start, calls))
    }
}

fn micros_each(start: Instant, calls: usize) -> f64 {
    start.elapsed().as_secs_f64() * 1e6 / calls as f64
}

fn spread(mut values: Vec<f64>) -> String {
    values.sort_by(f64::total_cmp);
    let [low, median, high] = [1, 2, 3].map(|quarter| values[values.len() * quarter / 4]);
    let digits = if median < 10.0 { 2 } else { 0 };
    format!("{median:.digits$} ({low:.digits$}–{high:.digits$})")
}
