//! The top level of a settings schema, in words.

use serde_json::Value;

/// A schema may refer to itself.
const MAX_DEPTH: usize = 4;

/// A line for each setting, such as `strict (boolean, default false): Deny rather than warn.`
pub fn settings(schema: &Value) -> Vec<String> {
    let required = |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
    let line = |(name, setting): (&String, &Value)| {
        let need = match &setting["default"] {
            _ if required(name) => ", required".to_owned(),
            Value::Null => String::new(),
            default => format!(", default {default}"),
        };
        let about = setting["description"].as_str().map(|text| format!(": {}", text.replace('\n', " ")));
        format!("{name} ({}{need}){}", type_of(setting, schema, 0), about.unwrap_or_default())
    };
    schema["properties"].as_object().into_iter().flatten().map(line).collect()
}

fn type_of(setting: &Value, root: &Value, depth: usize) -> String {
    let target = setting["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    let setting = target.unwrap_or(setting);
    let inner = |setting| type_of(setting, root, depth + 1);
    let several = |key: &str| setting[key].as_array().into_iter().flatten();
    let mut choices: Vec<String> = several("enum").chain(setting.get("const")).map(Value::to_string).collect();
    // Only the outermost alternatives are followed, so that a schema cannot multiply its size.
    choices.extend(several("oneOf").chain(several("anyOf")).filter(|_| depth < 1).map(inner));
    if choices.is_empty() {
        let types = several("type").chain(setting.get("type")).filter_map(Value::as_str).take(2);
        choices.extend(types.map(|name| match name {
            "array" if depth < MAX_DEPTH => format!("list of {}", inner(&setting["items"])),
            "object" => "map".to_owned(),
            _ => name.to_owned(),
        }));
    }
    choices.retain(|choice| choice != "null");
    if choices.is_empty() { "value".to_owned() } else { choices.join(" or ") }
}
