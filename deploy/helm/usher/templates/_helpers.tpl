{{- define "usher.selector" -}}
app.kubernetes.io/name: usher
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "usher.labels" -}}
{{ include "usher.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of a namespaced object. Takes a list of the root context and the name. */}}
{{- define "usher.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ last . | quote }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels:
    {{- include "usher.labels" $root | nindent 4 }}
{{- end }}

{{/*
`helm upgrade --reuse-values` takes the old chart's defaults in place of values.yaml, so a value that
a release adds may be absent, and the templates repeat its default. This is for those that are true.
*/}}
{{- define "usher.unlessFalse" -}}
{{- if ne (toString .) "false" }}true{{ end }}
{{- end }}

{{/* The Pods' ports, as YAML. */}}
{{- define "usher.ports" -}}
{{- $given := .Values.ports | default dict -}}
{{- $webhook := $given.webhook | default (empty .Values.hostNetwork | ternary 10250 9443) | int -}}
{{- $probes := $given.probes | default 8081 | int -}}
{{- if eq $webhook $probes }}{{ fail "ports.webhook and ports.probes must differ" }}{{ end -}}
{{- range list $webhook $probes -}}
  {{- if and $.Values.hostNetwork (has . (list 10248 10249 10250 10255 10256)) -}}
    {{- fail (printf "under hostNetwork, port %d belongs to the kubelet or kube-proxy; set another in ports" .) -}}
  {{- end -}}
{{- end -}}
{{- toYaml (dict "webhook" $webhook "probes" $probes) -}}
{{- end }}

{{/* The text of the policies file, which is empty if there is none. */}}
{{- define "usher.policies" -}}
{{- if .Values.policiesFile }}{{ .Values.policiesFile }}{{ else if .Values.policies }}{{ toYaml .Values.policies }}{{ end }}
{{- end }}

{{/* The resource of {apiVersion, kind}, by the English rules that CRD generators follow. */}}
{{- define "usher.plural" -}}
{{- $word := lower .kind -}}
{{- if .resource }}{{ .resource }}
{{- else if regexMatch "[^aeiou]y$" $word }}{{ trimSuffix "y" $word }}ies
{{- else if regexMatch "(ss|us|is|as|ns|x|z|ch|sh)$" $word }}{{ $word }}es
{{- else }}{{ trimSuffix "s" $word }}s
{{- end }}
{{- end }}

{{/*
The entries of the file's documents and the members of their groups, as a JSON list. A manifest's spec
stands for an entry, which is right for a ClusterPolicy and for Kubewarden's, and harmless for the rest.
*/}}
{{- define "usher.entries" -}}
{{- $entries := list -}}
{{- range $text := regexSplit "(?m)^---(\\s|$)" (include "usher.policies" .) -1 -}}
  {{- $document := fromYaml $text -}}
  {{- if kindIs "string" $document.apiVersion }}{{ $document = dict "spec" ($document.spec | default dict) }}{{ end -}}
  {{- range $entry := $document -}}
    {{- if not (kindIs "map" $entry) }}{{ fail "the policies must be a map from id to entry" }}{{ end -}}
    {{- $entries = concat $entries (list $entry) (values ($entry.policies | default dict)) -}}
  {{- end -}}
{{- end -}}
{{- toJson $entries -}}
{{- end }}

{{/* The API group of {apiVersion, kind}. */}}
{{- define "usher.group" -}}
{{- regexReplaceAll "/?[^/]*$" .apiVersion "" -}}
{{- end }}

{{/*
The frozen kinds that can be scaled, as YAML: a map from API group to resources. The review of a Scale
lacks its parent, which usher then fetches. Of Kubernetes' own kinds only four have that subresource.
*/}}
{{- define "usher.scaled" -}}
{{- $scaled := dict -}}
{{- $scalable := list "apps/Deployment" "apps/ReplicaSet" "apps/StatefulSet" "/ReplicationController" -}}
{{- range $entry := include "usher.entries" . | fromJsonArray -}}
  {{- if eq ($entry.module | default "") "builtin:template-immutability" -}}
    {{- range ($entry.settings | default dict).kinds -}}
      {{- $group := include "usher.group" . -}}
      {{- $isCustom := and (contains "." $group) (not (hasSuffix ".k8s.io" $group)) -}}
      {{- if or $isCustom (has (printf "%s/%s" $group .kind) $scalable) -}}
        {{- $_ := set $scaled $group (append (get $scaled $group | default list) (include "usher.plural" .)) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toYaml $scaled -}}
{{- end }}

{{/* The kinds that these settings make builtin:references read, beside those in reads.yaml, as a JSON list. */}}
{{- define "usher.referenced" -}}
{{- $kinds := list -}}
{{- $findsUsers := has .inUse (list "warn" "deny") -}}
{{- if .readSecrets }}{{ $kinds = append $kinds (dict "apiVersion" "v1" "kind" "Secret") }}{{ end -}}
{{- range .providers }}{{ $kinds = append $kinds .from }}{{ end -}}
{{- range .references -}}
  {{- if not (and (eq .to.apiVersion "v1") (eq .to.kind "Secret")) }}{{ $kinds = append $kinds .to }}{{ end -}}
  {{- if $findsUsers }}{{ $kinds = append $kinds .from }}{{ end -}}
{{- end -}}
{{- if $findsUsers -}}
  {{- $users := dict "v1" "Pod PodTemplate ReplicationController" "apps/v1" "DaemonSet ReplicaSet" "batch/v1" "CronJob Job"
    "networking.k8s.io/v1" "Ingress" "rbac.authorization.k8s.io/v1" "ClusterRoleBinding RoleBinding" -}}
  {{- range $version, $names := $users -}}
    {{- range splitList " " $names }}{{ $kinds = append $kinds (dict "apiVersion" $version "kind" .) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- toJson $kinds -}}
{{- end }}

{{/* What the policies read, as YAML: a map from API group to resources. */}}
{{- define "usher.reads" -}}
{{- $builtins := .Values.rbac.builtins -}}
{{- $kinds := list -}}
{{- range $one := include "usher.entries" . | fromJsonArray -}}
  {{- $module := $one.module | default "" -}}
  {{- $settings := $one.settings | default dict -}}
  {{- if hasPrefix "builtin:" $module }}{{ $builtins = append $builtins (trimPrefix "builtin:" $module) }}{{ end -}}
  {{- if eq $module "builtin:unique-fields" }}{{ $kinds = concat $kinds ($settings.kinds | default list) }}{{ end -}}
  {{- if eq $module "builtin:cel" }}{{ range $settings.keys }}{{ $kinds = concat $kinds (.kinds | default list) }}{{ end }}{{ end -}}
  {{- if eq $module "builtin:config-resolution" }}{{ $kinds = concat $kinds ($settings.configKinds | default list) }}{{ end -}}
  {{- if eq $module "builtin:references" }}{{ $kinds = concat $kinds (include "usher.referenced" $settings | fromJsonArray) }}{{ end -}}
  {{- $kinds = concat $kinds ($one.contextAwareResources | default list) -}}
  {{- with $one.paramKind }}{{ $kinds = append $kinds . }}{{ end -}}
{{- end -}}
{{- $reads := dict -}}
{{- $table := .Files.Get "reads.yaml" | fromYaml -}}
{{- range $name := $builtins -}}
  {{- if not (hasKey $table $name) }}{{ fail (printf "there is no built-in %s" $name) }}{{ end -}}
  {{- range $group, $resources := get $table $name -}}
    {{- $_ := set $reads $group (concat (get $reads $group | default list) $resources) -}}
  {{- end -}}
{{- end -}}
{{- range $kinds -}}
  {{- $group := include "usher.group" . -}}
  {{- $_ := set $reads $group (append (get $reads $group | default list) (include "usher.plural" .)) -}}
{{- end -}}
{{- toYaml $reads -}}
{{- end }}
