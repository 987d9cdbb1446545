use super::*;

#[test]
fn each_annotation_has_its_line() {
    let ran = services("github");
    let places: Vec<_> = ran.stdout.lines().filter_map(|line| Some(line.split_once(",title=")?.0)).collect();
    let expected = [
        "::error file=app/services.yaml,line=8,col=3",
        "::warning file=app/services.yaml,line=14,col=3",
        "::warning file=app/services.yaml,line=19,col=12",
        "::error file=app/typo.yaml,line=2",
    ];
    assert_eq!(places, expected);
}

#[test]
fn a_name_cannot_start_a_command_or_add_a_property() {
    let ran = markup("github").never_says("\u{1b}");
    let commands: Vec<_> = ran.stdout.lines().filter_map(|line| line.strip_prefix("::error ")).collect();
    let [command] = commands[..] else { panic!("{}", ran.stdout) };
    let (properties, message) = command.split_once("::").unwrap();
    let keys: Vec<_> = properties.split(',').map(|property| property.split('=').next().unwrap()).collect();
    assert_eq!(keys, ["file", "line", "col", "title"]);
    assert!(properties.starts_with("file=a b%2Cc%3A<i>%25#.json,"), "{properties}");
    assert!(message.contains("%250A,%0A::error::x"), "{message}");
    assert_eq!(ran.stdout.lines().count(), 3);
}

#[test]
fn without_a_file_the_title_names_the_object() {
    let Some(report) = audited("github") else { return };
    assert!(report.starts_with(&format!("::error title=keys%3A Thing reports-east/cart::{DUPLICATE}\n")), "{report}");
}
