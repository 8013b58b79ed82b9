#!/bin/sh
# Builds the demo with Debian's gcc-arm-linux-gnueabihf. It links neither libc nor libgcc.
set -eu
cd -P "$(dirname "$0")"
objects=$(mktemp -d)
trap 'rm -r "$objects"' EXIT

compile() {
    mode=$1
    shift
    for name; do
        arm-linux-gnueabihf-gcc -c "$name.c" -o "$objects/$name.o" "$mode" -march=armv7-a+fp \
            -O2 -g -Wall -Werror -ffreestanding -fno-pie -fno-stack-protector \
            -fno-tree-loop-distribute-patterns -ffile-prefix-map="$PWD"=demo \
            -ffile-prefix-map="$(arm-linux-gnueabihf-gcc -print-file-name=include)"=gcc
    done
}
compile -marm fft rsa
compile -mthumb main runtime serialize sor sort
arm-linux-gnueabihf-gcc -static -nostdlib -no-pie "$objects"/*.o -o demo
