//! Running each language's own tools, and installing them inside the project where they are missing.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};
use tokio::process::Command;

use super::embedded_sdks::SDK_FOLDER;
use super::{Language, Package};

/// The Python SDK is written against this version's bindings. jco's version is pinned in
/// `package.json`.
const COMPONENTIZE_PY: &str = "componentize-py==0.25.1";
/// Where the Python and JavaScript tools write, so that a failed build leaves the last good plugin.
const OUTPUT: &str = ".banister/output.wasm";

/// Builds `package`, and returns where the component is.
pub async fn compile(package: &Package) -> Result<PathBuf> {
    match package.language {
        Language::Rust => return rust(package).await,
        Language::Python => python(package).await?,
        Language::Js => js(package).await?,
    }
    Ok(package.directory.join(OUTPUT))
}

async fn rust(package: &Package) -> Result<PathBuf> {
    let mut cargo = command(package, "cargo");
    cargo.args(["build", "--release", "--lib", "--target", "wasm32-wasip2"]);
    cargo.args(["--config", r#"target.wasm32-wasip2.rustflags=["-Ctarget-feature=+simd128"]"#]);
    cargo.args(["--message-format", "json-render-diagnostics"]).stdout(Stdio::piped());
    let messages = run(cargo, "install Rust, then run `rustup target add wasm32-wasip2`").await?;

    // The package's own artifact comes after those of its dependencies.
    let component = |line: &str| {
        let message: Value = serde_json::from_str(line).ok()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(Value::as_str);
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    };
    (messages.lines().rev().find_map(component)).context(
        r#"cargo built no component; Cargo.toml needs `crate-type = ["cdylib"]` under [lib]"#,
    )
}

async fn python(package: &Package) -> Result<()> {
    const ADVICE: &str = "install Python 3.10 or later, with its `venv` module";
    let venv = package.directory.join(SDK_FOLDER).join("venv");
    let (interpreter, programs) =
        if cfg!(windows) { ("python", "Scripts") } else { ("python3", "bin") };
    let program = |name| command(package, venv.join(programs).join(name));
    let listed =
        package.about.dependencies.as_array().into_iter().flatten().filter_map(Value::as_str);
    let requirements = Vec::from_iter([COMPONENTIZE_PY].into_iter().chain(listed));

    // The stamp includes the path, because a virtual environment breaks when moved.
    let place = venv.canonicalize().unwrap_or(venv.clone());
    if !is_installed(&venv, &json!([place.to_string_lossy(), requirements])) {
        tracing::info!("installing {} into {SDK_FOLDER}/venv", requirements.join(", "));
        let mut create = command(package, interpreter);
        create.args(["-m", "venv", "--clear"]).arg(&venv);
        run(create, ADVICE).await?;
        let mut pip = program("python");
        pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--"]);
        pip.args(&requirements);
        run(pip, ADVICE).await?;
        note_installed(&venv, &json!([venv.canonicalize()?.to_string_lossy(), requirements]))?;
    }

    let world = describe(package, "python")?;
    tracing::info!("running componentize-py");
    let mut tool = program("componentize-py");
    tool.env("VIRTUAL_ENV", &venv).arg("--quiet");
    tool.args(["-d", ".banister/python/wit", "-w", &world]);
    tool.args([
        "componentize",
        "-p",
        ".banister/python",
        "-p",
        ".",
        "banister_entry",
        "-o",
        OUTPUT,
    ]);
    run(tool, "remove .banister/venv, and build again").await.map(drop)
}

async fn js(package: &Package) -> Result<()> {
    let modules = package.directory.join("node_modules");
    let wanted = json!([package.about.dependencies, package.about.dev_dependencies]);
    let script = |name| format!("{name}{}", if cfg!(windows) { ".cmd" } else { "" });
    if !is_installed(&modules, &wanted) {
        tracing::info!("installing the packages of package.json into node_modules");
        let mut npm = command(package, script("npm"));
        npm.args(["install", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"]);
        run(npm, "install Node.js 20.19 or later").await?;
        note_installed(&modules, &wanted)?;
    }

    let world = describe(package, "js")?;
    tracing::info!("running jco componentize");
    let mut jco = command(package, modules.join(".bin").join(script("jco")));
    jco.args(["componentize", ".banister/js/entry.js", "--wit", ".banister/wit", "-n", &world]);
    jco.args(["--bundle", "--bundle-config", ".banister/js/bundle.config.js"]);
    jco.args(["--disable", "fetch-event", "-o", OUTPUT]).stdout(Stdio::null());
    run(jco, "add @bytecodealliance/jco to `devDependencies`").await.map(drop)
}

/// Writes `manifest.json` for the SDK in `folder`, and returns the WIT world to build.
fn describe(package: &Package, folder: &str) -> Result<String> {
    let settings = package.settings.as_ref().context("the manifest has no `banister` settings")?;
    let manifest = json!({
        "kind": settings.kind,
        "version": package.about.version.as_str().unwrap_or_default(),
        "description": package.about.description.as_str().unwrap_or_default(),
        "needs": settings.needs,
    });
    fs::write(
        package.directory.join(SDK_FOLDER).join(folder).join("manifest.json"),
        manifest.to_string(),
    )?;
    Ok(format!("{}-plugin", settings.kind.as_str()))
}

/// Records what was installed. It is written last, so that an interrupted installation is redone.
const STAMP: &str = ".banister-installed";

fn is_installed(directory: &Path, wanted: &Value) -> bool {
    fs::read(directory.join(STAMP)).is_ok_and(|stamp| stamp == wanted.to_string().as_bytes())
}

fn note_installed(directory: &Path, wanted: &Value) -> io::Result<()> {
    crate::dirs::replace_file(&directory.join(STAMP), wanted.to_string().as_bytes())
}

/// What a tool prints is progress, so it goes to stderr.
fn command(package: &Package, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.current_dir(&package.directory).stdin(Stdio::null()).stdout(io::stderr());
    command.kill_on_drop(true);
    command
}

/// Runs a tool to completion, and returns its piped stdout. `advice` is shown if it cannot start.
async fn run(mut command: Command, advice: &str) -> Result<String> {
    let program = Path::new(command.as_std().get_program());
    let name = program.file_name().unwrap_or_default().display().to_string();
    let child = command.spawn().map_err(|error| anyhow!("cannot run {name}: {error}; {advice}"))?;
    let output = child.wait_with_output().await?;
    ensure!(output.status.success(), "{name} failed ({})", output.status);
    Ok(String::from_utf8_lossy(&output.stdout).into())
}
