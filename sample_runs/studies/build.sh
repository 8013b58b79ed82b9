#!/bin/sh
# Builds the workloads from src/: one jar with class files and dex, and the JNI libraries.
# Needs a JDK, Debian's cross compilers, and in DX the dx of Debian 11's dalvik-exchange.
set -eu
cd -P "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
jdk=$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")

javac --release 8 -Xlint:-options -d "$work/jar" src/*.java
${DX:-dalvik-exchange} --dex --output="$work/classes.dex" "$work/jar"
mv "$work/classes.dex" "$work/jar"
sha256sum src/* >"$work/jar/SOURCES"
jar --create --no-manifest --date 2020-01-01T00:00:00Z --file workloads.jar -C "$work/jar" .

# FOLDER LIBC SQLITE COMPILER...: the libraries are linked against empty ones of the right names,
# so that no file of the guest's system is needed here.
libraries() {
    folder=native/$1 libc=$2 sqlite=$3
    shift 3
    mkdir -p "$folder"
    for pair in "kernels $libc" "database $sqlite"; do
        name=${pair% *}
        "$@" -shared -nostdlib -xc /dev/null -Wl,-soname,"${pair#* }" -o "$work/needed.so"
        "$@" -O2 -Wall -Werror -shared -fPIC -nostdlib -fno-stack-protector -ffp-contract=off \
            -I"$jdk/include" -I"$jdk/include/linux" "src/$name.c" -o "$folder/$name.jni" \
            -Wl,--hash-style=sysv,-z,max-page-size=4096,-z,norelro,-z,noexecstack \
            -Wl,--no-as-needed "$work/needed.so"
    done
}
libraries android-arm libc.so libsqlite.so arm-linux-gnueabihf-gcc -march=armv7-a+fp
libraries android-x86 libc.so libsqlite.so i686-linux-gnu-gcc -msse2 -mfpmath=sse -mstackrealign
libraries debian-arm libc.so.6 libsqlite3.so.0 arm-linux-gnueabihf-gcc -march=armv7-a+fp
libraries debian-aarch64 libc.so.6 libsqlite3.so.0 aarch64-linux-gnu-gcc
chmod a-x native/*/*
