//! The output formats, `inspect` and completions.

mod browser;
mod coverage;
mod github;
mod html;
mod inspect;
mod junit;
mod sarif;
mod text;

use crate::cluster::things::{thing, things, unique};
use crate::support::{Cluster, Ran, Scratch};
use serde_json::json;
use std::sync::Once;

const POLICIES: &str = "
names:
  module: builtin:naming-convention
  settings: {prefix: shop}
  exceptions: [{name: legacy, reason: renamed next quarter}]
";

/// Passes, is denied at 8:3, is warned of at 14:3, and is excepted at 19:12.
const SERVICES: &str = "\
apiVersion: v1
kind: Service
metadata: {name: shop-web, namespace: east}
---
apiVersion: v1
kind: Service
metadata:
  name: cart
  namespace: east
---
apiVersion: v1
kind: Service
metadata:
  name: shop-db-db
  namespace: west
---
apiVersion: v1
kind: Service
metadata: {name: legacy, namespace: west}
";

/// Would be markup, a link, a placeholder, a command or a control sequence in one format or another.
const MARKUP: &str = "</td></script><img src=x onerror=\"document.title='run'\">&amp;]]>[a](b){0}%0A,\n::error::x\u{1b}[2J\u{9b}\u{202e}\u{ffff}";

fn with_policies() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("policies.yml", POLICIES);
    scratch
}

fn check(scratch: &Scratch, format: &str, path: &str) -> Ran {
    scratch.run(&["check", "--policies", "policies.yml", "-o", format, path])
}

/// Reports on [`SERVICES`], beside a file that is broken at line 2.
fn services(format: &str) -> Ran {
    let scratch = with_policies();
    scratch.write("app/services.yaml", SERVICES).write("app/typo.yaml", "# no apiVersion\nkind: Service\n");
    check(&scratch, format, "./app").exits(2)
}

/// Reports on an object whose name and namespace are [`MARKUP`], in a file with an awkward name.
fn markup(format: &str) -> Ran {
    let object = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": MARKUP, "namespace": MARKUP}});
    let file = "a b,c:<i>%#.json";
    check(with_policies().write(file, object.to_string()), format, file).exits(1)
}

/// What [`audited`] finds.
const DUPLICATE: &str = r#""same" is already used by Thing reports-west/cart"#;

/// Reports on an object that came from a cluster, and so has no file or line. `None` where no cluster can run.
fn audited(format: &str) -> Option<String> {
    const GROUP: &str = "reports.usher.test";
    static STORE: Once = Once::new();
    let cluster = Cluster::shared()?;
    STORE.call_once(|| {
        cluster.install_kind(GROUP, "Thing");
        for namespace in ["reports-east", "reports-west"] {
            cluster.create_namespace(namespace);
            cluster.create(&things(GROUP, namespace), &thing(GROUP, namespace, "cart", "same"));
        }
    });
    let mut audit = cluster.usher(&["audit", "-n", "reports-east", "-o", format, "--policies"]);
    Some(Ran::of(audit.arg(cluster.file(unique("keys", GROUP)))).exits(1).stdout)
}

#[test]
fn no_format_shows_a_secret_even_on_a_line_that_it_shares() {
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"k": "hunter2"}});
    let neighbour = r#"{"metadata":{"name":"b"},"apiVersion":"v1","kind":"Service"}"#;
    let data_first = r#"{"stringData":{"k":"hunter2"},"apiVersion":"v1","kind":"Secret","metadata":{"name":"c"}}"#;
    let list = format!(r#"{{"apiVersion":"v1","kind":"List","items":[{secret},{neighbour},{data_first}]}}"#);
    let scratch = with_policies();
    scratch.write("list.json", list);
    for format in ["text", "json", "sarif", "junit", "github", "html"] {
        check(&scratch, format, "list.json").exits(1).says("must start with").never_says("hunter2");
    }
}
