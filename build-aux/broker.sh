#!/bin/sh
# usage: broker.sh run NODES COMMAND...    start a throwaway RabbitMQ, run the command, and stop it
#        broker.sh start FOLDER NODES      leave it running; `. FOLDER/environment` sets what `run` would
#        broker.sh stop FOLDER
#        broker.sh kill|boot FOLDER NODE   kill -9 one node, or start it again. Nodes count from 1
#        broker.sh eval FOLDER NODE ERLANG evaluate expressions in the node, as `rabbitmqctl eval` would
#
# Everything listens on loopback only, and lives in FOLDER. More than one node makes a cluster. RABBITMQ_SBIN
# names the folder of another server's scripts, and BROKER_MAX_MESSAGE its limit on a message, in bytes.
set -eu

sbin=${RABBITMQ_SBIN:-/usr/lib/rabbitmq/bin}
script=$(cd "$(dirname "$0")" && pwd)/broker.sh

fail() {
    echo "broker.sh: $*" >&2
    exit 1
}

# A broker has a block of ten ports, below those that the kernel hands out: one for epmd, which is Erlang's name
# server, and three each for AMQP, TLS and the nodes' talk among themselves.
amqp_port() { echo $((base + $1)); }
tls_port() { echo $((base + 3 + $1)); }

# is_listening PORT
is_listening() {
    grep -qs "$(printf ':%04X 0*:0000 0A' "$1")" /proc/net/tcp /proc/net/tcp6
}

is_block_free() {
    for port in $(seq "$base" $((base + 9))); do
        if is_listening "$port"; then return 1; fi
    done
}

# is_running PID: a zombie has let go of its ports and files, so it does not count.
is_running() {
    grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$1/status"
}

# await_port PORT PID: fails if the process ends first, or after five minutes.
await_port() {
    for _ in $(seq 3000); do
        is_running "$2" || return 1
        if is_listening "$1"; then return; fi
        sleep 0.1
    done
    return 1
}

# end_process PID_FILE
end_process() {
    [ -f "$1" ] || return 0
    pid=$(cat "$1")
    rm "$1"
    # The number may have passed to another process, whose HOME would not be our folder.
    if grep -qsxzF "HOME=$folder" "/proc/$pid/environ"; then
        kill -KILL "$pid"
        while is_running "$pid"; do sleep 0.1; done
    fi
}

start_epmd() {
    for attempt in $(seq 20); do
        base=$((20000 + ($$ + 37 * attempt) % 1200 * 10))
        is_block_free || continue
        HOME=$folder ERL_EPMD_ADDRESS=127.0.0.1 epmd -port $base </dev/null >"$folder/epmd.log" 2>&1 &
        echo $! >"$folder/epmd.pid"
        if await_port $base $!; then
            echo $base >"$folder/base"
            return
        fi
    done
    fail "found no free ports"
}

# certify NAME SUBJECT OPTION...: makes NAME.key and NAME.pem.
certify() {
    name=$folder/$1
    subject=$2
    shift 2
    openssl req -x509 -days 30 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj "/CN=$subject" \
        -keyout "$name.key" -out "$name.pem" "$@" 2>"$folder/openssl.log" || fail "$(cat "$folder/openssl.log")"
}

# certify_host NAME HOST CA
certify_host() {
    certify "$1" "$2" -CA "$folder/$3.pem" -CAkey "$folder/$3.key" -addext basicConstraints=CA:false \
        -addext "subjectAltName=DNS:$2"
}

make_certificates() {
    certify ca 'The CA that the broker trusts'
    certify other-ca 'Another CA'
    certify_host server localhost ca
    certify_host client client.invalid ca
    certify_host stranger stranger.invalid other-ca
}

# configure NODE
configure() {
    mkdir "$folder/$1"
    cat >"$folder/$1/rabbitmq.conf" <<END
listeners.tcp.1 = 127.0.0.1:$(amqp_port "$1")
listeners.ssl.1 = 127.0.0.1:$(tls_port "$1")
ssl_options.cacertfile = $folder/ca.pem
ssl_options.certfile = $folder/server.pem
ssl_options.keyfile = $folder/server.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = false
max_message_size = ${BROKER_MAX_MESSAGE:-4194304}
cluster_formation.peer_discovery_backend = classic_config
END
    for peer in $(seq "$nodes"); do
        echo "cluster_formation.classic_config.nodes.$peer = creel$peer@localhost"
    done >>"$folder/$1/rabbitmq.conf"
}

# boot NODE: RABBITMQ_ALLOW_INPUT makes the script become the server, so that $! is the server's own id.
# It gets a session of its own, because Check kills the process group of a test that has restarted it.
boot() (
    # Erlang's busy waiting is turned off, as it would take the CPUs from the programs under test.
    export HOME="$folder" ERL_EPMD_ADDRESS=127.0.0.1 ERL_EPMD_PORT="$base" ERL_CRASH_DUMP_SECONDS=0 LC_ALL=C.UTF-8 \
        ERL_FLAGS='-kernel inet_dist_use_interface {127,0,0,1} +S 2:2 +sbwt none +sbwtdcpu none +sbwtdio none' \
        RABBITMQ_NODENAME="creel$1@localhost" RABBITMQ_DIST_PORT=$((base + 6 + $1)) \
        RABBITMQ_CONF_ENV_FILE=/dev/null RABBITMQ_CONFIG_FILE="$folder/$1/rabbitmq.conf" \
        RABBITMQ_ADVANCED_CONFIG_FILE="$folder/$1/advanced.config" RABBITMQ_MNESIA_BASE="$folder/$1/data" \
        RABBITMQ_LOG_BASE="$folder/$1" RABBITMQ_ENABLED_PLUGINS_FILE="$folder/plugins"
    cd "$folder"
    RABBITMQ_ALLOW_INPUT=yes setsid "$sbin/rabbitmq-server" -noinput </dev/null >>"$1/output" 2>&1 &
    echo $! >"$1/pid"
    if ! await_port "$(amqp_port "$1")" $! || ! await_port "$(tls_port "$1")" $!; then
        fail "node $1 did not start: $(tail -n 30 "$1/output")"
    fi
)

start() {
    case $nodes in 1 | 2 | 3) ;; *) fail "there can be 1, 2 or 3 nodes" ;; esac
    [ -x "$sbin/rabbitmq-server" ] || fail "there is no $sbin/rabbitmq-server: run build-aux/install-broker.sh"
    trap stop EXIT
    trap 'exit 1' HUP INT TERM
    echo '[].' >"$folder/plugins"
    make_certificates
    start_epmd
    urls=
    for node in $(seq "$nodes"); do
        configure "$node"
        boot "$node"
        urls="${urls:+$urls }amqp://guest:guest@127.0.0.1:$(amqp_port "$node")"
    done
    cat >"$folder/environment" <<END
export BROKER_URLS='$urls' BROKER_FOLDER='$folder' BROKER_SCRIPT='$script' RABBITMQ_SBIN='$sbin'
export BROKER_PORT=$(amqp_port 1) BROKER_TLS_PORT=$(tls_port 1) BROKER_MAX_MESSAGE=${BROKER_MAX_MESSAGE:-4194304}
END
}

stop() {
    [ -f "$folder/epmd.pid" ] || [ -f "$folder/plugins" ] || fail "$folder is not a broker's folder"
    for file in "$folder"/*/pid "$folder/epmd.pid"; do
        end_process "$file"
    done
    rm -rf "$folder"
}

[ $# -ge 2 ] || fail "see the top of $script for its usage"
action=$1
case $action in
run) folder=$(mktemp -d) ;;
start) mkdir -m 700 "$2" && folder=$(cd "$2" && pwd) ;;
*) folder=$(cd "$2" && pwd) && base=$(cat "$folder/base") ;;
esac || exit

case $action in
run)
    nodes=$2
    shift 2
    start
    # shellcheck source=/dev/null
    . "$folder/environment"
    "$@"
    ;;
start)
    nodes=${3-1}
    start
    trap - EXIT
    ;;
stop) stop ;;
kill) end_process "$folder/$3/pid" ;;
boot) boot "$3" ;;
eval)
    # This takes milliseconds, where rabbitmqctl takes seconds to start.
    result=$(echo "$4" | HOME=$folder erl_call -R -address "127.0.0.1:$((base + 6 + $3))" -e)
    case $result in '{ok, '*) ;; *) fail "$result" ;; esac
    ;;
*) fail "there is no action called $action" ;;
esac
