#!/bin/sh
# usage: install-broker.sh
# Installs what is missing of Debian's RabbitMQ server and the tools that its tests use. The system's own node is
# started neither now nor at the next boot.
set -eu

policy=/usr/sbin/policy-rc.d
saved_policy=$policy.before-creel

missing=
[ -n "${RABBITMQ_SBIN-}" ] || [ -x /usr/lib/rabbitmq/bin/rabbitmq-server ] || missing=rabbitmq-server
command -v amqp-publish >/dev/null || missing="$missing amqp-tools"
command -v openssl >/dev/null || missing="$missing openssl"
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "install-broker.sh: install these Debian packages, or your system's equivalents: $missing" >&2
    exit 1
fi
[ "$(id -u)" = 0 ] || exec sudo env RABBITMQ_SBIN="${RABBITMQ_SBIN-}" sh "$0"

# A package starts its service unless the policy script exits with 101. See invoke-rc.d(8).
is_forbidden() {
    status=0
    [ ! -x $policy ] || $policy "$1" start >/dev/null 2>&1 || status=$?
    [ $status = 101 ]
}

restore_policy() {
    rm -f $policy
    if [ -e $saved_policy ] || [ -L $saved_policy ]; then mv $saved_policy $policy; fi
}

if ! is_forbidden rabbitmq-server || ! is_forbidden epmd.socket; then
    if [ -e $policy ] || [ -L $policy ]; then mv $policy $saved_policy; fi
    trap restore_policy EXIT
    trap 'exit 1' HUP INT TERM
    printf '#!/bin/sh\nexit 101\n' >$policy
    chmod 755 $policy
fi

# Only services that this script brings are disabled.
new_units=
command -v epmd >/dev/null || new_units='epmd.socket epmd.service'

echo "install-broker.sh: installing $missing"
# One unreachable repository fails the update, yet the others may have all that is needed.
apt-get -qq update || true
# shellcheck disable=SC2086 # a list of packages
DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends $missing >/dev/null

case $missing in
rabbitmq-server*)
    update-rc.d rabbitmq-server disable
    # shellcheck disable=SC2086 # a list of units
    if command -v systemctl >/dev/null; then systemctl --quiet disable rabbitmq-server.service $new_units; fi
    ;;
esac
