//! The chart and the values of a HelmRelease.

use super::{Planner, describe, edits};
use crate::render::helm::{ChartSource, Release, Remote, Values};
use crate::render::kustomize::Kustomization;
use crate::render::output::Stop;
use crate::render::place::{Place, Written};
use crate::render::target::Target;
use crate::render::tree::Loose;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use std::sync::Arc;

/// Helm takes no longer name for a release.
const MAX_NAME_BYTES: usize = 53;

impl Planner<'_> {
    pub(super) fn release(&self) -> Result<Target, Stop> {
        let (files, spec) = (self.files, &self.applier.spec);
        let cause = spec.place.at(if spec.tree["chartRef"].is_null() { "chart" } else { "chartRef" });
        let (chart, values) = self.chart(&cause)?;
        let namespace = spec.text("targetNamespace").unwrap_or(&self.applier.namespace);
        let mut release = Release::new(chart, Some(&self.release_name()), namespace, &cause);
        release.values = values;
        release.has_crds = spec.tree["install"]["crds"] != "Skip";
        let mut gaps = Vec::new();
        for reference in spec.items("valuesFrom") {
            let key = reference.text("valuesKey").unwrap_or("values.yaml");
            let data =
                self.config_map(&reference.tree).map(|it| it.get("data").get(key)).filter(|it| it.tree.is_string());
            match (data, reference.text("targetPath")) {
                (Some(data), Some(path)) => release.set(path, data.tree.as_str().unwrap_or_default(), false),
                (Some(data), None) => release.values.extend(Values::inline(data)),
                (None, _) if reference.is_on("optional") && reference.text("kind") == Some("ConfigMap") => {}
                (None, _) => {
                    let source = describe(&reference.tree);
                    gaps.push(reference.place.says(format!("the chart was rendered without the values in {source}")));
                }
            }
        }
        release.values.extend(Values::inline(spec.get("values")));
        if matches!(release.chart, ChartSource::Remote(_)) && !files.options.fetch {
            gaps.clear();
        }
        let renderers: Vec<Written> = spec.items("postRenderers").map(|it| it.get("kustomize")).collect();
        if renderers.is_empty() || release.folder().is_none() && !files.options.fetch {
            return Ok(Target { gaps, ..Target::release(release, &cause) });
        }
        // No folder holds this kustomization, so it is given one that no root has.
        let folder = self.applier.folder.join("post-renderers");
        let of =
            |place: &Place, tree: Value| Kustomization::new(files, &folder, Written { place: place.clone(), tree });
        let mut root = Kustomization { releases: vec![release], ..of(&cause, json!({}))? };
        for renderer in renderers {
            root = root.edited(&of(&renderer.place, edits(&renderer.tree).into())?);
        }
        Ok(Target {
            gaps,
            namespace: Some(namespace.to_owned()),
            ..Target::kustomization(files, Arc::new(root), &cause)
        })
    }

    fn release_name(&self) -> String {
        let (spec, own) = (&self.applier.spec, &self.applier.name);
        let by_default = || spec.text("targetNamespace").map_or_else(|| own.clone(), |it| format!("{it}-{own}"));
        let name = spec.text("releaseName").map_or_else(by_default, str::to_owned);
        if name.len() <= MAX_NAME_BYTES {
            return name;
        }
        format!("{}-{}", &name[..name.floor_char_boundary(40)], &hex::encode(Sha256::digest(&name))[..12])
    }

    /// With the files of values that go with it.
    fn chart(&self, cause: &Place) -> Result<(ChartSource, Vec<Values>), Stop> {
        let spec = &self.applier.spec.tree;
        let unknown = |source: &Value| {
            Stop::Unchecked(
                cause.says(format!("this chart is from {}, which is not among the files", describe(source))),
            )
        };
        let spec_of =
            |source: &Value| self.get(source).map(|mut it| it.tree["spec"].take()).ok_or_else(|| unknown(source));
        let chart = match spec["chartRef"]["kind"].text() {
            None => spec["chart"]["spec"].clone(),
            Some("HelmChart") => spec_of(&spec["chartRef"])?,
            Some("OCIRepository") => {
                let source = spec_of(&spec["chartRef"])?;
                let (repository, name) = source["url"].text().and_then(|url| url.rsplit_once('/')).unwrap_or_default();
                let version = source["ref"]["semver"].text().or(source["ref"]["tag"].text());
                return Ok((ChartSource::Remote(Remote::new(repository, name, version)), Vec::new()));
            }
            Some(_) => json!({"chart": ".", "sourceRef": spec["chartRef"]}),
        };
        let (name, source) = (chart["chart"].text().unwrap_or_default(), &chart["sourceRef"]);
        if source["kind"] == "HelmRepository" {
            let remote = Remote::new(spec_of(source)?["url"].text().unwrap_or_default(), name, chart["version"].text());
            return Ok((ChartSource::Remote(remote), Vec::new()));
        }
        let (top, folder) = self.find(source, name, cause)?;
        let is_wanted = |name: &&str| chart["ignoreMissingValuesFiles"] != true || top.join(name).exists();
        let names = chart["valuesFiles"].items().iter().filter_map(Loose::text).filter(is_wanted);
        let values = names.map(|name| Values::file(self.files, &top, name.trim_start_matches('/'), cause));
        Ok((ChartSource::Local(folder), values.collect::<Result<_, _>>()?))
    }
}
