use crate::NodesetDefaults;
use usher_sdk::prelude::*;
use usher_sdk::testing::Harness;

fn judge(object: &Value) -> Verdict {
    Harness::<NodesetDefaults>::new(json!({})).unwrap().create(object)
}

/// Mostly a map with some of these members, and now and then something else.
fn map<const N: usize>(random: &mut fastrand::Rng, members: [(&str, Value); N]) -> Value {
    match random.u8(..12) {
        0 => Value::Null,
        1 => json!(["odd"]),
        _ => members.into_iter().filter(|_| random.u8(..4) > 0).collect(),
    }
}

fn random_nodeset(random: &mut fastrand::Rng) -> Value {
    let texts = [json!(null), json!(""), json!("a"), json!("lab"), json!("b.lab"), json!("site1"), json!(7)];
    let [host, user, key, domain, cloud_user, secret, interface] = [(); 7].map(|()| texts[random.usize(..7)].clone());
    let node = map(random, [("hostName", host)]);
    let nodes = map(random, ["a", "c.lab", ""].map(|key| (key, node.clone())));
    let ansible = map(random, [("ansibleUser", user)]);
    let node_template = map(random, [("ansible", ansible), ("ansibleSSHPrivateKeySecret", key)]);
    let template = map(
        random,
        [
            ("domainName", domain),
            ("cloudUserName", cloud_user),
            ("deploymentSSHSecret", secret),
            ("ctlplaneInterface", interface),
        ],
    );
    let pre_provisioned = ("preProvisioned", random.bool().into());
    json!({"spec": map(random, [pre_provisioned, ("nodes", nodes), ("nodeTemplate", node_template), ("baremetalSetTemplate", template)])})
}

#[test]
fn every_operation_applies_and_changes_something_and_a_second_pass_finds_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut operations = 0;
    for _ in 0..3000 {
        let mut object = random_nodeset(&mut random);
        let verdict = judge(&object);
        assert!(verdict.allowed());
        for operation in verdict.patch() {
            let (parent, name) = operation["path"].as_str().unwrap().rsplit_once('/').unwrap();
            let parent = object.pointer_mut(parent).and_then(Value::as_object_mut).unwrap();
            let before = parent.insert(name.to_owned(), operation["value"].clone());
            assert_ne!(before.as_ref(), Some(&operation["value"]));
            operations += 1;
        }
        let again = judge(&object);
        assert!(again.patch().is_empty() && again.warnings().is_empty(), "{object}");
    }
    assert!(operations > 3000, "{operations}");
}

#[test]
fn the_warning_points_at_the_host_name() {
    let spec = json!({"baremetalSetTemplate": {"domainName": "lab"}, "nodes": {"a/1": {"hostName": "db"}}});
    assert_eq!(judge(&json!({"spec": spec})).fields(), ["spec.nodes[a/1].hostName"]);
}
