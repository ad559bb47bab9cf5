//! Root modules whose providers reach nothing but the mock API.

use super::apis::POLICY;

const KUBERNETES: &str = "provider \"kubernetes\" { host = \"http://@API@\" }\n";

fn numbered(count: usize, template: &str) -> String {
    (0..count).map(|index| template.replace('#', &index.to_string()) + "\n").collect()
}

pub fn passwords() -> String {
    "resource \"random_password\" \"a\" {\n count = 800\n length = 16\n}\n".into()
}

pub fn ids(count: usize) -> String {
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
        }}
        "#
    )
}

pub fn aws_resources(fours: usize) -> String {
    let four = r#"resource "aws_vpc" "r#" { cidr_block = "10.#.0.0/16" }
        resource "aws_sqs_queue" "r#" { name = "queue#" }
        resource "aws_sns_topic" "r#" { name = "topic#" }
        resource "aws_iam_user" "r#" { name = "user#" }"#;
    aws_provider(r#"region = "us-east-1""#) + &numbered(fours, four)
}

/// Each data source waits for a new resource, so its alias serves the apply as well as the plan.
pub fn aws_aliases() -> String {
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

pub fn five_providers() -> String {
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
    KUBERNETES.to_owned() + &numbered(10, each)
}

pub fn google_resources() -> String {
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

/// As people have it who test against a local stand-in for AWS.
pub fn aws_resources_with_endpoints() -> String {
    let block = "region = \"us-east-1\"\n endpoints { s3 = \"http://@API@\" }";
    aws_resources(5).replace(r#"region = "us-east-1""#, block)
}

pub fn aws_users(count: usize) -> String {
    aws_provider(r#"region = "us-east-1""#)
        + &numbered(count, r#"resource "aws_iam_user" "r#" { name = "user#" }"#)
}

pub fn config_maps(count: usize) -> String {
    let one = r#"resource "kubernetes_config_map" "r#" {
          metadata { name = "map#" }
          data = { name = "map#" }
        }"#;
    KUBERNETES.to_owned() + &numbered(count, one)
}

pub fn policies(count: usize) -> String {
    let provider = r#"provider "vault" {
          address                = "http://@API@"
          token                  = "offline"
          skip_child_token       = true
          skip_get_vault_version = true
        }
        "#;
    let one = format!(
        "resource \"vault_policy\" \"r#\" {{\n name = \"policy#\"\n policy = {POLICY:?}\n}}"
    );
    provider.to_owned() + &numbered(count, &one)
}

pub fn azure_resources() -> String {
    let provider = r#"provider "azurerm" {
          features {}
          subscription_id                 = "00000000-0000-0000-0000-000000000000"
          use_cli                         = false
          use_msi                         = true
          msi_endpoint                    = "http://@API@/token"
          resource_provider_registrations = "none"
        }
        "#;
    let two = r#"resource "azurerm_resource_group" "r#" {
          name     = "group#"
          location = "westeurope"
        }
        resource "azurerm_virtual_network" "r#" {
          name                = "network#"
          resource_group_name = azurerm_resource_group.r#.name
          location            = "westeurope"
          address_space       = ["10.#.0.0/16"]
        }"#;
    provider.to_owned() + &numbered(10, two)
}

/// A test file that plans the module so many times.
pub fn test_plans(count: usize) -> String {
    numbered(count, r#"run "r#" { command = plan }"#)
}
