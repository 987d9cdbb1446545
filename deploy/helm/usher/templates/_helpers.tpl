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

{{/* What the policies read, as YAML: a map from API group to resources. */}}
{{- define "usher.reads" -}}
{{- $builtins := .Values.rbac.builtins -}}
{{- $kinds := list -}}
{{- range $entry := include "usher.policies" . | fromYaml -}}
  {{- if not (kindIs "map" $entry) }}{{ fail "the policies must be a map from id to entry" }}{{ end -}}
  {{- range $one := prepend (values ($entry.policies | default dict)) $entry -}}
    {{- $module := $one.module | default "" -}}
    {{- $settings := $one.settings | default dict -}}
    {{- if hasPrefix "builtin:" $module }}{{ $builtins = append $builtins (trimPrefix "builtin:" $module) }}{{ end -}}
    {{- if eq $module "builtin:unique-fields" }}{{ $kinds = concat $kinds ($settings.kinds | default list) }}{{ end -}}
    {{- if eq $module "builtin:config-resolution" }}{{ $kinds = concat $kinds ($settings.configKinds | default list) }}{{ end -}}
    {{- $kinds = concat $kinds ($one.contextAwareResources | default list) -}}
  {{- end -}}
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
  {{- $group := regexReplaceAll "/?[^/]*$" .apiVersion "" -}}
  {{- $_ := set $reads $group (append (get $reads $group | default list) (include "usher.plural" .)) -}}
{{- end -}}
{{- toYaml $reads -}}
{{- end }}
