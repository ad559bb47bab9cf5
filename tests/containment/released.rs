//! Providers as their makers released them.

use std::process::Command;
use std::time::{Duration, Instant};

use tfbrace::internals::contain::Verdict::Trusted;
use tfbrace::internals::contain::check;

use crate::plugin::{Plugin, Process};
use crate::support::Provider;

/// Each with whether it has the SDK in it, which panics on a `Configure` without a configuration.
const RELEASES: [(&str, &str, bool); 13] = [
    ("hashicorp/aws", "6.46.0", true),
    ("hashicorp/consul", "2.23.0", true),
    ("kreuzwerker/docker", "3.0.2", true),
    ("hashicorp/external", "2.2.0", true),
    ("grafana/grafana", "4.26.0", true),
    ("hashicorp/helm", "3.0.0", false),
    ("hashicorp/kubernetes", "2.5.0", true),
    ("hashicorp/kubernetes", "2.38.0", true),
    ("hashicorp/kubernetes", "3.1.0", true),
    ("hashicorp/random", "3.6.0", false),
    ("hashicorp/tls", "3.1.0", true),
    ("hashicorp/vault", "3.0.1", true),
    ("hashicorp/vault", "5.9.0", true),
];

/// Run with `--release --nocapture` for the time that arming takes.
#[tokio::test]
#[ignore = "run by make test-field"]
async fn each_is_armed_and_outlives_a_panic() {
    for (source, version, has_sdk) in RELEASES {
        let binary = Provider::released(source, version).binary;
        let (process, channel) = Process::attached(&mut Command::new(&binary));
        let started = Instant::now();
        let containment = channel.arm(process.pid()).await.unwrap();
        let arming = started.elapsed();
        check(&binary).unwrap();

        let plugin = Plugin { client: process.connect().await, process, containment };
        let started = Instant::now();
        for _ in 0..1000 {
            assert_eq!(plugin.containment.gate().await, Trusted);
        }
        let gate: Duration = started.elapsed() / 1000;
        eprintln!("{source} {version}: armed in {arming:.1?}, {gate:.1?} at the gate");

        let configure = match &*plugin.process.protocol {
            "5" => "tfplugin5.Provider/Configure",
            _ => "tfplugin6.Provider/ConfigureProvider",
        };
        if has_sdk {
            let culprit = plugin.client.send(configure).await;
            let parked = plugin.parked().await;
            assert!(parked.trace.contains("._Provider_Configure"), "{}", parked.trace);
            assert_eq!(parked.handler.unwrap().stream_id, culprit.stream);
        }
        let health = plugin.client.send("grpc.health.v1.Health/Check").await;
        assert_eq!(plugin.outcome(health).await, Some(Trusted));
    }
}
