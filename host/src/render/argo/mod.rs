//! What an Argo CD Application applies.

mod generators;

pub use generators::application_set;

use super::applier::{Applier, Plan};
use super::files::Files;
use super::folder::{Listing, glob};
use super::helm::{ChartSource, Release, Remote, Values};
use super::kustomize;
use super::output::Stop;
use super::place::{Place, Written};
use super::target::Target;
use super::tree::Loose;
use crate::input::CHART_FILE;
use serde_json::{Map, Value, json};
use std::path::{Path, PathBuf};

pub fn application(files: &Files, applier: &Applier, name: &str, spec: &Written) -> Plan {
    let mut sources: Vec<Written> = spec.items("sources").collect();
    if sources.is_empty() {
        sources.extend(
            [spec.get("source"), spec.get("sourceHydrator").get("drySource")]
                .into_iter()
                .find(|it| it.tree.is_object()),
        );
    }
    let destination = &spec.tree["destination"];
    let application =
        Application { files, applier, name, namespace: destination["namespace"].text(), sources: &sources };
    let mut plan = Plan::default();
    // A source with only a `ref` lends its files to the others.
    for source in sources
        .iter()
        .filter(|it| ["path", "chart"].iter().any(|key| it.text(key).is_some()) || it.text("ref").is_none())
    {
        let target =
            application.target(source).map(|it| Target { namespace: application.namespace.map(From::from), ..it });
        plan.add(target, destination["name"].text().or(destination["server"].text()));
    }
    plan
}

struct Application<'a> {
    files: &'a Files<'a>,
    applier: &'a Applier,
    name: &'a str,
    namespace: Option<&'a str>,
    sources: &'a [Written],
}

impl Application<'_> {
    fn target(&self, source: &Written) -> Result<Target, Stop> {
        if let (Some(chart), Some(url)) = (source.text("chart"), source.text("repoURL")) {
            let url = if url.contains("://") { url.to_owned() } else { format!("oci://{url}") };
            let remote = Remote::new(&url, chart, source.text("targetRevision"));
            return self.release(source, ChartSource::Remote(remote), None, &source.place.at("chart"));
        }
        let cause = source.place.at("path");
        let (top, folder) = self.find(source, source.text("path").unwrap_or("."), &cause)?;
        if !source.tree["plugin"].is_null() {
            return Err(Stop::Unchecked(cause.says("Argo CD renders this with a plugin, and usher runs none")));
        }
        let is_kustomization = kustomize::file_in(&folder).is_some();
        if folder.join(CHART_FILE).is_file() && (!is_kustomization || source.tree["helm"].is_object()) {
            return self.release(source, ChartSource::Local(folder.clone()), Some((&top, &folder)), &cause);
        }
        let directory = source.get("directory");
        let [include, exclude] = ["include", "exclude"].map(|key| directory.text(key).and_then(glob));
        let listing = Listing::Argo { recurses: directory.is_on("recurse"), include, exclude };
        let edits = is_kustomization.then(|| edits(source.get("kustomize")));
        Ok(Target::folder(self.files, &folder, &listing, edits, &cause)?)
    }

    fn find(&self, source: &Written, path: &str, place: &Place) -> Result<(PathBuf, PathBuf), Stop> {
        let url = source.text("repoURL").unwrap_or_default();
        self.applier.find(self.files, url, self.applier.sameness(self.files, url), path, place)
    }

    /// `local` is the top of the repository and the chart's folder.
    fn release(
        &self,
        source: &Written,
        chart: ChartSource,
        local: Option<(&Path, &Path)>,
        cause: &Place,
    ) -> Result<Target, Stop> {
        let helm = source.get("helm");
        let namespace = helm.text("namespace").or(self.namespace).unwrap_or(&self.files.options.namespace);
        let mut release = Release::new(chart, Some(helm.text("releaseName").unwrap_or(self.name)), namespace, cause);
        let mut gaps = Vec::new();
        for file in helm.items("valueFiles") {
            match self.values(&file, local) {
                Ok(values) => release.values.push(values),
                Err(Stop::Error(_)) if helm.is_on("ignoreMissingValueFiles") => {}
                Err(Stop::Unchecked(gap)) => gaps.push(gap),
                Err(error) => return Err(error),
            }
        }
        release.values.extend(Values::inline(helm.get("valuesObject")).or_else(|| Values::inline(helm.get("values"))));
        for parameter in helm.items("parameters") {
            let value = parameter.tree["value"].scalar().unwrap_or_default();
            let value = value.replace("$ARGOCD_APP_NAMESPACE", namespace).replace("$ARGOCD_APP_NAME", self.name);
            release.set(parameter.text("name").unwrap_or_default(), &value, parameter.is_on("forceString"));
        }
        gaps.extend(helm.items("fileParameters").map(|it| it.place.says("the chart was rendered without this file")));
        release.has_crds = !helm.is_on("skipCrds");
        release.assume_cluster(&helm);
        Ok(Target { gaps, ..Target::release(release, cause) })
    }

    fn values(&self, file: &Written, local: Option<(&Path, &Path)>) -> Result<Values, Stop> {
        let (name, place) = (file.tree.text().unwrap_or_default(), &file.place);
        let lent = name.strip_prefix('$').and_then(|rest| rest.split_once('/'));
        let lender =
            lent.and_then(|(key, path)| Some((self.sources.iter().find(|it| it.text("ref") == Some(key))?, path)));
        match (lender, local.filter(|_| !name.contains("://"))) {
            (Some((source, path)), _) => Ok(Values::read(self.files, &self.find(source, path, place)?.1)?),
            (None, Some((top, folder))) => {
                let path = name.strip_prefix('/').map_or_else(|| folder.join(name), |inner| top.join(inner));
                Ok(Values::file(self.files, top, &path.strip_prefix(top).unwrap_or(&path).to_string_lossy(), place)?)
            }
            (None, None) => {
                Err(Stop::Unchecked(place.says("these values are not in this repository, and were left out")))
            }
        }
    }
}

/// An Application's `kustomize` settings, in the form of a kustomization.
fn edits(settings: Written) -> Written {
    let tree = &settings.tree;
    let same = ["namePrefix", "nameSuffix", "namespace", "commonAnnotations", "patches", "components"];
    let mut edits: Map<String, Value> =
        same.iter().filter_map(|&key| Some((key.into(), tree.get(key)?.clone()))).collect();
    if let Some(pairs) = tree.get("commonLabels") {
        let selects = !settings.is_on("labelWithoutSelector");
        let labels = json!({"pairs": pairs, "includeSelectors": selects, "includeTemplates": settings.is_on("labelIncludeTemplates")});
        edits.insert("labels".into(), json!([labels]));
    }
    let replicas =
        |it: &Value| json!({"name": it["name"], "count": it["count"].scalar().and_then(|it| it.parse::<u32>().ok())});
    let replicas: Vec<Value> = tree["replicas"].items().iter().map(replicas).collect();
    let images = tree["images"].items().iter().filter_map(Loose::text).map(image).collect();
    let lists = [("replicas", replicas), ("images", images)].into_iter().filter(|(_, list)| !list.is_empty());
    edits.extend(lists.map(|(key, list)| (key.to_owned(), list.into())));
    Written { place: settings.place, tree: edits.into() }
}

/// `[OLD=]NAME[:TAG][@DIGEST]`, as `kustomize edit set image` takes it.
fn image(text: &str) -> Value {
    let (old, new) = text.split_once('=').map_or((None, text), |(old, new)| (Some(old), new));
    let (new, digest) = new.split_once('@').map_or((new, None), |(new, digest)| (new, Some(digest)));
    let (name, tag) =
        new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or((new, None), |(a, b)| (a, Some(b)));
    json!({"name": old.unwrap_or(name), "newName": old.map(|_| name), "newTag": tag, "digest": digest})
}
