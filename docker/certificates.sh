#!/bin/sh
# certificates.sh FOLDER [OWNER]: a private authority and one certificate that the service, the scheduler and
# the workers share. The authority's key is thrown away, so that nobody can issue another.
set -eu
umask 077
mkdir -p "$1"
cd "$1"
[ -f member.pem ] && exit 0
key="-newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 3650"
openssl req -x509 $key -subj "/CN=Soilscape cluster" -addext keyUsage=critical,keyCertSign -keyout ca.key -out ca.pem
openssl req -x509 $key -subj "/CN=member" -addext basicConstraints=critical,CA:FALSE \
    -CA ca.pem -CAkey ca.key -keyout member.key -out member.pem
rm ca.key
chown "${2:-$(id -u)}" . ca.pem member.pem member.key
