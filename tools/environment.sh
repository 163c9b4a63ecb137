# shellcheck shell=bash
# Functions that keep virtual environments under .env/. They expect to run at the checkout's top.

fail() {
  echo "ssp: $*" >&2
  exit 1
}

fail_with_log() {
  tail -n 30 "$2" >&2
  fail "$1 failed; the whole log is $2"
}

# enter NAME PYTHON [VENV OPTION...]: activate .env/NAME, making it first if need be.
enter() {
  export VIRTUAL_ENV="$PWD/.env/$1"
  # A virtual environment does not survive a move, so it remembers where it was made.
  if [[ "$(cat "$VIRTUAL_ENV/made-at" 2>/dev/null)" != "$VIRTUAL_ENV" ]]; then
    "$2" -m venv --clear "${@:3}" "$VIRTUAL_ENV" ||
      fail "cannot make a virtual environment; on Ubuntu, install python3-venv"
    touch .env/COLCON_IGNORE
    echo "$VIRTUAL_ENV" >"$VIRTUAL_ENV/made-at"
  fi
  export PATH="$VIRTUAL_ENV/bin:$PATH"
  # uv installs no bytecode. Unless Python may save it, every node takes seconds longer to start.
  unset PYTHONDONTWRITEBYTECODE
}

# provide NAME...: install the package's dependencies and each tools/requirements-NAME.txt.
provide() {
  local wanted marker name
  wanted=$(
    python -c 'import configparser as c; p = c.ConfigParser(); p.read("setup.cfg")
print(p["options"]["install_requires"])'
    for name; do cat "tools/requirements-$name.txt"; done
    echo "${KEEP_VERSIONS:-}"
  )
  marker="$VIRTUAL_ENV/requirements-$(cksum <<<"$wanted" | cut -d' ' -f1).txt"
  [[ -f "$marker" ]] && return
  echo "Installing into ${VIRTUAL_ENV#"$PWD"/}: $*" >&2
  echo "$wanted" >"$marker.part"
  { install_with_uv "$marker.part" || python -m pip install --requirement "$marker.part"; } \
    >"$VIRTUAL_ENV/install.log" 2>&1 || fail_with_log "the installation" "$VIRTUAL_ENV/install.log"
  mv "$marker.part" "$marker"
}

# uv downloads in parallel, which saves over a minute. Only pip sees the system's packages.
install_with_uv() {
  grep -q 'include-system-site-packages = false' "$VIRTUAL_ENV/pyvenv.cfg" &&
    python -m pip install uv==0.14.0 &&
    python -m uv pip install --system-certs --requirement "$1"
}

# Hide a sourced ROS 2, which was built for another Python.
leave_ros() {
  unset AMENT_PREFIX_PATH CMAKE_PREFIX_PATH COLCON_PREFIX_PATH LD_LIBRARY_PATH PYTHONPATH
  unset RMW_IMPLEMENTATION ROS_DISTRO _ROS_WHEELS_BOOTSTRAP_COMPLETE
}
