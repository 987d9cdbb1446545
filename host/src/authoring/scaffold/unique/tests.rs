use super::*;
use usher_sdk::testing::Harness;

fn ingress(name: &str, host: &str) -> Value {
    json!({
        "apiVersion": "networking.k8s.io/v1",
        "kind": "Ingress",
        "metadata": {"namespace": "default", "name": name},
        "spec": {"rules": [{"host": host}]},
    })
}

#[test]
fn claims_a_free_host_and_denies_a_taken_one() -> Result<()> {
    let stored = ingress("shop", "shop.example");
    let rule = Harness::<UniqueHosts>::new(json!({}))?.store(&stored)?;
    let free = rule.create(&ingress("blog", "blog.example"));
    assert!(free.allowed());
    assert_eq!(free.claimed(), ["blog.example"]);
    assert!(!rule.create(&ingress("blog", "shop.example")).allowed());
    Ok(())
}
