//! What is measured.

use super::support::{Cli, Project, Provider, conda_program};
use super::{apis, modules};

pub struct Workload {
    pub name: &'static str,
    /// The stock command.
    pub line: &'static str,
    pub measure: Measure,
    /// Short commands are noisier, and get more.
    pub rounds: usize,
    /// The ways that it is run besides the usual four.
    pub variants: &'static [Way],
    providers: &'static [(&'static str, &'static str)],
    config: fn() -> String,
    /// Runs after `init`.
    set_up: fn(&mut Project),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Time,
    Memory,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Stock,
    /// With `TF_LOG_SDK=off`, which a user can set without tfbrace.
    LogsOff,
    Run,
    Install,
    /// With the cache of a job that had other variables.
    NewJob,
    /// With an empty cache.
    Cold,
    Rehearse,
}

const AWS: (&str, &str) = ("hashicorp/aws", "6.46.0");
const KUBERNETES: (&str, &str) = ("hashicorp/kubernetes", "2.38.0");
const NULL: (&str, &str) = ("hashicorp/null", "3.2.4");
const RANDOM: (&str, &str) = ("hashicorp/random", "3.6.0");
const VAULT: (&str, &str) = ("hashicorp/vault", "5.9.0");

const APPLY: &str = "@CLI@ apply -auto-approve";
const STATE: &str = "terraform.tfstate";
const SAVED_STATE: &str = "saved.tfstate";

/// A plan of resources that do not exist yet.
const fn plan(
    name: &'static str,
    providers: &'static [(&'static str, &'static str)],
    config: fn() -> String,
) -> Workload {
    let (line, measure) = ("@CLI@ plan", Measure::Time);
    Workload { name, line, measure, rounds: 3, variants: &[], providers, config, set_up: |_| {} }
}

/// A plan that reads each resource from the API, and must find no change.
const fn refresh(plan: Workload) -> Workload {
    Workload { line: "@CLI@ plan -detailed-exitcode", set_up: apply_first, ..plan }
}

const AWS_600: Workload = plan("`plan`, 600 AWS resources", &[AWS], || modules::aws_resources(150));
const KUBERNETES_1000: Workload =
    plan("`plan`, 1,000 Kubernetes config maps", &[KUBERNETES], || modules::config_maps(1000));
const AZURE_20: Workload = plan(
    "`plan`, 20 Azure resources",
    &[("hashicorp/azurerm", "4.74.0")],
    modules::azure_resources,
);
const GOOGLE_20: Workload = plan(
    "`plan`, 20 Google resources",
    &[("hashicorp/google", "7.33.0")],
    modules::google_resources,
);
const AWS_ALIASES: Workload =
    Workload { line: APPLY, ..plan("`apply`, 8 AWS aliases", &[AWS], modules::aws_aliases) };

pub const GROUPS: [(&str, &[Workload]); 2] = [("targets", TARGETS), ("others", OTHERS)];

const TARGETS: &[Workload] = &[
    Workload {
        variants: &[Way::NewJob, Way::Cold],
        ..plan("`plan`, 20 AWS resources", &[AWS], || modules::aws_resources(5))
    },
    Workload { variants: &[Way::Rehearse], ..AWS_600 },
    Workload { rounds: 11, ..KUBERNETES_1000 },
    Workload {
        rounds: 11,
        ..plan("`plan`, 1,000 Vault policies", &[VAULT], || modules::policies(1000))
    },
    Workload { measure: Measure::Memory, ..AWS_ALIASES },
];

const OTHERS: &[Workload] = &[
    AZURE_20,
    GOOGLE_20,
    plan(
        "`plan`, 20 AWS resources and an `endpoints` block",
        &[AWS],
        modules::aws_resources_with_endpoints,
    ),
    plan("`plan`, 800 `random_password`", &[RANDOM], modules::passwords),
    Workload {
        rounds: 7,
        ..plan(
            "`plan`, five providers",
            &[NULL, RANDOM, ("hashicorp/tls", "3.1.0"), ("hashicorp/local", "2.9.0"), KUBERNETES],
            modules::five_providers,
        )
    },
    Workload {
        rounds: 15,
        ..plan("`plan`, one `null_resource`", &[NULL], || {
            r#"resource "null_resource" "a" {}"#.into()
        })
    },
    refresh(plan("Refresh of 300 AWS users", &[AWS], || modules::aws_users(300))),
    refresh(plan("Refresh of 300 Vault policies", &[VAULT], || modules::policies(300))),
    Workload { line: APPLY, ..plan("`apply`, 300 AWS users", &[AWS], || modules::aws_users(300)) },
    Workload {
        line: APPLY,
        ..plan("`apply`, 300 Vault policies", &[VAULT], || modules::policies(300))
    },
    Workload {
        line: APPLY,
        ..plan("`apply`, 10 Kubernetes config maps", &[KUBERNETES], || modules::config_maps(10))
    },
    AWS_ALIASES,
    Workload {
        line: "@CLI@ destroy -auto-approve",
        set_up: apply_first,
        ..plan("`destroy`, 300 `random_id`", &[RANDOM], || modules::ids(300))
    },
    Workload {
        line: "@CLI@ validate",
        ..plan("`validate`, 20 AWS resources", &[AWS], || modules::aws_resources(5))
    },
    Workload {
        line: "@CLI@ test",
        set_up: |project| project.write("plans.tftest.hcl", modules::test_plans(5)),
        ..plan("`test`, 5 plans of 20 AWS resources", &[AWS], || modules::aws_resources(5))
    },
    Workload {
        line: "terragrunt run --all --working-dir ../units -- plan",
        set_up: twenty_units,
        ..plan("Terragrunt, 20 plans of 20 config maps", &[KUBERNETES], || modules::config_maps(20))
    },
    Workload { measure: Measure::Memory, ..AWS_600 },
    Workload { measure: Measure::Memory, ..AZURE_20 },
    Workload { measure: Measure::Memory, ..GOOGLE_20 },
    Workload { measure: Measure::Memory, ..KUBERNETES_1000 },
];

impl Workload {
    pub fn ways(&self) -> impl Iterator<Item = Way> {
        [Way::Stock, Way::LogsOff, Way::Run, Way::Install].iter().chain(self.variants).copied()
    }

    pub fn prepare(&self, cli: Cli) -> Project {
        let providers =
            Vec::from_iter(self.providers.iter().map(|(s, v)| Provider::released(s, v)));
        let mut project = Project::uninitialised(cli, &providers, &(self.config)());
        project.api.route(|_, request| apis::answer(request));
        // The proxy is for any address that a provider knows by heart.
        for name in ["AWS_ENDPOINT_URL", "HTTPS_PROXY"] {
            project.set_env(name, project.api.url());
        }
        // Otherwise azurerm downloads a list of regions.
        project.set_env("ARM_PROVIDER_ENHANCED_VALIDATION", "false");
        project.init();
        (self.set_up)(&mut project);
        project
    }

    /// Puts the state back as it was before the first command.
    pub fn reset(&self, project: &Project) {
        let _ = std::fs::remove_file(project.dir.join(STATE));
        if project.dir.join(SAVED_STATE).exists() {
            project.write(STATE, project.read(SAVED_STATE));
        }
        project.api.reset();
    }
}

fn apply_first(project: &mut Project) {
    project.command(APPLY).finish().passed();
    project.write(SAVED_STATE, project.read(STATE));
}

/// Copies of the module, each with inputs of its own.
fn twenty_units(project: &mut Project) {
    let terragrunt = conda_program("terragrunt", "1.0.6", "terragrunt");
    let path = [terragrunt.parent().unwrap().as_os_str(), &project.env["PATH"]].join(":".as_ref());
    project.set_env("PATH", path);
    project.set_env("TG_TF_PATH", project.cli.name);
    project.set_env("TG_NON_INTERACTIVE", "true");
    project.set_env("TG_NO_AUTO_PROVIDER_CACHE_DIR", "true");
    project.set_env("TG_LOG_LEVEL", "error");
    for unit in 0..20 {
        for file in ["main.tf", "versions.tf"] {
            project.write(format!("../units/{unit}/{file}"), project.read(file));
        }
        project.write(
            format!("../units/{unit}/terragrunt.hcl"),
            format!("inputs = {{ unit = {unit} }}"),
        );
    }
    let init =
        format!("terragrunt run --all --working-dir ../units -- {}", project.init_arguments());
    project.command(&init).finish().passed();
}
