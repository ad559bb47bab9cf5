//! What tfbrace adds to one small call and to one launch, and how much memory it takes.

#[path = "../tests/cli/support/mod.rs"]
mod support;

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use support::{Cli, Project, Provider};
use sysinfo::{Pid, ProcessesToUpdate, System};
use tfbrace::internals::plugin::{self, Address, Handshake, Identity, Link};
use tfbrace::internals::protocol::{Call, Rpc, Schemas, Slot, Subject, Version};
use tfbrace::internals::value::Value;

const BATCHES: usize = 20;
const CALLS: usize = 500;
const LAUNCHES: usize = 15;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let small = Provider::released("hashicorp/random", "3.6.0");
    calls(&small).await;
    for provider in [small, Provider::released("hashicorp/aws", "6.46.0")] {
        launches(&provider).await;
    }
}

/// The programs that the CLI would launch without and with `tfbrace install`.
fn both(provider: &Provider) -> (Project, [PathBuf; 2]) {
    let project = Project::new(Cli::terraform(), provider.clone(), "");
    project.tfbrace(&format!("install {}", provider.source)).passed();
    let files = walkdir::WalkDir::new(project.home()).into_iter().flatten();
    let mut named =
        files.filter(|file| file.file_name().to_string_lossy().starts_with("terraform-provider-"));
    let installed = named.next().expect("the installed plugin").into_path();
    (project, [provider.binary.clone(), installed])
}

struct Plugin {
    process: Child,
    link: Link,
    version: Version,
}

impl Plugin {
    async fn start(project: &Project, program: &Path) -> Self {
        let identity = Identity::generate().unwrap();
        let mut process = Command::new(program)
            .current_dir(&project.dir)
            .env_clear()
            .envs(&project.env)
            .env(plugin::COOKIE_VARIABLE, plugin::COOKIE)
            .env(plugin::VERSIONS_VARIABLE, "5,6")
            .env(plugin::CERTIFICATE_VARIABLE, identity.pem())
            // The fastest that a direct connection gets.
            .env("TF_LOG_SDK", "off")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let line =
            BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let Handshake { version, address: Address::Unix(socket), certificate } =
            Handshake::parse(&line).unwrap()
        else {
            panic!("not a Unix socket");
        };
        let plain = tfbrace::internals::platform::connect(&socket).await.unwrap();
        let link = Link::open(identity.connect(plain, &certificate).await.unwrap()).await.unwrap();
        Self { process, link, version }
    }

    async fn send(&self, call: &Call) -> tfbrace::internals::protocol::Reply {
        let reply = self.link.send(call).unwrap().finish(call).await.unwrap();
        assert_eq!(reply.errors(), []);
        reply
    }

    async fn end(mut self) {
        let _ = self.link.send_empty(plugin::SHUTDOWN).unwrap().headers().await;
        drop(self.link);
        tokio::task::spawn_blocking(move || self.process.wait().unwrap()).await.unwrap();
    }
}

fn median(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1000.0
}

async fn calls(provider: &Provider) {
    let (project, [direct, proxied]) = both(provider);
    let plugins = [Plugin::start(&project, &direct).await, Plugin::start(&project, &proxied).await];
    let version = plugins[0].version;
    let reply = plugins[0].send(&Call::new(Rpc::GetProviderSchema, version)).await;
    let schema = Schemas::index(&reply.message.unwrap(), version)
        .get(Subject::Resource, "random_pet")
        .unwrap();
    let mut call = Call::new(Rpc::PlanResourceChange, version);
    call.message = call.message.append(1, "random_pet");
    call.set_value(Slot::Prior, &Value::Null);
    call.set_value(Slot::Planned, &schema.block.empty_value());
    call.set_value(Slot::Config, &schema.block.empty_value());

    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..BATCHES {
        for (plugin, times) in plugins.iter().zip(&mut times) {
            for _ in 0..CALLS {
                let start = Instant::now();
                plugin.send(&call).await;
                times.push(start.elapsed());
            }
        }
    }
    let [direct, proxied] = times.map(median);
    println!(
        "A small plan call: {direct:.3} ms direct, {proxied:.3} ms through tfbrace, {:.3} ms added",
        proxied - direct
    );

    let (mut system, pid) = (System::new(), Pid::from_u32(plugins[1].process.id()));
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), false);
    let resident = system.process(pid).unwrap().memory() as f64 / 1e6;
    println!("tfbrace's own memory after {} calls: {resident:.1} MB", BATCHES * CALLS);
    for plugin in plugins {
        plugin.end().await;
    }
}

/// From the start of the process to the first reply from the provider itself.
async fn launches(provider: &Provider) {
    let (project, programs) = both(provider);
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..LAUNCHES {
        for (program, times) in programs.iter().zip(&mut times) {
            let start = Instant::now();
            let plugin = Plugin::start(&project, program).await;
            let mut probe = plugin.link.send_empty("/grpc.health.v1.Health/Check").unwrap();
            probe.headers().await.unwrap();
            times.push(start.elapsed());
            plugin.end().await;
        }
    }
    let [direct, proxied] = times.map(median);
    let name = &provider.source;
    println!(
        "A launch of {name}: {direct:.1} ms direct, {proxied:.1} ms as a plugin, {:.1} ms added",
        proxied - direct
    );
}
