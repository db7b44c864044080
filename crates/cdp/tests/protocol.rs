//! Checks the names in our typed protocol against the description that an installed Chromium gives of itself.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use heck::ToLowerCamelCase;
use onebrowser_cdp::{locate, protocol};
use onebrowser_platform::GuardedChild;
use serde_json::Value;
use tokio::io::AsyncBufReadExt;

/// It is served only on a debugging port, which the product itself never opens.
async fn description() -> Value {
    let scratch = tempfile::tempdir().unwrap();
    let mut command = tokio::process::Command::new(locate(None, false).unwrap().path);
    command.args(["--headless", "--no-sandbox", "--remote-debugging-port=0"]).stderr(Stdio::piped());
    command.arg(format!("--user-data-dir={}", scratch.path().display()));
    let (mut child, ..) = GuardedChild::spawn_piped(command, scratch.path()).unwrap();
    let mut output = tokio::io::BufReader::new(child.take_stdio().2.unwrap()).lines();
    let address = loop {
        let line = output.next_line().await.unwrap().expect("Chromium names its port");
        if let Some((_, url)) = line.split_once("ws://") {
            break url.split('/').next().unwrap().to_owned();
        }
    };
    let mut stream = TcpStream::connect(&address).unwrap();
    write!(stream, "GET /json/protocol HTTP/1.1\r\nHost: {address}\r\n\r\n").unwrap();
    let mut response = BufReader::new(stream);
    response.by_ref().lines().find(|line| line.as_ref().unwrap().is_empty());
    let description = serde_json::Deserializer::from_reader(response).into_iter().next().unwrap().unwrap();
    child.end().await.unwrap();
    description
}

fn named<'a>(list: &'a Value, key: &str, name: &str) -> Option<&'a Value> {
    list.as_array()?.iter().find(|item| item[key].as_str().is_some_and(|own| own == name))
}

#[tokio::test]
async fn chromium_knows_every_command_event_and_parameter() {
    let description = description().await;
    for protocol::Usage { domain, name, fields } in protocol::used() {
        let members = named(&description["domains"], "domain", domain).expect(domain);
        let member = named(&members["commands"], "name", name).or(named(&members["events"], "name", name));
        let member = member.unwrap_or_else(|| panic!("{domain}.{name} is unknown"));
        for field in fields.iter().map(|field| field.trim_start_matches("r#").to_lower_camel_case()) {
            assert!(named(&member["parameters"], "name", &field).is_some(), "{domain}.{name} has no {field}");
        }
    }
}
