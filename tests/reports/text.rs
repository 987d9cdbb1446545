use super::*;

#[test]
fn a_finding_shows_its_line_and_an_exception_its_reason() {
    services("text")
        .says(" --> app/services.yaml:8:3\n  |\n8 |   name: cart\n  |   ^^^^^^^^^^ Service east/cart\n")
        .says("(excepted: renamed next quarter)")
        .says("error: app/typo.yaml:2: ")
        .says("4 objects in 2 files: 1 denied, 2 warnings (1 excepted), 1 error\n");
}

#[test]
fn names_cannot_control_the_terminal() {
    let ran = markup("text").says(r"\n::error::x\u{1b}[2J\u{9b}\u{202e}");
    assert!(!ran.stdout.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{}", ran.stdout);
}

#[test]
fn colour_comes_only_when_a_pipe_asks_for_it() {
    let scratch = with_policies();
    scratch.write("services.yaml", SERVICES);
    let mut command = scratch.command(&["check", "services.yaml"]);
    Ran::of(command.env_remove("NO_COLOR")).never_says("\u{1b}");
    Ran::of(command.env("CLICOLOR_FORCE", "1")).says("\u{1b}[");
}

#[test]
fn a_long_line_is_cut_and_keeps_its_column() {
    let padding = "é".repeat(50_000);
    let head = format!(r#"{{"apiVersion":"v1","kind":"Service","metadata":{{"uid":"{padding}","#);
    let line = format!(r#"{head}"name":"cart","selfLink":"{padding}"}}}}"#);
    let ran = check(with_policies().write("long.json", line), "text", "long.json").exits(1);
    let ran =
        ran.says(&format!("long.json:1:{}\n", head.chars().count() + 1)).says(r#"é","name":"cart","selfLink":"é"#);
    assert!(ran.stdout.len() < 1000, "{}", ran.stdout);
}

#[test]
fn outputs_are_shown_on_request() {
    let cluster = crate::support::repo("tests/fixtures/olm/cluster.yaml").display().to_string();
    Scratch::new().run(&["check", &cluster]).exits(0).never_says("output[");
    let ran = Scratch::new().run(&["check", "--show-outputs", &cluster]).exits(0).says("Kiali istio-system/kiali");
    assert_eq!(ran.stdout.matches("output[operator-inventory]").count(), 3);
}

#[test]
fn without_a_file_the_field_is_named() {
    let Some(report) = audited("text") else { return };
    let finding = format!("error[keys]: {DUPLICATE}\n = Thing reports-east/cart, at spec.key\n");
    assert_eq!(report, finding + "\nObjects judged: keys 1\n1 object: 1 denied, 0 warnings\n");
}
