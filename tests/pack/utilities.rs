//! The providers that have no remote API.

use crate::release::{Release, data, resource};

const fn local(source: &'static str, version: &'static str) -> Release {
    Release { source, version, settings: "", mock: |_| () }
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_argument_of_an_external_program_is_dropped() {
    let external = local("hashicorp/external", "2.2.0");
    let counting = |arguments: &str| {
        let program =
            format!(r#"program = ["sh", "-c", "echo '{{\"n\":\"'$#'\"}}'", "sh", {arguments}]"#);
        format!(
            r#"{}; output "n" {{ value = data.external.x.result.n }}"#,
            data("external", &program)
        )
    };
    let project =
        external.is_repaired(&counting(r#""", "a""#), "dataSourceRead", &counting(r#""a""#));
    assert_eq!(project.output("n"), "1");
    external.is_refused(&data("external", r#"program = [""]"#), "dataSourceRead", "program to run");
    // The CLI validates a block that has no instance, but never reads it.
    for program in [r#"[""]"#, r#"["sh", ""]"#] {
        external.is_left_alone(&[&data("external", &format!("count = 0; program = {program}"))]);
    }
}

#[test]
#[ignore = "run by make test-field"]
fn a_random_string_of_no_characters_is_refused() {
    let none = "length = 8; upper = false; lower = false; special = false";
    for (version, digits) in [("3.1.0", "number"), ("3.6.0", "number"), ("3.6.0", "numeric")] {
        let random = local("hashicorp/random", version);
        let string = |kind, more| resource(kind, &format!("{none}; {digits} = false; {more}"));
        for kind in ["random_password", "random_string"] {
            random.is_refused(&string(kind, ""), "generateRandomBytes", "no character to choose");
        }
        let digits_only = resource("random_string", none);
        random.is_left_alone(&[&string("random_string", "min_upper = 8"), &digits_only]);
    }
}

#[test]
#[ignore = "run by make test-field"]
fn a_negative_length_is_refused() {
    for kind in ["random_password", "random_string"] {
        let string = resource(kind, "length = -1");
        local("hashicorp/random", "3.1.0").is_refused(&string, "makeslice", "a negative length");
    }
}

#[test]
#[ignore = "run by make test-field"]
fn an_empty_name_in_a_certificate_is_refused() {
    let key = resource("tls_private_key", r#"algorithm = "ECDSA""#);
    let signed = r#"key_algorithm = "ECDSA"; private_key_pem = tls_private_key.x.private_key_pem"#;
    for (version, kind, more) in [
        ("2.1.0", "tls_cert_request", ""),
        ("3.1.0", "tls_cert_request", ""),
        ("3.1.0", "tls_self_signed_cert", "validity_period_hours = 1; allowed_uses = []"),
    ] {
        for list in ["dns_names", "ip_addresses", "uris"] {
            let body =
                format!(r#"{signed}; subject {{ common_name = "a" }}; {list} = [""]; {more}"#);
            let config = format!("{key}; {}", resource(kind, &body));
            local("hashicorp/tls", version).is_refused(
                &config,
                "is nil, not string",
                "an empty name",
            );
        }
    }
}
