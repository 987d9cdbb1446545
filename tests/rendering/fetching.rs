use super::*;
use crate::support::tool;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Serves a folder on loopback. Gives its address, and the number of requests so far.
fn serve(folder: PathBuf) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, requests) = (format!("http://{}", listener.local_addr().unwrap()), Arc::new(AtomicUsize::new(0)));
    let count = requests.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            count.fetch_add(1, Ordering::Relaxed);
            let head: Vec<String> =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let name = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("/");
            let (status, body) = std::fs::read(folder.join(&name[1..])).map_or((404, Vec::new()), |body| (200, body));
            let head = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", body.len());
            drop(stream.write_all(&[head.as_bytes(), &body].concat()));
        }
    });
    (address, requests)
}

#[test]
fn remote_bases_and_charts_are_named_and_fetched_only_on_request() {
    let template = config_map("{{ .Release.Name }}-web");
    let Some(served) = repository(&[
        ("web/Chart.yaml", &chart("web")),
        ("web/templates/a.yaml", &template),
        ("base.yaml", &config_map("base")),
    ]) else {
        return;
    };
    let (address, requests) = serve(served.path(""));
    for args in [&["package", "web"][..], &["repo", "index", "."]] {
        Ran::of(tool("helm").current_dir(served.path("")).args(args)).exits(0);
    }
    let flux = format!(
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: HelmRepository\nmetadata: {{name: charts, namespace: default}}\nspec: {{url: '{address}'}}\n---\n\
         apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: flux, namespace: default}}\n\
         spec: {{chart: {{spec: {{chart: web, version: 1.x, sourceRef: {{kind: HelmRepository, name: charts}}}}}}}}"
    );
    served.write("schema.json", "{}");
    let Some(scratch) = repository(&[
        ("app/kustomization.yaml", &format!("resources: [own.yaml, '{address}/base.yaml']")),
        ("app/own.yaml", &config_map("own")),
        ("flux.yaml", &flux),
        (
            "parent/Chart.yaml",
            &format!("{}dependencies: [{{name: web, version: 1.0.0, repository: '{address}'}}]", chart("parent")),
        ),
        ("parent/values.schema.json", &format!("{{\"$ref\": \"{address}/schema.json\"}}")),
    ]) else {
        return;
    };
    let before = listing(&scratch);
    let ran = check(&scratch, &["."]).exits(0);
    assert_eq!(files(&ran, "unchecked"), ["app/kustomization.yaml", "flux.yaml", "parent/Chart.yaml"]);
    assert_eq!(objects(&ran), ["default/charts", "default/flux", "default/own"]);
    assert_eq!(requests.load(Ordering::Relaxed), 0);

    let ran = check(&scratch, &[".", "--fetch"]).exits(0);
    assert_eq!(
        objects(&ran),
        ["base", "charts", "flux", "flux-web", "own", "parent-web"].map(|it| format!("default/{it}"))
    );
    assert_eq!((files(&ran, "unchecked"), listing(&scratch)), (Vec::new(), before));
}
