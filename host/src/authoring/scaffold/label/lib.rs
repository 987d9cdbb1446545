use usher_sdk::prelude::*;

/// Every Deployment must have a label.
#[derive(Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct RequiredLabel {
    /// The label's key.
    label: String,
}

impl Default for RequiredLabel {
    fn default() -> Self {
        let label = "team".to_owned();
        Self { label }
    }
}

impl Rule for RequiredLabel {
    fn register(&self) -> Result<Registration> {
        if self.label.is_empty() {
            return Err(Error::at("label", "it must not be empty"));
        }
        Ok(Registration::new().on_write(Kind::namespaced("apps/v1", "Deployment")))
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        if !review.object.metadata()?.labels.contains_key(&self.label) {
            let field = Field::new("metadata.labels").key(&self.label);
            verdict.deny(field, format!("label {} is missing", self.label));
        }
        Ok(())
    }
}

usher_sdk::export!(RequiredLabel);

#[cfg(test)]
mod tests;
