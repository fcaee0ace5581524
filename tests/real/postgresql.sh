#!/bin/sh
# Makes a database, and runs pgbench and a parallel query in it. The server listens only on a socket
# in its own folder.
set -eu
# PostgreSQL refuses root, so root becomes another user in a namespace of its own.
[ "$(id -u)" -ne 0 ] || exec unshare --map-user=1 --map-group=1 sh "$0"

export PGDATA="$PWD/data" PGHOST="$PWD" PGDATABASE=postgres
initdb --no-sync --auth=trust >/dev/null
pg_ctl -s -l log -o "-c listen_addresses= -k $PWD -c fsync=off" start
trap 'pg_ctl -s stop' EXIT
pgbench -q -i 2>/dev/null
pgbench -c 4 -t 200 | grep 'actually processed'
psql -qAt -c 'set min_parallel_table_scan_size = 0; set parallel_setup_cost = 0' \
  -c 'select count(*), sum(aid), sum(abalance) = (select sum(delta) from pgbench_history) from pgbench_accounts'
