//! Made-up text in the forms that providers parse. No address in it leads off the machine.

struct Form {
    /// An attribute with one of these words in its name is likely to need the form.
    in_names: &'static [&'static str],
    /// These only suggest it, as in an error about a value.
    in_text: &'static [&'static str],
    samples: &'static [&'static str],
}

const fn form(
    in_names: &'static [&'static str],
    in_text: &'static [&'static str],
    samples: &'static [&'static str],
) -> Form {
    Form { in_names, in_text, samples }
}

#[rustfmt::skip]
const FORMS: &[Form] = &[
    form(&["arn", "arns"], &[], &["arn:aws:iam::123456789012:role/tfbrace"]),
    form(&["json", "policy"], &["character", "unmarshal", "yaml"], &["{}", "[]"]),
    form(&["cidr", "cidrs"], &[], &["192.0.2.0/24", "2001:db8::/56", "10.0.0.0/16"]),
    form(&["ip", "ips", "ipv4"], &["ipv6"], &["192.0.2.1", "2001:db8::1", "233.252.0.1"]),
    form(&["url", "urls", "uri", "endpoint"], &["scheme", "host"], &["https://127.0.0.1:1", "http://127.0.0.1:1/a"]),
    form(&["email", "emails"], &["mail"], &["tfbrace@example.invalid"]),
    form(&["uuid", "guid"], &[], &["12345678-1234-4234-8234-123456789abc"]),
    form(&["region"], &["zone", "location"], &["us-east-1", "us-central1", "us-central1-a"]),
    form(&[], &["rfc3339", "timestamp", "date", "time"], &["2040-01-02T03:04:05Z", "2040-01-02", "03:04"]),
    form(&[], &["duration", "ttl", "interval"], &["60s", "24h", "PT1H"]),
    form(&[], &["base64"], &["dGZicmFjZQ=="]),
    form(&[], &["account"], &["123456789012"]),
    form(&[], &["domain", "hostname", "fqdn", "dns"], &["example.invalid"]),
    form(&[], &["version", "semver"], &["1.0.0", "1.0"]),
    form(&[], &["cron", "schedule"], &["0 0 * * *"]),
    form(&[], &["int", "integer", "number", "numeric", "port", "atoi", "parseint", "quantities", "float"], &["1"]),
    form(&[], &["bool", "boolean"], &["true"]),
];

/// What an attribute of this name is likely to hold, if that is no free text.
pub fn form_of_name(name: &str) -> Option<&'static str> {
    let fits = |form: &&Form| name.split('_').any(|word| form.in_names.contains(&word));
    FORMS.iter().find(fits).map(|form| form.samples[0])
}

/// The forms that the text speaks of, in the order in which it does.
pub fn forms_in(text: &str) -> Vec<&'static str> {
    let text = text.to_ascii_lowercase();
    let of_word = |word| {
        let fits = move |form: &&Form| [form.in_names, form.in_text].concat().contains(&word);
        FORMS.iter().filter(fits).flat_map(|form| form.samples)
    };
    text.split(|c: char| !c.is_ascii_alphanumeric()).flat_map(of_word).copied().collect()
}

/// Text that has many parts, wherever it is split.
pub fn many_parts() -> String {
    String::from_iter("/:.-_,|=@ ".chars().map(|it| format!("a{it}").repeat(8))) + "a"
}
