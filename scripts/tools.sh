# shellcheck shell=bash
# Finds the programs that the build and the tests need, and installs missing
# ones from conda-forge into .tools. Source it from the repository's root.

tools=$PWD/.tools
guest_target=wasm32-unknown-unknown
conda_rust=1.96.0
kubernetes=1.34.3
python_packages=(componentize-py==0.25.1 ruff==0.17.8 mypy==2.5.0 "check-jsonschema==0.*" "pre-commit==4.*")

have() { command -v "$1" >/dev/null 2>&1; }

die() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# conda_install NAME PACKAGE...: makes .tools/NAME hold these packages.
conda_install() {
  local prefix=$tools/$1 installer
  shift
  # The stamp is written last, so an install that was cut short starts again.
  [[ $(cat "$prefix/.packages" 2>/dev/null) == "$*" ]] && return
  for installer in micromamba mamba conda; do
    have "$installer" || continue
    echo "Installing $* from conda-forge into $prefix" >&2
    rm -rf "$prefix"
    "$installer" create --yes --quiet --prefix "$prefix" --override-channels -c conda-forge "$@" >&2 || return
    echo "$*" >"$prefix/.packages"
    return
  done
  echo "Cannot install $*: none of micromamba, mamba and conda is on PATH." >&2
  return 1
}

install_conda_rust() {
  conda_install rust "rust=$conda_rust" "rust-std-$guest_target=$conda_rust"
}

oldest_rust() { sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml; }

has_recent_rust() {
  local minor oldest
  have cargo || return
  minor=$(rustc --version 2>/dev/null | cut -d . -f 2)
  oldest=$(oldest_rust | cut -d . -f 2)
  ((${minor:-0} >= oldest))
}

has_guest_target() {
  [[ -d $(rustc --print target-libdir --target "$guest_target" 2>/dev/null) ]]
}

# Leaves a recent cargo on PATH, and a way to compile policies to WebAssembly.
set_up_rust() {
  # A shell that was open before rustup was installed does not have it on PATH.
  have cargo || export PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin
  if ! has_recent_rust; then
    install_conda_rust || die "Usher needs Rust $(oldest_rust) or later: install it with rustup."
    export PATH=$tools/rust/bin:$PATH
    have cc || use_conda_compiler
  fi
  if [[ -n ${USHER_GUEST_CARGO:-} ]] || has_guest_target; then
    return
  fi
  # Once rustup has failed here, do not wait for it again on every build.
  if [[ ! -e $tools/rust/.packages ]] && have rustup; then
    rustup target add "$guest_target" >&2 && has_guest_target && return
  fi
  install_conda_rust || die "Policies need the $guest_target target: run 'rustup target add $guest_target'."
  export USHER_GUEST_CARGO=$tools/rust/bin/cargo
}

# conda-forge's Rust comes with a C compiler, but only under a prefixed name.
use_conda_compiler() {
  local tool path
  for tool in cc ar; do
    for path in "$tools"/rust/bin/*-conda-*-gnu-"$tool"; do
      [[ -x $path ]] || die "Usher needs a C compiler: install gcc or clang."
      ln -sf "$path" "$tools/rust/bin/$tool"
    done
  done
}

install_kubernetes() {
  conda_install kubernetes "kubernetes-server=$kubernetes" "kubernetes-client=$kubernetes" \
    etcd=3.4.16 kubernetes-helm=4
}

# Makes the control plane's programs findable where tests/kit looks for them.
set_up_kubernetes() {
  local program
  for program in etcd kube-apiserver kube-controller-manager kubectl helm; do
    if [[ -n ${KUBEBUILDER_ASSETS:-} && -x $KUBEBUILDER_ASSETS/$program ]] || have "$program"; then
      continue
    fi
    install_kubernetes
    return
  done
}

# Makes cosign and docker-registry findable. Only Debian packages the registry, and that takes root.
set_up_distribution() {
  if [[ ! -x ${KUBEBUILDER_ASSETS:-}/cosign ]] && ! have cosign; then
    conda_install cosign cosign=3.0.4 || return
    export PATH=$PATH:$tools/cosign/bin
  fi
  have docker-registry && return
  if ((EUID != 0)) || ! have apt-get; then
    return 1
  fi
  # Unpacked and not installed, since the package would start a registry that is open to the network.
  local folder=$tools/registry
  if [[ ! -x $folder/usr/bin/docker-registry ]]; then
    mkdir -p "$folder"
    (cd "$folder" && apt-get update -qq && apt-get download -qq docker-registry &&
      dpkg-deb --extract docker-registry_*.deb .) >&2 || return
  fi
  export PATH=$PATH:$folder/usr/bin
}

# Makes OPA findable: the oracle for Rego, and the benchmark's peer.
set_up_opa() {
  have opa && return
  conda_install opa opa=1.17 || return
  export PATH=$PATH:$tools/opa/bin
}

# Makes Kyverno's CLI findable: the oracle for its policies.
set_up_kyverno() {
  conda_install kyverno kyverno-cli=1.17.1 || return
  export PATH=$tools/kyverno/bin:$PATH
}

# Makes Kustomize findable, for the tests of source trees.
set_up_kustomize() {
  have kustomize && return
  conda_install kustomize kustomize=5.8 || return
  export PATH=$PATH:$tools/kustomize/bin
}

set_up_linters() {
  set_up_opa || die "Linting needs opa."
  if ! cargo fmt --version >/dev/null 2>&1 || ! cargo clippy --version >/dev/null 2>&1; then
    rustup component add rustfmt clippy >&2 || die "Linting needs rustfmt and clippy."
  fi
  if ! have shellcheck; then
    conda_install shellcheck shellcheck || die "Linting needs shellcheck."
    export PATH=$PATH:$tools/shellcheck/bin
  fi
  if ! have actionlint; then
    conda_install actionlint actionlint=1.7 || die "Linting needs actionlint."
    export PATH=$PATH:$tools/actionlint/bin
  fi
}

# Puts componentize-py and the linters that are written in Python on PATH, from PyPI by way of .tools/python.
set_up_python() {
  local prefix=$tools/python python=python3
  if [[ $(cat "$prefix/.packages" 2>/dev/null) != "${python_packages[*]}" ]]; then
    if ! python3 -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      conda_install cpython python=3.13 || die "This needs Python 3.11 or later, with venv."
      python=$tools/cpython/bin/python3
    fi
    echo "Installing ${python_packages[*]} from PyPI into $prefix" >&2
    "$python" -m venv --clear "$prefix"
    "$prefix/bin/pip" install --quiet --disable-pip-version-check "${python_packages[@]}" >&2
    echo "${python_packages[*]}" >"$prefix/.packages"
  fi
  export PATH=$prefix/bin:$PATH
}
