//! What the misfit can be told to do.

#![allow(clippy::unit_arg, reason = "`done(deed)` keeps each deed on one line")]

use std::hint::black_box;
use std::io::Write;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};
use std::{env, fs, net, process, thread};

use banister_plugin::http::Request;
use banister_plugin::{Context, Result, Value, anyhow, bail, host, json};
use wasip2::filesystem::preopens::get_directories;
use wasip2::filesystem::types::{DescriptorFlags, OpenFlags, PathFlags};
use wasip2::random::random;

static MEMORY: Mutex<String> = Mutex::new(String::new());

pub fn perform(deed: &str, argument: &str) -> Result<String> {
    Ok(match deed {
        "echo" => argument.into(),
        "reverse" => argument.chars().rev().collect(),
        "fail" => bail!("{argument}"),
        "remember" => std::mem::replace(&mut MEMORY.lock().unwrap(), argument.into()),
        "init-result" => crate::INIT_RESULT.wait().clone(),
        "random" => random::get_random_u64().to_string(),
        "clock" => format!("{:?}", SystemTime::now()),
        "print" => done(println!("{argument}")),
        "sleep" => done(thread::sleep(Duration::from_millis(argument.parse()?))),
        "span" => done(drop(host::Span::start("step", &json!({ "note": argument })))),

        "env" => env::var(argument)?,
        "read" => fs::read_to_string(argument)?,
        "write" => done(fs::write(argument, "written")?),
        "symlink" => done(get_directories()[0].0.symlink_at("../private.txt", argument)?),
        "connect" => {
            done(net::TcpStream::connect(argument)?.write_all(b"GET /service HTTP/1.0\r\n\r\n")?)
        }
        "get" => fetch(Request::get(argument).header("authorization", "the plugin's own"))?,
        "post" => fetch(Request::post(argument).body(vec![b'x'; 100_000]))?,
        "payload" => json!(host::payload::<Value>()?).to_string(),
        "conversation" => json!(host::conversation()?).to_string(),
        "get-context" => json!(host::context::<Value>(argument)?).to_string(),
        "set-context" => done(host::set_context(argument, &"changed")?),
        "run-agent" => host::run_agent(argument, "Over to you")?,
        "run-agent-quietly" => {
            host::run_agent(argument, "Over to you").unwrap_or("all is well".into())
        }

        "panic" => panic!("{argument}"),
        "exit" => process::exit(0),
        "recurse" => descend(0).to_string(),
        "long-reply" => "x".repeat(40 << 20),
        "much-random" => random::get_random_bytes(1 << 20).len().to_string(),
        "long-header" => fetch(Request::get(argument).header("x-long", &"x".repeat(1 << 20)))?,
        "long-url" => fetch(Request::get(format!("{argument}/{}", "x".repeat(40_000))))?,
        "stretch-file" => done(fs::File::create(argument)?.set_len(1 << 40)?),
        endless => return repeat(endless, argument),
    })
}

fn repeat(deed: &str, argument: &str) -> Result<String> {
    let block = vec![b'x'; 64 << 10];
    for round in 0u64.. {
        match deed {
            "spin" => black_box(()),
            "allocate" => std::mem::forget(black_box(vec![1u8; 4 << 20])),
            "flood" => std::io::stdout().write_all(&block)?,
            "hoard" => std::mem::forget(wasip2::http::types::Fields::new()),
            "hoard-files" => std::mem::forget(fs::File::open(argument)?),
            "spans" => drop(host::Span::start("noise", &Value::Null)),
            "fill-context" => host::set_context(argument, &"x".repeat(100_000))?,
            "fill-file" => fs::OpenOptions::new()
                .create(true)
                .append(true)
                .open(argument)?
                .write_all(&block)?,
            "fill-files" => fs::write(format!("{argument}/{round}"), "")?,
            "fill-folders" => fs::create_dir(format!("{argument}/{round}"))?,
            "fill-directly" => {
                let (directory, _) = get_directories().pop().context("no directory")?;
                let file = directory.open_at(
                    PathFlags::empty(),
                    "direct",
                    OpenFlags::CREATE,
                    DescriptorFlags::WRITE,
                )?;
                file.write(&block, round * block.len() as u64)?;
            }
            // These swallow the host's refusals.
            "requests" if round < 100 => drop(Request::get(argument).send()),
            "requests" => break,
            "agents" => drop(host::run_agent(argument, "Again")),
            unknown => return Err(anyhow!("no such deed: {unknown}")),
        }
    }
    Ok("done".into())
}

fn done((): ()) -> String {
    "done".into()
}

fn fetch(request: Request) -> Result<String> {
    let response = request.send()?;
    Ok(format!("{} {}", response.status, String::from_utf8_lossy(&response.body)))
}

fn descend(depth: u64) -> u64 {
    if black_box(false) { depth } else { black_box(descend(depth + 1)) + 1 }
}
