//! `banister.toml`, and the errors that show its lines.

use banister::config::Config;

use crate::support::TextChecks;
use crate::support::arbitrary::{damaged, endings};

#[test]
fn a_damaged_configuration_is_read_or_its_fault_is_placed() {
    let sound = include_str!("../../examples/customer-support/banister.toml");
    let seen = endings(500, damaged(sound.into()), |bytes| {
        match Config::parse(String::from_utf8_lossy(&bytes), "shop.toml") {
            Ok(_) => "read",
            Err(error) => {
                error.to_string().has("shop.toml");
                "refused"
            }
        }
    });
    assert_eq!(seen, ["read", "refused"]);
}
