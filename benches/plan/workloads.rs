//! Root modules that need no network.

use super::support::{Cli, Project, Provider};

pub struct Workload {
    pub name: &'static str,
    pub arguments: &'static str,
    /// Short commands are noisier, and get more rounds.
    pub rounds_factor: usize,
    /// Whether it is also compared with a tuned stock CLI, and without a warm cache.
    pub is_target: bool,
    /// Sampling takes time, so such a workload runs once, and is not otherwise timed.
    pub measures_memory: bool,
    /// Whether it is also measured under `run --rehearse`.
    pub is_rehearsed: bool,
    providers: &'static [(&'static str, &'static str)],
    config: fn() -> String,
    /// Whether the configuration is applied before the measurement.
    has_state: bool,
}

const AWS: (&str, &str) = ("hashicorp/aws", "6.46.0");
const NULL: (&str, &str) = ("hashicorp/null", "3.2.4");
const RANDOM: (&str, &str) = ("hashicorp/random", "3.6.0");

const PLAN: Workload = Workload {
    name: "",
    arguments: "plan",
    rounds_factor: 1,
    is_target: false,
    measures_memory: false,
    is_rehearsed: false,
    providers: &[],
    config: String::new,
    has_state: false,
};

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "plan: one null_resource",
        rounds_factor: 5,
        is_target: true,
        providers: &[NULL],
        config: || r#"resource "null_resource" "a" {}"#.into(),
        ..PLAN
    },
    Workload {
        name: "plan: 800 random_password",
        is_target: true,
        providers: &[RANDOM],
        config: passwords,
        ..PLAN
    },
    Workload {
        name: "plan: 20 AWS resources",
        is_target: true,
        providers: &[AWS],
        config: || aws_resources(5),
        ..PLAN
    },
    Workload {
        name: "plan: 600 new AWS resources",
        is_rehearsed: true,
        providers: &[AWS],
        config: || aws_resources(150),
        ..PLAN
    },
    Workload {
        name: "apply: 8 AWS aliases",
        measures_memory: true,
        arguments: "apply -auto-approve",
        providers: &[AWS],
        config: aws_aliases,
        ..PLAN
    },
    Workload {
        name: "validate: 20 AWS resources",
        arguments: "validate",
        providers: &[AWS],
        config: || aws_resources(5),
        ..PLAN
    },
    Workload {
        name: "apply: 300 random_id",
        arguments: "apply -auto-approve",
        providers: &[RANDOM],
        config: || ids(300),
        ..PLAN
    },
    Workload {
        name: "destroy: 300 random_id",
        arguments: "destroy -auto-approve",
        providers: &[RANDOM],
        config: || ids(300),
        has_state: true,
        ..PLAN
    },
    Workload {
        name: "refresh: 5,000 random_id",
        providers: &[RANDOM],
        config: || ids(5000),
        has_state: true,
        ..PLAN
    },
    Workload {
        name: "plan: five providers",
        rounds_factor: 2,
        providers: &[
            NULL,
            RANDOM,
            ("hashicorp/tls", "3.1.0"),
            ("hashicorp/local", "2.9.0"),
            KUBERNETES,
        ],
        config: five_providers,
        ..PLAN
    },
    Workload {
        name: "plan: 20 Google resources",
        providers: &[("hashicorp/google", "7.33.0")],
        config: google_resources,
        ..PLAN
    },
];

const KUBERNETES: (&str, &str) = ("hashicorp/kubernetes", "3.1.0");
const STATE: &str = "terraform.tfstate";
const SAVED_STATE: &str = "saved.tfstate";

impl Workload {
    pub fn prepare(&self, cli: Cli) -> Project {
        let providers =
            Vec::from_iter(self.providers.iter().map(|(s, v)| Provider::released(s, v)));
        let project = Project::uninitialised(cli, &providers, &(self.config)());
        project.init();
        if self.has_state {
            // Applying thousands of instances rewrites the state after each, so one is multiplied.
            let count = (self.config)().matches("resource ").count();
            project.configure(&ids(1));
            project.stock("apply -auto-approve").passed();
            let mut state = project.state();
            let first = state["resources"][0].clone();
            let named = |index| {
                let mut resource = first.clone();
                resource["name"] = format!("r{index}").into();
                resource
            };
            state["resources"] = (0..count).map(named).collect();
            project.write(SAVED_STATE, state.to_string());
            project.configure(&(self.config)());
        }
        project
    }

    /// Puts the state back as it was before the first command.
    pub fn reset(&self, project: &Project) {
        let _ = std::fs::remove_file(project.dir.join(STATE));
        if self.has_state {
            project.write(STATE, project.read(SAVED_STATE));
        }
    }
}

fn numbered(count: usize, template: &str) -> String {
    (0..count).map(|index| template.replace('#', &index.to_string()) + "\n").collect()
}

fn passwords() -> String {
    "resource \"random_password\" \"a\" {\n count = 800\n length = 16\n}\n".into()
}

fn ids(count: usize) -> String {
    numbered(count, r#"resource "random_id" "r#" { byte_length = 8 }"#)
}

fn aws_provider(more: &str) -> String {
    format!(
        r#"provider "aws" {{
          {more}
          access_key                  = "offline"
          secret_key                  = "offline"
          skip_credentials_validation = true
          skip_requesting_account_id  = true
          skip_metadata_api_check     = true
          endpoints {{
            ec2 = "http://@API@"
            iam = "http://@API@"
            s3  = "http://@API@"
            sns = "http://@API@"
            sqs = "http://@API@"
            sts = "http://@API@"
          }}
        }}
        "#
    )
}

fn aws_resources(fours: usize) -> String {
    let four = r#"resource "aws_vpc" "r#" { cidr_block = "10.#.0.0/16" }
        resource "aws_sqs_queue" "r#" { name = "queue#" }
        resource "aws_sns_topic" "r#" { name = "topic#" }
        resource "aws_iam_user" "r#" { name = "user#" }"#;
    aws_provider(r#"region = "us-east-1""#) + &numbered(fours, four)
}

/// Each data source waits for a new resource, so its alias serves the apply as well as the plan.
fn aws_aliases() -> String {
    let regions = [
        "us-east-1",
        "us-east-2",
        "us-west-1",
        "us-west-2",
        "eu-west-1",
        "eu-west-2",
        "eu-north-1",
        "ca-central-1",
    ];
    let providers = (regions.iter().enumerate()).map(|(index, region)| {
        aws_provider(&format!("alias = \"a{index}\"\n region = \"{region}\""))
    });
    let reads =
        "data \"aws_region\" \"r#\" {\n provider = aws.a#\n depends_on = [terraform_data.first]\n}";
    providers.collect::<String>()
        + "resource \"terraform_data\" \"first\" {}\n"
        + &numbered(regions.len(), reads)
}

fn five_providers() -> String {
    let each = r#"resource "null_resource" "r#" {}
        resource "random_pet" "r#" {}
        resource "tls_private_key" "r#" { algorithm = "ECDSA" }
        resource "local_file" "r#" {
          filename = "file#"
          content  = "text"
        }
        resource "kubernetes_namespace_v1" "r#" {
          metadata { name = "space#" }
        }"#;
    "provider \"kubernetes\" { host = \"http://@API@\" }\n".to_owned() + &numbered(10, each)
}

fn google_resources() -> String {
    let provider = r#"provider "google" {
          project                 = "offline"
          access_token            = "offline"
          universe_domain         = "googleapis.com"
          compute_custom_endpoint = "http://@API@/compute/v1/"
          pubsub_custom_endpoint  = "http://@API@/v1/"
        }
        "#;
    let two = r#"resource "google_compute_network" "r#" { name = "network#" }
        resource "google_pubsub_topic" "r#" { name = "topic#" }"#;
    provider.to_owned() + &numbered(10, two)
}
