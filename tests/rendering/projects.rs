//! Rendering together with a project file and a base revision.

use super::argo::application;
use super::*;
use crate::support::commit;

fn by_cluster(ran: &Ran, field: &str) -> Vec<String> {
    sorted(ran, "results", |it| vec![format!("{} {}", text(&it["cluster"]), text(&it[field]))])
}

fn overlays() -> Option<Scratch> {
    repository(&[
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", &ingress("web", "shop.test")),
        ("overlays/prod/kustomization.yaml", "namespace: prod\nresources: [../../base]"),
        ("overlays/staging/kustomization.yaml", "namespace: staging\nresources: [../../base]"),
    ])
}

#[test]
fn overlays_conflict_until_a_project_file_says_that_they_are_apart() {
    let Some(scratch) = overlays() else { return };
    check(&scratch, &["."]).exits(1);
    run(&scratch, &["init"]).exits(0);
    let ran = check(&scratch, &[]).exits(0);
    let clusters = by_cluster(&ran, "namespace");
    assert_eq!(clusters, ["prod prod", "staging staging"]);
}

#[test]
fn folders_of_plain_files_for_each_environment_are_clusters() {
    let Some(scratch) = repository(&[
        ("envs/prod/web.yaml", &ingress("web", "shop.test")),
        ("envs/prod/more/a.yaml", &config_map("a")),
        ("envs/staging/web.yaml", &ingress("web", "staging.test")),
        ("common/b.yaml", &config_map("b")),
    ]) else {
        return;
    };
    run(&scratch, &["init"]).exits(0);
    assert_eq!(
        by_cluster(&check(&scratch, &[]).exits(0), "name"),
        ["prod a", "prod b", "prod web", "staging b", "staging web"]
    );
}

#[test]
fn both_sides_of_a_change_are_rendered() {
    let Some(scratch) = overlays() else { return };
    commit(scratch.write("overlays/prod/unlisted.yaml", config_map("unlisted")), ".");
    std::fs::remove_file(scratch.path("overlays/prod/unlisted.yaml")).unwrap();
    scratch.write("base/web.yaml", ingress("store", "shop.test"));
    let ran = check(&scratch, &["overlays/prod", "--base-ref", "HEAD"]);
    let changes = sorted(&ran, "results", |it| {
        vec![["operation", "namespace", "name", "file"].map(|key| text(&it[key])).join(" ")]
    });
    assert_eq!(changes, ["CREATE prod store base/web.yaml", "DELETE prod web base/web.yaml"]);
}

#[test]
fn each_destination_of_argo_cd_is_a_cluster() {
    let Some(scratch) = repository(&[
        ("argo/east.yaml", &application("east", "east", "    path: web")),
        ("argo/west.yaml", &application("west", "west", "    path: web")),
        ("web/web.yaml", &ingress("web", "shop.test")),
    ]) else {
        return;
    };
    run(&scratch, &["init"]).exits(0);
    let ran = check(&scratch, &[]).exits(0);
    let clusters = by_cluster(&ran, "name");
    assert_eq!(clusters, ["east web", "in-cluster east", "in-cluster west", "west web"]);
    scratch.write("usher.yaml", "clusters: {east: {paths: [.], destination: eats}}");
    check(&scratch, &[]).exits(2).says("nothing among the paths is sent to the destination eats");
}
