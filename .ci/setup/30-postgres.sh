# shellcheck shell=bash
# A throwaway PostgreSQL cluster on loopback, for tests/sessions.

compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || apt_install postgresql
pg_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
# Not in $CI_DIR, which the server's user may be unable to reach.
pg_dir=$(mktemp -d /tmp/banister-postgres.XXXXXX)
pg_port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
pg_password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "$pg_password" >"$pg_dir/password"

# PostgreSQL refuses to run as root.
pg_run=(env -C "$pg_dir")
if [ "$(id -u)" = 0 ]; then
  chown -R postgres "$pg_dir"
  pg_run+=("$(PATH=$PATH:/usr/sbin:/sbin command -v runuser)" -u postgres --)
fi

"${pg_run[@]}" "$pg_bin/initdb" --pgdata data --username banister --pwfile password \
  --auth scram-sha-256 --encoding UTF8 --no-locale --no-sync >/dev/null
"${pg_run[@]}" "$pg_bin/pg_ctl" start --pgdata data --log log --silent --timeout 300 \
  --options "-c listen_addresses=127.0.0.1 -c port=$pg_port -c unix_socket_directories= -c fsync=off"
at_exit "${pg_run[*]} $pg_bin/pg_ctl stop --pgdata data --mode immediate --silent; rm -rf $pg_dir"

export BANISTER_TEST_POSTGRES="postgres://banister:$pg_password@127.0.0.1:$pg_port/postgres"
