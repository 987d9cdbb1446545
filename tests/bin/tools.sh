# Sourced from the root of the checkout. Each function installs the programs that are not found yet,
# as far as this machine allows. A test whose program is still missing says so, and fails under CI.

tools=$PWD/target/tools
export PATH="${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS:}$PATH:$tools/conda/bin:$tools/python/bin"

# Takes PROGRAM:PACKAGE pairs, and fills `missing` with the packages of the programs that are not found.
find_missing() {
  missing=()
  local pair
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
  done
  ((${#missing[@]} > 0))
}

cannot_install() { echo "*** cannot install ${missing[*]}: $1 ***" >&2; }

from_debian() {
  find_missing "$@" || return 0
  if [[ $EUID != 0 ]] || ! command -v apt-get >/dev/null; then
    cannot_install "that takes apt-get, as root"
  elif ! { apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null; }; then
    cannot_install "apt-get failed"
  fi
}

from_conda_forge() {
  find_missing "$@" || return 0
  local manager action=create
  manager=$(command -v micromamba || command -v mamba || command -v conda) || {
    cannot_install "that takes micromamba, mamba or conda"
    return 0
  }
  [[ -d $tools/conda ]] && action=install
  "$manager" $action --yes --quiet --prefix "$tools/conda" --channel conda-forge "${missing[@]}" || cannot_install "$manager failed"
}

from_pypi() {
  find_missing "$@" || return 0
  { python3 -m venv "$tools/python" && "$tools/python/bin/pip" install --quiet "${missing[@]}"; } || cannot_install "pip failed"
}

add_wasm_targets() {
  if command -v rustup >/dev/null; then rustup target add wasm32-unknown-unknown wasm32-wasip1 wasm32-wasip2; fi
}

install_control_plane() {
  from_conda_forge etcd:etcd kube-apiserver:kubernetes-server=1.34 kubectl:kubernetes-client=1.34
  from_debian openssl:openssl curl:curl ps:procps git:git
}

install_test_tools() {
  install_control_plane
  from_conda_forge helm:kubernetes-helm kustomize:kustomize cosign:cosign=3 oras:oras
  from_debian docker-registry:docker-registry chromium:chromium xmllint:libxml2-utils
  from_pypi componentize-py:componentize-py==0.25.1 jsonschema:jsonschema==4.26.0
}
