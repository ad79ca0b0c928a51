#!/usr/bin/env bash
# Installs what this package's tests need, on Debian. Needs micromamba and npm.
# Usage: install.sh [NAME...], for the functions install_NAME below; all if none is named.
set -euo pipefail

# Under root the tests run Postgres as nobody, who cannot enter root's home.
if ((EUID == 0)); then tools=/var/cache/pgtags-compat; else tools="$HOME/.cache/pgtags-compat"; fi

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

debian() {
  dpkg --status "$@" &>/dev/null && return
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends --no-upgrade "$@"
}

conda_forge() {
  local name=$1
  shift
  [[ -e $tools/$name/installed ]] && return
  micromamba create --quiet --yes --prefix "$tools/$name" --override-channels --channel conda-forge "$@"
  touch "$tools/$name/installed"
}

postgres_major() { dpkg-query --show --showformat '${Version}' postgresql | cut -d+ -f1; }

install_postgres14() { conda_forge postgres14 postgresql=14; }

install_postgres18() { conda_forge postgres18 postgresql=18; }

install_dump() { debian postgresql; }

install_pgbouncer() { debian postgresql pgbouncer; }

install_repack() {
  debian postgresql
  debian "postgresql-$(postgres_major)-repack"
}

install_haproxy() { debian postgresql haproxy; }

install_release() { debian postgresql git; }

install_released() { install_release; }

install_completion() { debian zsh fish; }

install_compose() {
  debian postgresql
  conda_forge compose docker-compose
}

install_spark() {
  debian postgresql haproxy default-jdk-headless libpostgresql-jdbc-java
  conda_forge spark python=3.13 pyspark=4
}

# The upper bounds are those that conda-forge's recipe lacks.
# Superset's own database is slow to make, so each run copies this one, which has no users.
install_superset() {
  debian postgresql
  conda_forge superset superset=4.1 psycopg2 'flask-limiter<3.13' 'marshmallow<4' 'wtforms<3' 'setuptools<81'
  [[ -e $tools/superset/superset.db ]] && return
  local home=$tools/superset/home
  local superset=(env FLASK_APP=superset "SUPERSET_HOME=$home" SUPERSET_SECRET_KEY=nothing-is-encrypted-yet "$tools/superset/bin/superset")
  rm -rf "$home"
  "${superset[@]}" db upgrade
  "${superset[@]}" init
  mv "$home/superset.db" "$tools/superset"
}

install_drivers() {
  debian postgresql default-jdk-headless libpostgresql-jdbc-java odbc-postgresql
  conda_forge python python=3.13 psycopg asyncpg sqlalchemy pandas pyodbc
  npm install --silent --prefix "$tools/node" pg@8
}

# These are what the benchmark compares pgtags with.
install_peers() {
  debian postgresql
  debian pgbouncer "postgresql-plpython3-$(postgres_major)" "postgresql-$(postgres_major)-postgis-3" python3-fasttext osmium-tool
  conda_forge peers python=3.12 pytorch-cpu onnxruntime onnx fasttext
}

# The suite must match its server's version exactly, so both are unpacked here, and the
# machine's own Postgres and apt sources stay as they are.
install_regress() (
  debian postgresql gcc libc6-dev bzip2
  major=$(postgres_major)
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work"
  mkdir -p lists/partial
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' 'Component: main' |
    sort -u | sed 'p; s/^deb-src/deb/' >sources.list
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work" -o "APT::Sandbox::User=$(id -un)")
  "${apt[@]}" update
  "${apt[@]}" download "postgresql-$major" "postgresql-client-$major" "postgresql-server-dev-$major" libpq-dev
  "${apt[@]}" source --download-only "postgresql-$major=$(dpkg-deb --field "postgresql-${major}_"*.deb Version)"

  rm -rf "$tools/regress"
  mkdir -p "$tools/regress/suite"
  cd "$tools/regress"
  for package in "$work"/*.deb; do dpkg-deb --extract "$package" .; done
  ln -s "usr/lib/postgresql/$major" postgres
  tar --extract --file "$work"/*.orig.tar.bz2 --directory suite --strip-components 4 --wildcards '*/src/test/regress'
  gcc -O1 -shared -fPIC -D_GNU_SOURCE -I "usr/include/postgresql/$major/server" -o postgres/lib/regress.so suite/regress.c
)

mkdir -p "$tools"
mapfile -t known < <(compgen -A function install_ | cut -d_ -f2)
(($#)) || set -- "${known[@]}"
for name; do
  declare -F "install_$name" >/dev/null || { echo "install.sh: $name is none of: ${known[*]}" >&2; exit 2; }
  "install_$name"
done
