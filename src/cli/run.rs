//! `tfbrace run`.

use std::ffi::OsString;
use std::process::ExitCode;

use crate::host;

/// Guard the providers of every terraform or tofu that COMMAND starts
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  tfbrace run -- terraform apply
  tfbrace run --rehearse -- terraform plan
  tfbrace run -- tofu -chdir=envs/prod plan -out=prod.plan
  tfbrace run -- terragrunt run --all apply
  tfbrace run -- make deploy

The exit code, the terminal and the signals are COMMAND's own.")]
pub struct Args {
    /// Try each planned create and update in a sealed copy of its provider, and fail the plan if
    /// one would crash. TFBRACE_REHEARSE=on does the same
    #[arg(long)]
    rehearse: bool,
    /// terraform, tofu, or anything that starts them from PATH
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> ExitCode {
    host::exit_code(host::run(&args.command, args.rehearse))
}
