//! The steps in `docs/guides/ci.md` and `action.yml`, run as each CI system would run them.

use serde_json::{Value, json};

use crate::support::{Cli, Outcome, Project, Provider, TFBRACE, object};
use crate::{Scratch, blocks, crash, repository_file};

pub const ACTION: &str = "OWNER/tfbrace@REF";

/// What GitHub runs for `shell: bash`.
const BASH: &str = "bash --noprofile --norc -eo pipefail";

/// For GitHub Actions, GitLab CI and Atlantis.
pub fn recipes() -> [String; 3] {
    blocks("docs/guides/ci.md", "yaml").try_into().unwrap()
}

pub fn yaml(text: &str) -> Value {
    serde_yaml_ng::from_str(text).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// A fresh checkout, whose provider crashes on an empty block.
fn checkout() -> Project {
    let config =
        "resource \"faulty_nested\" \"a\" {\n  name = \"a\"\n  rule { port = 1 }\n  rule {}\n}\n";
    let mut project = Project::uninitialised(Cli::terraform(), &[Provider::faulty(5)], config);
    project.set_env("TF_CLI_ARGS_init", project.init_arguments().replacen("init ", "", 1));
    project.write(".git/HEAD", "");
    project
}

fn add_program(project: &Project, name: &str, script: &str) {
    project.write(format!("../bin/{name}"), script);
    project.command(&format!("chmod +x ../bin/{name}")).finish().passed();
}

fn shell(project: &Project, shell: &str, script: &str) -> Outcome {
    project.command(&format!("{shell} -c {}", shell_words::quote(script))).finish()
}

/// The command line of the action's triage step, with these inputs and a runner's variables.
fn action_step(inputs: &Value) -> String {
    let action = yaml(&repository_file("action.yml"));
    let step = &action["runs"]["steps"][1];
    let runner = [
        "env",
        "RUNNER_TEMP=.git",
        "GITHUB_RUN_ID=7",
        "GITHUB_OUTPUT=output",
        "GITHUB_STEP_SUMMARY=summary",
    ];
    let variables = step["env"].as_object().unwrap().iter().map(|(variable, expression)| {
        let name = text(expression).strip_prefix("${{ inputs.").unwrap().trim_end_matches(" }}");
        format!(
            "{variable}={}",
            text(inputs.get(name).unwrap_or(&action["inputs"][name]["default"]))
        )
    });
    let bash = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", text(&step["run"])];
    shell_words::join(
        runner.map(String::from).into_iter().chain(variables).chain(bash.map(String::from)),
    )
}

/// Runs the job in a clean checkout, and returns how its apply and the action ended.
fn github_job(project: &Project) -> [Outcome; 2] {
    let workflow = yaml(&recipes()[0]);
    assert_eq!(workflow["defaults"]["run"]["shell"], "bash");
    let steps = workflow["jobs"]["apply"]["steps"].as_array().unwrap();
    let [_, init, apply, triage] = &steps[..] else { panic!("{steps:?}") };
    assert_eq!(triage["uses"], ACTION);
    project.command("rm -rf crashes output summary .terraform").finish().passed();
    shell(project, BASH, text(&init["run"])).passed();
    [
        shell(project, BASH, text(&apply["run"])),
        project.command(&action_step(&triage["with"])).finish(),
    ]
}

fn fenced<'a>(summary: &'a str, language: &str) -> &'a str {
    let rest = summary.split_once(&format!("```{language}\n")).expect(summary).1;
    rest.split_once("```").unwrap().0
}

fn github_checkout() -> Project {
    let mut project = checkout();
    let crashes = text(&yaml(&recipes()[0])["jobs"]["apply"]["env"]["TFBRACE_CRASH_DIR"])
        .replace("${{ github.workspace }}", project.dir.to_str().unwrap());
    project.set_env("TFBRACE_CRASH_DIR", crashes);
    project
}

/// `gh` stands in for GitHub, and serves the one report that the upload step is given.
fn serve_the_artifact(project: &Project) {
    let outputs = project.read("output");
    let output = |name: &str| {
        outputs.lines().find_map(|line| line.strip_prefix(&format!("{name}="))).unwrap()
    };
    let upload = &yaml(&repository_file("action.yml"))["runs"]["steps"][2]["with"];
    let [name, path] = ["name", "path"].map(|input| {
        output(
            text(&upload[input])
                .trim_start_matches("${{ steps.triage.outputs.")
                .trim_end_matches(" }}"),
        )
    });
    let gh = format!(
        "#!/bin/sh\n[ \"$*\" = \"run download 7 --name {name} --dir $7\" ] && cp {path}/* \"$7\"\n"
    );
    add_program(project, "gh", &gh);
    let uploaded = shell(project, "sh", &format!("ls {path}")).passed().stdout;
    assert!(uploaded.lines().count() == 1 && uploaded.ends_with(".json\n"), "{uploaded}");
    project.command("rm -r crashes").finish().passed();
}

#[test]
fn the_github_summary_leads_from_a_crash_to_a_green_run() {
    let mut project = github_checkout();
    project.set_env("TF_CLI_ARGS_apply", "-parallelism=1");
    project.set_env("TF_WORKSPACE", "default");

    let [apply, action] = github_job(&project);
    apply.explained_a_crash();
    action.exits(1).says("::error title=New crash").says(",file=main.tf,line=4::");
    let result = &yaml(&project.read("triage.sarif"))["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "type_assertion");
    let summary = project.read("summary");
    for words in [
        "rule[1] is an empty block",
        ". (workspace default)",
        "faulty_nested.a",
        "drop_empty \"rule\"",
    ] {
        assert!(summary.contains(words), "{words} is not in {summary}");
    }

    serve_the_artifact(&project);
    let commands = format!("{{ {} }} <<E\ny\nE", fenced(&summary, "sh"));
    shell(&project, BASH, &commands).passed().says("Wrote 1 rule");

    // The next push gets further, and loses an object that the API has made.
    project.write("more.tf", object("b", "depends_on = [faulty_nested.a]"));
    project.api.fault_once("created:b", "kill");
    let [apply, action] = github_job(&project);
    apply.failed();
    action.exits(1);
    let summary = project.read("summary");
    assert!(summary.contains("A retry is not safe: 1 object"), "{summary}");
    project.write("import.tf", fenced(&summary, "hcl").replace(r#"id = """#, r#"id = "b""#));

    let [apply, action] = github_job(&project);
    apply.passed().says("1 imported, 0 added");
    action.passed().says("No crashes");
    assert_eq!(project.read("output"), "exit-code=0\n");
    assert_eq!(project.api.calls("created").len(), 2);
}

#[test]
fn the_github_summary_leads_from_a_crashing_refresh_to_a_green_run_that_shows_it() {
    let project = github_checkout();
    project.configure(&object("a", ""));
    _ = github_job(&project).map(Outcome::passed);
    project.api.fault("read:a", "nil_map_write");
    let [apply, action] = github_job(&project);
    apply.explained_a_crash();
    action.exits(1);
    let summary = project.read("summary");
    assert!(summary.contains("keep_state { crash"), "{summary}");

    serve_the_artifact(&project);
    let commands = format!("{{ {} }} <<E\ny\ny\nE", fenced(&summary, "sh"));
    shell(&project, BASH, &commands).passed().says("Wrote 1 rule");
    let [apply, action] = github_job(&project);
    apply.passed().says("kept the prior state");
    action.passed().says("::notice title=Known crash").says("1 crash in");
    assert!(project.read("summary").contains("drift is hidden"));
}

#[test]
fn the_actions_inputs_stay_text() {
    let names = ["-a b.log", "$(touch owned) *.log"];
    let scratch = Scratch::with(names[0], crash());
    scratch.write(names[1], crash());
    scratch.triage(". --known 'my list' --accept all --reason why").passed();
    let paths = format!("  {}\r\n\n{}\n", names[0], names[1]);
    let step = action_step(&json!({"paths": paths, "known": "my list", "executable": TFBRACE}));
    scratch.shell(&step).finish().passed().says("2 crashes in 2 files").says("::notice");
    assert!(!scratch.path("owned").exists());
    scratch
        .shell(&action_step(&json!({"paths": "missing", "executable": TFBRACE})))
        .finish()
        .exits(2);
}

#[test]
fn the_gitlab_job_shows_the_rule_and_keeps_the_reports_that_write_it() {
    let pipeline = yaml(&recipes()[1]);
    let mut project = checkout();
    let crashes = text(&pipeline["variables"]["TFBRACE_CRASH_DIR"])
        .replace("$CI_PROJECT_DIR", project.dir.to_str().unwrap());
    project.set_env("TFBRACE_CRASH_DIR", crashes);
    let lines: Vec<_> = pipeline["apply"]["script"].as_array().unwrap().iter().map(text).collect();
    let job = || shell(&project, "bash -e", &lines.join("\n"));
    let artifacts = &pipeline["apply"]["artifacts"];
    let report = || project.read(text(&artifacts["reports"]["junit"]));

    job().explained_a_crash().says("1 crash of fixtures/faulty").says("drop_empty \"rule\"");
    assert!(report().contains("<failure") && report().contains("faulty_nested.a"));
    let download =
        format!("tar czf artifacts.tgz {} && rm -r crashes", text(&artifacts["paths"][0]));
    shell(&project, "sh", &download).passed();
    project.tfbrace("fix --yes artifacts.tgz").passed().says("Wrote 1 rule");
    job().passed().says("1 added");
    assert!(!report().contains("<failure"));
}

#[test]
#[cfg(target_os = "linux")]
fn the_atlantis_comment_shows_the_rule_and_holds_the_reports_that_write_it() {
    let workflow = &yaml(&recipes()[2])["workflows"]["tfbrace"];
    let mut project = checkout();
    add_program(&project, "with-triage", &blocks("docs/guides/ci.md", "sh")[0]);
    project.set_env("WORKSPACE", "default");
    project.set_env("PLANFILE", project.dir.join("default.tfplan"));
    let stage = |name: &str| {
        let steps = workflow[name]["steps"].as_array().unwrap().iter();
        let scripts =
            steps.map(|step| if step == "init" { "terraform init" } else { text(&step["run"]) });
        scripts.map(|script| shell(&project, "sh", script)).collect::<Vec<_>>().pop().unwrap()
    };
    let comment = stage("plan").explained_a_crash().says("1 crash of fixtures/faulty");
    let comment = comment.says("A retry is safe").says_times(1, "(unchanged)");
    project.write("comment.md", format!("```\n{}```", comment.says("drop_empty \"rule\"").text()));
    project.tfbrace("fix --yes comment.md").passed().says("Wrote 1 rule");
    stage("plan").passed();
    stage("apply").passed().says("1 added");
}

#[test]
#[cfg(target_os = "linux")]
fn each_recipe_finds_the_crash_in_a_pull_requests_plan() {
    let [github, gitlab, atlantis] = recipes().map(|recipe| yaml(&recipe));
    let lines = |list: &Value| Vec::from_iter(list.as_array().unwrap().iter().map(text)).join("\n");
    let steps = &github["jobs"]["plan"]["steps"];
    let atlantis = &atlantis["workflows"]["tfbrace"]["plan"]["steps"][1];
    for script in
        [text(&steps[2]["run"]), &lines(&gitlab["plan"]["script"]), text(&atlantis["run"])]
    {
        let mut project = checkout();
        project.init();
        add_program(&project, "with-triage", &blocks("docs/guides/ci.md", "sh")[0]);
        project.set_env("TFBRACE_CRASH_DIR", project.dir.join("crashes"));
        project.set_env("PLANFILE", project.dir.join("default.tfplan"));
        let mut plan = shell(&project, BASH, script).explained_a_crash();
        plan = plan.says("Cause: rule[1] is an empty block");
        if script == text(&steps[2]["run"]) {
            project.command(&action_step(&steps[3]["with"])).finish().failed().says("main.tf");
            let summary = project.read("summary");
            assert!(summary.contains("drop_empty") && !summary.contains("import"), "{summary}");
        } else {
            plan.says("drop_empty \"rule\"").never_says("orphan");
        }
    }
}
