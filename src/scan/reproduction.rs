//! Saves a finding: an ordinary report, and a root module with which the stock CLI crashes.

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context as _;
use serde_json::json;

use super::case::Case;
use super::cli_calls::Phase;
use super::draft::Route;
use super::hcl::{self, quoted};
use super::provider_block::ProviderBlock;
use super::target::Target;
use crate::crash::{self, Cause, Folder, Outcome, Program, Report, Reproduction, Secrets};
use crate::golang::Executable;
use crate::protocol::Subject;
use crate::provider::Crash;
use crate::value::{Value, json};
use crate::workspace::{Origin, Resolved};
use crate::{platform, proxy, rehearse};

const LABEL: &str = "example";
const STATE_FILE: &str = "terraform.tfstate";

pub struct ConfirmedCrash {
    pub crash: Arc<Crash>,
    pub phase: Phase,
    pub target: Target,
    pub case: Case,
    pub state: Option<Value>,
    pub proof: Option<rehearse::Finding>,
    /// The field whose shape was being tried.
    pub place: Route,
    /// A valid resource.
    pub example: Option<String>,
}

pub struct Writer {
    pub provider: Resolved,
    pub setup: ProviderBlock,
    pub folder: Folder,
}

/// A resource or a data source, as it is written.
pub fn block_of(target: &Target, config: &Value) -> String {
    let keyword = if target.subject == Subject::DataSource { "data" } else { "resource" };
    hcl::block(&format!("{keyword} {} \"{LABEL}\"", quoted(&target.name)), target.root(), config)
}

impl Writer {
    /// Returns the report's file. The module is in a folder beside it, named by the fingerprint.
    pub fn save(&self, finding: &ConfirmedCrash) -> anyhow::Result<PathBuf> {
        let report = self.report(finding);
        let folder = self.folder.path().join(&report.fingerprint);
        let write = || {
            platform::create_private_folder(&folder)?;
            fs::write(folder.join(".gitignore"), "*\n")?;
            fs::write(folder.join("main.tf"), self.module(finding, &report.fingerprint))?;
            match &finding.state {
                Some(state) => fs::write(folder.join(STATE_FILE), self.state_file(finding, state))?,
                // An earlier scan may have come upon the same crash in an update.
                None => drop(fs::remove_file(folder.join(STATE_FILE))),
            }
            self.folder.save(&report)
        };
        write().with_context(|| {
            let folder = self.folder.path().display();
            format!(
                "a finding cannot be saved in {folder}. Set TFBRACE_CRASH_DIR to a writable folder"
            )
        })
    }

    fn report(&self, finding: &ConfirmedCrash) -> Report {
        let ConfirmedCrash { crash, target, case, .. } = finding;
        let program = Program {
            name: self.provider.source.to_string(),
            version: self.provider.version.clone(),
        };
        let (secrets, executable) =
            (Secrets::default(), Executable::open(&self.provider.executable).ok());
        let settings = Vec::from_iter(self.setup.configure_call());
        let mut report = proxy::report_of(crash, &settings, program, &secrets, executable.as_ref());
        report.provider_build = Some(self.provider.digest.clone());
        let values = crash.calls.first().and_then(|lost| proxy::Values::of(&lost.call));
        for call in &mut report.calls {
            tracing::debug!(
                report.fingerprint,
                "without proof: {}",
                crash::list_causes(&call.suspects)
            );
            call.outcome = Some(Outcome::Unchanged);
            call.rehearsal =
                Some(finding.proof.as_ref().map(|it| it.rehearsal.clone()).unwrap_or_default());
            let mut causes = values
                .iter()
                .flat_map(|it| crash::possible_causes(&it.request()))
                .collect::<Vec<_>>();
            causes.retain(|it| {
                it.cause != Cause::Absent
                    && it.path.names().eq(finding.place.iter().map(|name| &**name))
            });
            match &finding.proof {
                Some(proof) => call.suspects.clone_from(&proof.causes),
                None if call.suspects.is_empty() => {
                    call.suspects = causes.into_iter().take(1).collect()
                }
                None => {}
            }
            tracing::debug!(
                report.fingerprint,
                is_proved = finding.proof.is_some(),
                "saved: {}",
                crash::list_causes(&call.suspects)
            );
            // The provider block may hold what the user gave.
            let written =
                |config| (target.subject != Subject::Provider).then(|| block_of(target, config));
            call.reproduction = Some(Reproduction {
                block: written(&case.config),
                earlier_block: case.earlier.as_ref().and_then(written),
                is_of_own_build: self.provider.origin != Origin::Locked,
            });
        }
        report
    }

    fn module(&self, finding: &ConfirmedCrash, fingerprint: &str) -> String {
        let ConfirmedCrash { target, case, phase, .. } = finding;
        let (source, name) = (&self.provider.source, self.local_name(finding));
        let command = match (phase, target.subject) {
            (Phase::Validate, _) => "validate",
            (Phase::Last, Subject::Resource) => "apply",
            _ => "plan",
        };
        let first = match self.provider.origin {
            Origin::Locked => "After `terraform init`",
            _ => "With your build in `dev_overrides`",
        };
        let mut text = format!(
            "# Finding {fingerprint} of `tfbrace scan`. {first}, run:\n#   terraform {command}"
        );
        if let Some(earlier) = &case.earlier {
            text += &format!(
                " -refresh=false\n#\n# It is an update. {STATE_FILE} stands for an object that was made with:"
            );
            text.extend(block_of(target, earlier).lines().flat_map(|line| ["\n#   ", line]));
        }
        let version = self.provider.version.iter().map(|it| format!(", version = {}", quoted(it)));
        let requirement = format!(
            "{name} = {{ source = {}{} }}",
            quoted(&source.short()),
            String::from_iter(version)
        );
        text +=
            &format!("\n\nterraform {{\n  required_providers {{\n    {requirement}\n  }}\n}}\n\n");
        match target.subject {
            // The CLI starts only a provider that something uses.
            Subject::Provider => {
                text + &self.setup.block(name, &case.config)
                    + "\n"
                    + finding.example.as_deref().unwrap_or_default()
            }
            _ => {
                text + &self.setup.block(name, &self.setup.config)
                    + "\n"
                    + &block_of(target, &case.config)
            }
        }
    }

    /// The CLI finds a resource's provider by the start of its type, as `google` for `google-beta`.
    fn local_name<'a>(&'a self, finding: &'a ConfirmedCrash) -> &'a str {
        let example = || finding.example.as_ref()?.split('"').nth(1);
        let type_name = Some(&*finding.target.name).filter(|it| !it.is_empty()).or_else(example);
        type_name.and_then(|it| it.split('_').next()).unwrap_or(&self.provider.source.type_name)
    }

    fn state_file(&self, ConfirmedCrash { target, .. }: &ConfirmedCrash, state: &Value) -> String {
        let instance =
            json!({ "schema_version": target.schema.version, "attributes": json::to_json(state) });
        let resource = json!({
            "mode": "managed", "type": target.name, "name": LABEL, "instances": [instance],
            "provider": format!("provider[\"{}\"]", self.provider.source),
        });
        let file = json!({ "version": 4, "terraform_version": "1.0.0", "serial": 1, "lineage": "tfbrace-scan", "resources": [resource] });
        format!("{file:#}\n")
    }
}
