use super::with_shared_target;
use crate::cluster::fleet::race;
use crate::install::site::Site;
use crate::registry::harness::Registry;
use crate::support::{Ran, Scratch, repo, search_path, size};
use serde_json::json;
use std::path::Path;

const END_OF_STEP: &str = "-- end of step --";

/// Each block of commands, with the lines of the block of output after it.
fn steps(page: &str) -> Vec<(&str, Vec<&str>)> {
    let mut steps: Vec<(&str, Vec<&str>)> = Vec::new();
    for (language, block) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        match language {
            "sh" => steps.push((block, Vec::new())),
            _ => steps.last_mut().unwrap().1.extend(block.lines()),
        }
    }
    steps
}

fn follow_the_tutorial(site: &Site, registry: &Registry) {
    let page = std::fs::read_to_string(repo("docs/tutorial.md")).unwrap();
    let (steps, dir) = (steps(&page), Scratch::new());
    let mut script = "set -e; exec 2>&1\n".to_owned();
    for (commands, _) in &steps {
        // A webhook takes effect a moment after its policy is ready.
        script += &match commands.contains("# denied") {
            true => format!("for try in $(seq 100); do {{ {commands} }} || break; sleep 0.2; done\n"),
            false => commands.to_string(),
        };
        script += &format!("echo '{END_OF_STEP}'\n");
    }
    let folder = Path::new(env!("CARGO_BIN_EXE_usher")).parent().unwrap();
    let mut shell = site.cluster.tool("bash");
    shell.env("PATH", format!("{}:{}", folder.display(), search_path().display())).env("REGISTRY", &registry.host);
    shell.env("COSIGN_PASSWORD", "").env("USHER_CACHE_DIR", dir.path("cache")).env("DOCKER_CONFIG", dir.path(""));
    let ran = Ran::of(with_shared_target(&mut shell).current_dir(dir.path("")).args(["-c", &script])).exits(0);
    for ((commands, expected), output) in steps.iter().zip(ran.stdout.split(END_OF_STEP)) {
        assert!(expected.iter().all(|line| output.contains(line)), "{commands}\nexpected {expected:?} in:\n{output}");
    }
}

#[test]
fn the_tutorial_ends_with_an_enforced_rule_that_is_free_of_races() {
    let (Some(registry), Some(site)) = (Registry::start(), Site::start()) else { return };
    site.install_crd();
    (0..2).for_each(|_| site.add(site.serve(&[])));
    follow_the_tutorial(&site, &registry);

    for round in 0..size(10, 200) {
        let replies = race(16, |writer| {
            let spec = json!({"rules": [{"host": format!("round-{round}.example")}]});
            let ingress = json!({"metadata": {"name": format!("race-{round}-{writer}")}, "spec": spec});
            site.post("/apis/networking.k8s.io/v1/namespaces/default/ingresses", &ingress)
        });
        let (stored, denied): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.is_ok());
        assert_eq!(stored.len(), 1, "round {round}: {denied:#?}");
        denied.into_iter().for_each(|reply| reply.denies("one-host"));
    }
}
