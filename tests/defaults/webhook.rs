//! A validating webhook that allows everything, and keeps what it is shown.

use crate::support::Cluster;
use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

/// One webhook takes every write as it comes. The others each ask for one version of a kind that has several.
const RULES: [[&str; 3]; 7] = [
    ["*", "*", "*"],
    ["autoscaling", "v1", "horizontalpodautoscalers"],
    ["autoscaling", "v2", "horizontalpodautoscalers"],
    ["", "v1", "events"],
    ["events.k8s.io", "v1", "events"],
    ["example.com", "v1", "widgets"],
    ["example.com", "v2", "widgets"],
];

/// Gives the objects of the tests' own writes.
pub fn register(cluster: &Cluster) -> Receiver<Value> {
    let signed = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(signed.signing_key.serialize_der().into());
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()));
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![signed.cert.der().clone()], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = json!({"url": format!("https://{}", listener.local_addr().unwrap()), "caBundle": BASE64_STANDARD.encode(signed.cert.pem())});
    let (sender, shown) = channel();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            stream.set_nodelay(true).unwrap();
            let (stream, sender) =
                (StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), stream), sender.clone());
            std::thread::spawn(move || serve(BufReader::new(stream), &sender));
        }
    });
    let webhooks = RULES.iter().enumerate().map(|(number, [group, version, resource])| {
        json!({
            "name": format!("{number}.usher.test"), "clientConfig": client, "admissionReviewVersions": ["v1"], "sideEffects": "None",
            "rules": [{"apiGroups": [group], "apiVersions": [version], "resources": [resource], "operations": ["CREATE", "UPDATE"]}],
            "matchConditions": [{"name": "own", "expression": "request.userInfo.username.endsWith(':tenant')"}],
        })
    });
    cluster.register("Validating", "recorder", &webhooks.collect::<Vec<_>>());
    shown
}

/// Until the connection ends.
fn serve(mut stream: BufReader<impl Read + Write>, shown: &Sender<Value>) -> Option<()> {
    loop {
        let head: Vec<_> = stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let mut body = vec![0; head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok())?];
        stream.read_exact(&mut body).ok()?;
        let mut review = super::server::tree(str::from_utf8(&body).unwrap());
        let mut request = review["request"].take();
        shown.send(request["object"].take()).ok()?;
        review["response"] = json!({"uid": request["uid"], "allowed": true});
        let body = review.to_string();
        let response = format!(
            "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        stream.get_mut().write_all(response.as_bytes()).ok()?;
    }
}
