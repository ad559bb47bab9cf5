//! A released provider, and the checks that fit each kind of entry.
//!
//! Configurations are written on one line: `; `, and a space inside a brace, stand for line breaks.

use serde_json::Value;
use tfbrace::internals::crash::Trace;
use tfbrace::internals::protocol::Operation;
use tfbrace::internals::rules::Rules;

use crate::support::{Api, Cli, Outcome, Project, Provider};

const APPLY: &str = "apply -auto-approve -no-color";

#[derive(Clone, Copy)]
pub struct Release {
    pub source: &'static str,
    pub version: &'static str,
    /// The provider block's body.
    pub settings: &'static str,
    pub mock: fn(&Api),
}

pub fn resource(type_name: &str, body: &str) -> String {
    format!(r#"resource "{type_name}" "x" {{ {body} }}"#)
}

pub fn data(type_name: &str, body: &str) -> String {
    format!(r#"data "{type_name}" "x" {{ {body} }}"#)
}

/// What the API was asked to change, without the mock's port.
fn writes(project: &Project) -> Vec<(String, Value)> {
    let mut requests = project.api.ledger();
    requests.retain(|request| !matches!(request.method.as_str(), "GET" | "HEAD"));
    // Vault's provider makes itself a token in each phase of a command.
    requests.retain(|request| request.path != "/v1/auth/token/create");
    requests.into_iter().map(|request| (request.path, request.body)).collect()
}

impl Release {
    pub fn at(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    fn module(self, config: &str) -> String {
        let name = self.source.rsplit('/').next().unwrap();
        let line = format!(r#"provider "{name}" {{ {} }}; {config}"#, self.settings);
        line.replace("; ", "\n").replace("{ ", "{\n").replace(" }", "\n}")
    }

    pub fn project(self, config: &str) -> Project {
        let provider = Provider::released(self.source, self.version);
        let project = Project::new(Cli::terraform(), provider, &self.module(config));
        (self.mock)(&project.api);
        // For Helm.
        project.write("chart/Chart.yaml", "apiVersion: v2\nname: app\nversion: 0.1.0\n");
        project
    }

    /// The stock provider crashes in `function`, and `triage` knows the crash from its log. If the
    /// pack says that the crash comes before the API, nothing was written.
    #[track_caller]
    fn crashes(self, config: &str, function: &str) {
        let project = self.project(config);
        let crash = project.stock(APPLY).failed().says("plugin crashed!").says(function);
        project.write("crash.log", crash.text());
        project.tfbrace("triage crash.log").says("https://github.com/");

        let trace = Trace::parse(&crash.text()).unwrap();
        let pack = Rules::builtin().for_provider(self.source, Some(self.version));
        let known = pack.known_crashes(None, &trace).remove(0);
        assert!(known.prevention.is_some(), "the advice and its rule differ in `upstream`");
        assert!(!known.is_before_api(Operation::Create) || writes(&project).is_empty());
    }

    /// The stock provider crashes in `function`, and the pack refuses at plan with `message`.
    #[track_caller]
    pub fn is_refused(self, config: &str, function: &str, message: &str) {
        self.crashes(config, function);
        let project = self.project(config);
        project.guarded("plan").failed().says(message).never_says("Provider crashed");
        assert_eq!(writes(&project), []);
    }

    /// The stock provider crashes in `function`. With the pack, the edit is announced at plan, the
    /// API gets just what `cleaned` would send it, and the next plan is empty.
    #[track_caller]
    pub fn is_repaired(self, config: &str, function: &str, cleaned: &str) -> Project {
        self.crashes(config, function);
        let (project, control) = (self.project(config), self.project(cleaned));
        project.guarded("plan").passed().says("drop_empty");
        project.guarded(APPLY).passed();
        control.stock(APPLY).passed();
        assert_eq!(writes(&project), writes(&control));
        assert_eq!(project.state()["outputs"], control.state()["outputs"]);
        project.guarded("plan -detailed-exitcode").passed();
        project
    }

    /// Applied in turn, the configurations plan and do the same with the pack as without it.
    #[track_caller]
    pub fn is_left_alone(self, configs: &[&str]) {
        let (project, control) = (self.project(""), self.project(""));
        for config in configs {
            project.configure(&self.module(config));
            control.configure(&self.module(config));
            let (stock, guarded) = (control.stock(APPLY).passed(), project.guarded(APPLY).passed());
            let plan = |run: &Outcome| -> Vec<String> {
                let lines = run.stdout.lines().map(str::trim_start);
                let changes = lines.filter(|line| line.starts_with(['+', '-', '~']));
                // Values differ between the projects where they are random.
                changes.map(|line| line.split('=').next().unwrap().to_owned()).collect()
            };
            assert_eq!(plan(&guarded), plan(&stock), "{config}");
            guarded.says_times(stock.count("Warning:"), "Warning:");
            assert_eq!(writes(&project), writes(&control), "{config}");
        }
    }

    /// Each step is a configuration and the same without what is empty. From the first step, which
    /// needs no edit, to the second, the stock provider crashes. With the pack, the API gets at each
    /// step what the cleaned configuration would send it, and the next plan is empty.
    #[track_caller]
    pub fn is_repaired_in_updates(self, steps: &[[&str; 2]]) {
        let [project, control, crashing] = [(); 3].map(|()| self.project(""));
        for ([config, _], code) in steps.iter().zip([0, 1]) {
            crashing.configure(&self.module(config));
            crashing
                .stock(APPLY)
                .exits(code)
                .says(["Apply complete", "plugin crashed!"][code as usize]);
        }
        for [config, cleaned] in steps {
            project.configure(&self.module(config));
            control.configure(&self.module(cleaned));
            project.guarded(APPLY).passed();
            control.stock(APPLY).passed();
            assert_eq!(writes(&project), writes(&control), "{config}");
            project.guarded("plan -detailed-exitcode").passed();
        }
    }
}

/// The stock provider crashes in `function`, and the pack adds `advice` to tfbrace's diagnostic.
#[track_caller]
pub fn gets_advice(project: &Project, command: &str, function: &str, advice: &str) -> Outcome {
    project.stock(command).failed().says("plugin crashed!").says(function);
    project.guarded(command).explained_a_crash().says(advice)
}

/// Gives the project a state that holds one instance of the module's resource.
pub fn remember(project: &Project, source: &str, type_name: &str, instance: Value) {
    let state = serde_json::json!({
        "version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": "pack",
        "resources": [{
            "mode": "managed", "type": type_name, "name": "x", "instances": [instance],
            "provider": format!(r#"provider["registry.terraform.io/{source}"]"#),
        }],
    });
    project.write("terraform.tfstate", state.to_string());
}
